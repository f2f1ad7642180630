"""`start_from`: which of another run's weights a new run takes. None of its code is imported."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from dqn.basics import Array
from dqn.envs.interface import EnvSpec
from dqn.envs.tasks import Task, find_task
from dqn.errors import UserError
from dqn.mdp.catalog import names_mdp
from dqn.pretrained import run_path
from dqn.runs.checkpoint import digest_of
from dqn.runs.folder import RunFolder
from dqn.settings.agent import AgentSettings
from dqn.settings.effect import idle_keys
from dqn.settings.run import Settings
from dqn.usercode import names_code

KEY = "start_from"


class FirstWeights(NamedTuple):
    weights: dict[str, Array]
    reward_unit: float | None
    """What an output of 1 is worth, in the new task's own unit. None if no output is taken."""
    digest: str
    """Of all the source's weights."""


def read_first_weights(settings: Settings, task: Task) -> FirstWeights:
    """Refuses weights that the settings show not to fit."""
    try:
        return _read_first_weights(RunFolder(run_path(str(settings.start_from))), settings, task)
    except UserError as error:
        raise UserError(f"{KEY}={settings.start_from}: {error}") from None


def check_unchanged(run: str, stored: Settings) -> None:
    """A source that has gone is not needed. One with other weights makes another experiment."""
    try:
        weights, _ = RunFolder(run_path(str(stored.start_from))).read_weights("last")
    except UserError:
        return
    if digest_of(weights) != stored.origin.sources.get(KEY):
        raise UserError(
            f"The weights of {KEY}={stored.start_from} have changed since {run} began. Train in a "
            "new run_dir, or add accept_changes=true to go on from those that it began with."
        )


def _read_first_weights(source: RunFolder, settings: Settings, task: Task) -> FirstWeights:
    theirs, agent = source.read_settings(), settings.agent
    weights, _ = source.read_weights("last")
    digest, spec = digest_of(weights), _known_spec(source, theirs)
    if agent.method == "model_based":
        raise UserError(f"agent={agent.name} plans from its own counts, and takes no values.")
    if (theirs.agent.method == "fitted_q") != (agent.method == "fitted_q"):
        raise UserError(
            f"it has agent={theirs.agent.name}, not {agent.name}, and a table and a network "
            "cannot stand in for each other. Choose another agent."
        )
    if spec and _input(spec) != _input(task.spec):
        raise UserError(
            f"its env={theirs.env} has {_input(spec)}, but env={task.name} has {_input(task.spec)}."
        )
    same_actions = _count_actions(theirs.agent, weights) == len(task.spec.action_names) and (
        spec is None or spec.action_names == task.spec.action_names
    )
    if agent.method != "fitted_q":
        if not same_actions or not np.array_equal(np.isfinite(weights["q"]), task.spec.allowed):  # type: ignore[arg-type]
            raise UserError(f"its env={theirs.env} allows other actions than env={task.name}.")
        return FirstWeights(weights, None, digest)

    # On vectors the dense layers are all the torso that there is.
    dense = same_actions or (task.kind == "vector" and not names_code(agent.network.kind))
    ours, needed = (dict(_structure(a, dense, same_actions)) for a in (agent, theirs.agent))
    idle = idle_keys(settings, task.kind).keys() & idle_keys(theirs, task.kind).keys()
    if wrong := [
        key for key in ours if ours[key] != needed.get(key, ours[key]) and key not in idle
    ]:
        stored = theirs.flat() | {"agent.head.limit": needed.get("agent.head.limit")}
        keys = " ".join(f"{key}={stored[key]}".replace(" ", "") for key in wrong)
        raise UserError(f"its network is built otherwise. To take its weights, add: {keys}")
    if not same_actions:
        parts = ("torso.", "hidden.") if dense else ("torso.",)
        return FirstWeights({k: v for k, v in weights.items() if k.startswith(parts)}, None, digest)

    unit = float(weights.pop("reward_unit", 1)) * (spec.reward_unit if spec else 1)
    unit /= task.spec.reward_unit
    if agent.head.kind == "categorical" and not agent.scale_rewards and unit != 1:
        raise UserError(
            "its categories are in another unit of reward, and cannot be rescaled. "
            "Add agent.scale_rewards=true."
        )
    return FirstWeights(weights, unit, digest)


def _known_spec(source: RunFolder, theirs: Settings) -> EnvSpec | None:
    """None if finding out would import code, or if the environment is not installed."""
    if not theirs.wrappers and (names_mdp(theirs.env) or not names_code(theirs.env)):
        with suppress(UserError):
            return find_task(str(source.mdp_copy() or theirs.env), theirs.env_keys()).spec
    return None


def _input(spec: EnvSpec) -> str:
    if spec.allowed is not None:
        return f"{len(spec.allowed)} states"
    picture, vector, mask = spec.parts[:3]
    shapes = {"pictures": picture, "observations": vector, "action masks": (mask,) * bool(mask)}
    return " and ".join(f"{name} of shape {shape}" for name, shape in shapes.items() if shape)


def _count_actions(agent: AgentSettings, weights: dict[str, Array]) -> int:
    table = agent.method != "fitted_q"
    if (last := weights.get("q" if table else "output.weight")) is None:
        raise UserError("its weights do not fit its config.yaml.")
    width = agent.head.atoms if agent.head.kind in ("categorical", "quantile") else 1
    return int(last.shape[1] if table else len(last) // width - agent.network.dueling)


def _structure(agent: AgentSettings, dense: bool, output: bool) -> Iterator[tuple[str, Any]]:
    """The keys that give the weights of these layers their shapes and their meaning."""
    network, head = agent.network, agent.head
    yield "agent.frame_stack", agent.frame_stack
    for name in ("kind", "channels", "norm", "spectral", "centre", *["hidden"] * dense):
        yield f"agent.network.{name}", getattr(network, name)
    if dense:
        yield "agent.network.noisy", bool(network.noisy)
    if output:
        yield "agent.network.dueling", network.dueling
        yield "agent.head.kind", head.kind
        if head.kind in ("categorical", "quantile"):
            yield "agent.head.atoms", head.atoms
        if head.kind == "categorical":
            yield "agent.head.limit", head.limit or agent.horizon
