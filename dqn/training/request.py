"""What a command asks for: its task, and its settings under today's defaults."""

import json
import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from dqn.basics import flatten, nest
from dqn.envs.layout import SMALLEST_IMAGE
from dqn.envs.tasks import AtariTask, FiniteTask, Task, find_task
from dqn.errors import UserError, user_path
from dqn.runs.folder import RunFolder
from dqn.schema import validate
from dqn.settings import layers
from dqn.settings.effect import idle_keys
from dqn.settings.env import EnvKeys, is_env_key
from dqn.settings.layers import (
    DEFAULT_AGENT,
    DEFAULT_PROTOCOL,
    Flat,
    Layer,
    overlay,
    settle,
    stacked,
)
from dqn.settings.run import Settings
from dqn.training import sources
from dqn.training.offline import replay_settings

HORIZON_OF_RECIPES = 40
"""The recipes' own numbers of fits suit a finite MDP whose 1 / (1 - gamma) is up to this."""
ATARI_FRAME_BYTES = 84 * 84
REPLAY_BYTES = 3_600_000_000
"""With larger frames than Atari's, the default replay holds only this much."""


@dataclass(frozen=True)
class Request:
    task: Task
    settings: Settings
    typed: Flat
    own_recipe: Flat
    """The keys that the user's own files set, without those inherited from shipped ones."""
    defaults: Settings
    """What would run with nothing typed."""
    built_on: tuple[str, ...] = ()
    """The shipped files under the user's own."""
    inherited: frozenset[str] = frozenset()
    """Own keys that have an effect in a parent. Its child may switch their part off."""

    @property
    def departures(self) -> list[str]:
        """The typed keys that make this another experiment than the recipe's."""
        usual = self.defaults.learning_keys() | {"protocol.name": DEFAULT_PROTOCOL}
        idle = idle_keys(self.defaults, self.task.kind)
        return [
            key
            for key, value in self.settings.learning_keys().items()
            if (key in self.typed or key == "protocol.name")
            and (value != usual.get(key) or key in idle)
            and key != "seed"
        ]

    @property
    def chosen(self) -> tuple[str, ...]:
        """For the run's record. `agent` stands for the user's files, `agent=X` for a parent."""
        others = self.typed.keys() - self.settings.learning_keys().keys()
        return tuple(sorted({*self.departures, *others, *self.own_recipe, *self._recipe_marks}))

    def has_recipe_of(self, chosen: Collection[str]) -> bool:
        """Whether a run with this record was built on the same shipped files, in the same way."""
        return self._recipe_marks == {key for key in chosen if key.partition("=")[0] == "agent"}

    @property
    def _recipe_marks(self) -> set[str]:
        parents = [f"agent={'+'.join(self.built_on)}"] if self.built_on else []
        return {"agent", *parents} if self.own_recipe else set()


def task_for(env: str, typed: Flat, fallback: Flat | None = None) -> Task:
    """With the keys that shape it, from the command or from the top of its recipe."""
    recipe = stacked({}, layers.recipe_stack(str(typed.get("agent", DEFAULT_AGENT)), None))
    keys = {k: v for k, v in ((fallback or {}) | recipe | typed).items() if is_env_key(k)}
    sources.identify_code([env, *validate(EnvKeys, nest(keys) | {"env": env}).wrappers])
    return find_task(env, nest(keys))


def read_request(task: Task, typed: Flat) -> Request:
    typed = dict(typed)
    if "agent.name" in typed:
        raise UserError("agent.name is the recipe's own. Choose one with agent=, or set run_dir.")
    stack = layers.recipe_stack(str(typed.pop("agent", DEFAULT_AGENT)), _section(task))
    if not isinstance(task, AtariTask) and typed.get("protocol.name") == DEFAULT_PROTOCOL:
        del typed["protocol.name"]
    if "protocol.name" in typed:
        stack = layers.without_protocol(stack)
    recipe = stacked({}, stack)
    protocol = _protocol(task, recipe | typed)
    base = stacked(layers.base_layer(_section(task)), protocol) | {"env": task.name}
    defaults = stacked(base, stack) | {"env": task.name}
    defaults |= _from_environment(defaults, _own_keys(stack), task)
    if isinstance(task, FiniteTask):
        defaults = _scaled_to_mdp(defaults, typed, task)
    if source := (defaults | typed).get("agent.offline"):
        defaults |= replay_settings(str(source), task, typed)
    if isinstance(task, AtariTask) and not settle(overlay(defaults, typed)).clips_rewards:
        defaults["agent.scale_rewards"] = recipe.get("agent.scale_rewards", True)
    return Request(
        task,
        settle(overlay(defaults, typed)),
        typed,
        _own_keys(protocol + stack),
        settle(defaults),
        _shipped_parents(protocol) + _shipped_parents(stack),
        _inherited(base, stack),
    )


def _own_keys(stack: list[Layer]) -> Flat:
    own: Flat = {}
    for layer in stack:
        if layer.is_shipped:  # which may come after _self_
            own = {key: value for key, value in own.items() if key not in layer.keys}
        else:
            own |= layer.keys
    return own


def _shipped_parents(stack: list[Layer]) -> tuple[str, ...]:
    return tuple(layer.path.stem for layer in stack if layer.is_shipped and len(stack) > 1)


def _inherited(base: Flat, stack: list[Layer]) -> frozenset[str]:
    keys: set[str] = set()
    for height, layer in enumerate(stack, 1):
        keys -= layer.keys.keys()
        if not layer.is_shipped and height < len(stack):
            with suppress(UserError):  # a parent need not be valid alone
                so_far = settle(stacked(base | {"agent.name": "parent"}, stack[:height]))
                keys |= layer.keys.keys() - idle_keys(so_far, None).keys()
    return frozenset(keys)


