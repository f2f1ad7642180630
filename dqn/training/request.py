"""What a command asks for: its task, and its settings under today's defaults."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from dqn.envs.tasks import AtariTask, FiniteTask, Task
from dqn.errors import UserError
from dqn.settings import layers
from dqn.settings.effect import idle_keys
from dqn.settings.layers import DEFAULT_AGENT, DEFAULT_PROTOCOL, Flat, overlay, settle
from dqn.settings.run import Settings
from dqn.training.offline import replay_settings

HORIZON_OF_RECIPES = 40
"""The recipes' own numbers of fits suit a finite MDP whose 1 / (1 - gamma) is up to this."""


@dataclass(frozen=True)
class Request:
    task: Task
    settings: Settings
    typed: Flat
    own_recipe: Flat
    """The keys of the user's recipe file, if there is one."""
    defaults: Settings
    """What would run with nothing typed."""

    @property
    def departures(self) -> list[str]:
        """The typed keys that make this another experiment than the recipe's."""
        usual = self.defaults.learning_keys() | {"protocol.name": DEFAULT_PROTOCOL}
        idle = idle_keys(self.defaults, self.task.kind)
        return [
            key
            for key, value in self.settings.learning_keys().items()
            if (key in self.typed or key == "protocol.name")
            and (value != usual[key] or key in idle)
            and key != "seed"
        ]

    @property
    def chosen(self) -> tuple[str, ...]:
        """For the run's record. `agent` stands for a recipe file of the user's."""
        others = self.typed.keys() - self.settings.learning_keys().keys()
        recipe = ["agent", *self.own_recipe] if self.own_recipe else []
        return tuple(sorted({*self.departures, *others, *recipe}))


def read_request(task: Task, typed: Flat) -> Request:
    typed = dict(typed)
    agent = str(typed.pop("agent", DEFAULT_AGENT))
    base, recipe = layers.base_layer(_section(task)), layers.recipe_layer(agent, _section(task))
    if not isinstance(task, AtariTask) and typed.get("protocol.name") == DEFAULT_PROTOCOL:
        del typed["protocol.name"]
    if "protocol.name" in typed:
        recipe = {key: value for key, value in recipe.items() if not key.startswith("protocol.")}
    defaults = overlay(base | _protocol(task, recipe | typed), recipe) | {"env": task.name}
    if isinstance(task, FiniteTask):
        defaults = _scaled_to_mdp(defaults, typed, task)
    if source := (defaults | typed).get("agent.offline"):
        defaults |= replay_settings(str(source), task, typed)
    if isinstance(task, AtariTask) and not settle(overlay(defaults, typed)).clips_rewards:
        defaults["agent.scale_rewards"] = recipe.get("agent.scale_rewards", True)
    own_recipe = recipe if layers.is_recipe_file(agent) else {}
    return Request(task, settle(overlay(defaults, typed)), typed, own_recipe, settle(defaults))


def check_new_run(request: Request) -> None:
    """Refuse what cannot work, and any key of the user's that would change nothing."""
    agent, task = request.settings.agent, request.task
    if agent.method != "fitted_q" and task.kind != "finite":
        raise UserError(
            f"agent={agent.name} needs a finite MDP, such as farm; {task.name} is none."
        )
    for_pictures = {
        "agent.shift_pixels": agent.shift_pixels,
        "agent.network=impala": agent.network.kind == "impala",
    }
    if task.kind != "pixels" and (key := next(filter(for_pictures.get, for_pictures), None)):
        raise UserError(f"{key} needs pictures, and {task.name} shows none.")
    _refuse_idle(request.settings, task.kind, request.typed)
    # A recipe serves every kind of environment, and an override may switch one of its parts off.
    stock = layers.base_layer(_section(task))
    stock = settle(stock | {"env": task.name, "agent.name": agent.name}).flat()
    its_own, idle = request.defaults.flat(), idle_keys(request.defaults, None)
    stray = [key for key in request.own_recipe if key in idle and its_own[key] != stock[key]]
    _refuse_idle(request.settings, None, stray)

    held = math.ceil(agent.replay_capacity / agent.envs) * agent.envs
    needs = {"agent.batch_size": agent.batch_size, "agent.collect_steps": agent.round_steps}
    for key, steps in needs.items():
        if held < steps and agent.method == "fitted_q" and not agent.offline:
            raise UserError(
                f"agent.replay_capacity={agent.replay_capacity} holds less than {key}={steps}. "
                "Raise the one, or lower the other."
            )


def _refuse_idle(settings: Settings, kind: str | None, keys: Collection[str]) -> None:
    for key, reason in idle_keys(settings, kind).items():
        if key in keys:
            raise UserError(f"{key.removesuffix('.kind')} would change nothing here: {reason}.")


def _section(task: Task) -> str:
    return "atari" if isinstance(task, AtariTask) else task.kind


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


def _protocol(task: Task, given: Flat) -> Flat:
    """The chosen protocol, held to what the game's name implies."""
    if not isinstance(task, AtariTask):
        if any(key.startswith("protocol.") for key in given):
            raise UserError(
                f"protocol is for Atari only, and {task.name} is no Atari game. "
                "In a recipe, put it under atari."
            )
        return {}
    implied = task.game.sticky
    name = given.get("protocol.name", "nature" if implied is False else DEFAULT_PROTOCOL)
    layer = layers.protocol_layer(str(name))
    if implied is not None and implied != bool((layer | given)["protocol.sticky"]):
        raise UserError(
            f"The suffix of env means {'' if implied else 'no '}sticky actions, but protocol says "
            f"otherwise. Write env={task.name} to leave the choice to protocol."
        )
    return layer
