"""From the user's overrides to an experiment: its settings, its task and its folder."""

import math
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dqn.basics import flatten
from dqn.envs.tasks import AtariTask, FiniteTask, Task, find_task
from dqn.errors import UserError
from dqn.runs.folder import RunFolder
from dqn.settings.agent import AgentSettings
from dqn.settings.layers import (
    DEFAULT_AGENT,
    DEFAULT_PROTOCOL,
    Flat,
    protocol_layer,
    recipe_layers,
    settle,
    spell_out,
)
from dqn.settings.run import Settings
from dqn.training.offline import replay_settings
from dqn.usercode import names_code

LONGEST_NAME = 100
HORIZON_OF_RECIPES = 40


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    task: Task
    folder: RunFolder


def plan_experiment(overrides: Mapping[str, Any], root: str | Path = "runs") -> Experiment:
    """Check everything that can be checked without PyTorch. `root` holds default run folders."""
    given = spell_out(overrides)
    if "env" not in given:
        return _continuation(given)
    task = find_task(str(given.pop("env")))
    agent = str(given.pop("agent", DEFAULT_AGENT))
    defaults = recipe_layers(agent, task.kind) | _protocol(task, given) | {"env": task.name}
    if isinstance(task, FiniteTask):
        defaults = _scaled_to_mdp(defaults, task)
    if source := given.get("agent.offline"):
        defaults |= replay_settings(source, task, given)
    settings = settle(defaults | given)
    _check_suits(settings.agent, task)
    if settings.run_dir is None:
        name = _variant_name(settings, settle(defaults), from_file=agent != settings.agent.name)
        path = Path(root, _task_name(task), name, f"seed{settings.seed}")
        settings = settings.model_copy(update={"run_dir": str(path)})
    elif "${" in settings.run_dir:
        settings = settings.model_copy(update={"run_dir": _interpolated_run_dir(settings)})
    return _experiment(settings, task)


def open_experiment(
    path: str | Path, trust: bool = False, changes: Flat | None = None
) -> Experiment:
    """The experiment that a folder holds. Code that it names is imported only on `trust`."""
    folder = RunFolder(Path(path).expanduser())
    stored = flatten(folder.read_settings().model_dump(exclude_none=False))
    settings = settle(stored | {"run_dir": str(path)} | (changes or {}))
    env = str(folder.mdp_copy() or settings.env)
    code = [settings.agent.network.kind, settings.agent.loss, "" if folder.mdp_copy() else env]
    if not trust and any(map(names_code, code)):
        raise UserError(
            f"{path} names code to import: {', '.join(filter(names_code, code))}. If you trust it, "
            "add trust=true; to train on, repeat the command that started the run."
        )
    return _experiment(settings, find_task(env))


def _continuation(given: Flat) -> Experiment:
    """With `run_dir` alone, the folder says what the experiment is."""
    if not given.get("run_dir") or {"agent", "protocol"} & set(given):
        raise UserError("env is required, as in: python -m dqn.train env=SpaceInvaders")
    machine = {"device": "auto", "threads": None, "gpu_share": 1.0}
    return open_experiment(given["run_dir"], changes=machine | given)


def _experiment(settings: Settings, task: Task) -> Experiment:
    if isinstance(task, FiniteTask):
        task = replace(task, mdp=task.mdp.with_gamma(settings.agent.gamma))
    return Experiment(settings, task, RunFolder(Path(str(settings.run_dir)).expanduser()))


def _scaled_to_mdp(defaults: Flat, task: FiniteTask) -> Flat:
    """Defaults that follow from the MDP's own discount and rewards."""
    scaled = {"agent.gamma": task.mdp.gamma} | defaults
    agent = settle(scaled).agent
    for end in ("start", "end"):
        usual = getattr(agent.exploration.temperature, end)
        scaled[f"agent.exploration.temperature.{end}"] = usual * task.spec.reward_unit
    if agent.fits_per_round and agent.reset.kind == "full":
        # Each fit looks one step further ahead, so a longer horizon needs more of them.
        factor = math.ceil(agent.horizon / HORIZON_OF_RECIPES)
        scaled["agent.fits_per_round"] = agent.fits_per_round * factor
        scaled["agent.steps_per_update"] = agent.steps_per_update / factor
    return scaled


def _check_suits(agent: AgentSettings, task: Task) -> None:
    if agent.method != "fitted_q" and task.kind != "finite":
        raise UserError(
            f"agent={agent.name} needs a finite MDP, such as farm; {task.name} is none."
        )
    if task.kind != "pixels" and (agent.shift_pixels or agent.network.kind == "impala"):
        key = "agent.shift_pixels" if agent.shift_pixels else "agent.network=impala"
        raise UserError(f"{key} needs pictures, and {task.name} shows none.")


def _protocol(task: Task, given: Flat) -> Flat:
    """Takes the choice of protocol out of `given`, and holds it to what the game's name implies."""
    chosen = given.pop("protocol", None)
    if not isinstance(task, AtariTask):
        if chosen not in (None, DEFAULT_PROTOCOL) or any(k.startswith("protocol.") for k in given):
            raise UserError(f"protocol is for Atari only, and {task.name} is no Atari game.")
        return {}
    implied = task.game.sticky
    layer = protocol_layer(chosen or ("nature" if implied is False else DEFAULT_PROTOCOL))
    if implied is not None and implied != bool((layer | given)["protocol.sticky"]):
        raise UserError(
            f"The suffix of env means {'' if implied else 'no '}sticky actions, but protocol says "
            f"otherwise. Write env={task.name} to leave the choice to protocol."
        )
    return layer


def _interpolated_run_dir(settings: Settings) -> str:
    try:
        return str(OmegaConf.create(settings.model_dump(mode="json")).run_dir)
    except OmegaConfBaseException as error:
        raise UserError(f"run_dir={settings.run_dir}: {str(error).splitlines()[0]}") from None


def _task_name(task: Task) -> str:
    if isinstance(task, FiniteTask) and task.file:
        return _folder_name(task.file.stem, task.file.read_bytes())
    return _folder_name(task.name)


def _variant_name(settings: Settings, defaults: Settings, from_file: bool) -> str:
    """The recipe, and each setting that departs from it: `fast+gamma=0.9`."""
    usual = defaults.experiment() | {"seed": settings.seed, "protocol.name": DEFAULT_PROTOCOL}
    parts = [settings.agent.name]
    for key, value in settings.experiment().items():
        if value != usual[key]:
            short = key.removeprefix("agent.").removesuffix(".kind").removesuffix(".name")
            parts.append(f"{short}={str(value).lower() if isinstance(value, bool) else value}")
    return _folder_name("+".join(parts), repr(defaults.agent).encode() if from_file else b"")


def _folder_name(text: str, content: bytes = b"") -> str:
    """A checksum is added wherever the readable name alone could be shared by two experiments."""
    name = re.sub(r"[^\w+=.-]+", "_", text).strip("._")[:LONGEST_NAME]
    return (
        name
        if name == text and not content
        else f"{name}-{zlib.crc32(text.encode() + content):08x}"
    )