def check_new_run(request: Request) -> None:
    """Refuse what cannot work, and any key of the user's that would change nothing."""
    agent, task = request.settings.agent, request.task
    if agent.method != "fitted_q" and task.kind != "finite":
        raise UserError(
            f"agent={agent.name} needs a finite MDP, such as farm; {task.name} is none"
            f"{' under wrappers' * bool(request.settings.wrappers)}."
        )
    for_pictures = {
        "agent.shift_pixels": agent.shift_pixels,
        "agent.network=impala": agent.network.kind == "impala",
    }
    if task.kind == "grid" and agent.network.kind in ("nature", "pooled"):
        raise UserError(
            f"agent.network={agent.network.kind} needs {SMALLEST_IMAGE} pixels a side, and "
            f"{task.name} shows {task.spec.parts}. Use agent.network=grid."
        )
    if fault := next(agent.faults(), None):
        raise UserError(fault)
    _check_offline_source(request.settings)
    if task.kind not in ("pixels", "grid") and (
        key := next(filter(for_pictures.get, for_pictures), None)
    ):
        raise UserError(f"{key} needs pictures, and {task.name} shows none.")
    refuse_idle(request.settings, task.kind, request.typed)
    # A recipe serves every kind of environment, and an override may switch one of its parts off.
    stock = layers.base_layer(_section(task))
    stock = settle(stock | {"env": task.name, "agent.name": agent.name}).flat()
    its_own, idle = request.defaults.flat(), idle_keys(request.defaults, None)
    written = request.own_recipe.keys() - request.inherited
    stray = [key for key in written if key in idle and its_own[key] != stock.get(key)]
    refuse_idle(request.settings, None, stray)

    held = math.ceil(agent.replay_capacity / agent.envs) * agent.envs
    needs = {"agent.batch_size": agent.batch_size, "agent.collect_steps": agent.round_steps}
    for key, steps in needs.items():
        if held < steps and agent.method == "fitted_q" and not agent.offline:
            raise UserError(
                f"agent.replay_capacity={agent.replay_capacity} holds less than {key}={steps}. "
                "Raise the one, or lower the other."
            )


def refuse_idle(settings: Settings, kind: str | None, keys: Collection[str]) -> None:
    for key, reason in idle_keys(settings, kind).items():
        if key in keys:
            raise UserError(f"{key.removesuffix('.kind')} would change nothing here: {reason}.")


def _section(task: Task) -> str:
    return "atari" if isinstance(task, AtariTask) else task.kind


def _from_environment(defaults: Flat, own: Flat, task: Task) -> Flat:
    """How it is read, and what follows. The shipped numbers are for single frames like Atari's."""
    if isinstance(task, AtariTask) and not (task.keys.wrappers or task.keys.env_args):
        return {}  # so that planning a sweep loads no games
    found, key = dict(task.admitted.usual), "agent.replay_capacity"
    if task.admitted.is_stacked:
        found["agent.frame_stack"] = 1
    if task.spec.frame_bytes > ATARI_FRAME_BYTES and key not in own:
        found[key] = min(defaults[key], REPLAY_BYTES // task.spec.frame_bytes)
    return {key: value for key, value in found.items() if key not in own}


def _check_offline_source(settings: Settings) -> None:
    """Another run's frames mean the same only if its environment was made and read alike."""
    source = settings.agent.offline
    if source and (folder := RunFolder(user_path(source))).is_run:
        theirs, ours = (flatten(each.env_keys()) for each in (folder.read_settings(), settings))
        for key in theirs | ours:
            if theirs.get(key) != ours.get(key):
                mend = f"add {key}={json.dumps(theirs[key])}" if key in theirs else f"drop {key}"
                raise UserError(f"The replay of {source} was made with another {key}: {mend}.")


def _scaled_to_mdp(defaults: Flat, typed: Flat, task: FiniteTask) -> Flat:
    """Defaults that follow from the MDP's own discount and rewards."""
    scaled = {"agent.gamma": task.mdp.gamma} | defaults
    agent = settle(scaled | {"agent.gamma": (scaled | typed)["agent.gamma"]}).agent
    for end in ("start", "end"):
        usual = getattr(agent.exploration.temperature, end)
        scaled[f"agent.exploration.temperature.{end}"] = usual * task.spec.reward_unit
    if agent.fits_per_round and agent.reset.kind == "full":
        # Each fit looks one step further ahead, so a longer horizon needs more of them.
        factor = math.ceil(agent.horizon / HORIZON_OF_RECIPES)
        scaled["agent.fits_per_round"] = agent.fits_per_round * factor
        scaled["agent.steps_per_update"] = agent.steps_per_update / factor
    return scaled


def _protocol(task: Task, given: Flat) -> list[Layer]:
    """The chosen protocol, held to what the game's name implies."""
    if not isinstance(task, AtariTask):
        if any(key.startswith("protocol.") for key in given):
            raise UserError(
                f"protocol is for Atari only, and {task.name} is no Atari game. "
                "In a recipe, put it under atari."
            )
        return []
    implied = task.game.sticky
    name = given.get("protocol.name", "nature" if implied is False else DEFAULT_PROTOCOL)
    stack = layers.protocol_stack(str(name))
    if implied is not None and implied != bool((stacked({}, stack) | given).get("protocol.sticky")):
        raise UserError(
            f"The suffix of env means {'' if implied else 'no '}sticky actions, but protocol says "
            f"otherwise. Write env={task.name} to leave the choice to protocol."
        )
    return stack
