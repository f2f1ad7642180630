"""Whether what `env=` names makes environments that can be learned, found without playing them."""

from contextlib import suppress
from typing import Any, NamedTuple

import gymnasium
from gymnasium import spaces

from dqn.envs.actions import MASK, Actions
from dqn.envs.checked import CheckedEnv, GymEnv, arose_in_users_code, wrapper_attribute
from dqn.envs.interface import EnvSpec
from dqn.envs.layout import AmbiguousError, Layout, Space, fields, lay_out, spell, usual_reading
from dqn.envs.making import Maker
from dqn.envs.observations import sketch
from dqn.errors import UserError
from dqn.settings.env import EnvKeys

MAKER_RULE = "Name a class or function that returns a new gymnasium.Env each time it is called."


class Admitted(NamedTuple):
    spec: EnvSpec
    usual: dict[str, Any]
    """The values of the keys `observation` and `action_mask` that suit the environment."""
    is_stacked: bool = False
    """Whether an observation holds several moments already."""


def admit(keys: EnvKeys, make_one: Maker) -> Admitted:
    name = keys.env
    if not callable(make_one):
        raise UserError(
            f"env={name} is an instance of {type(make_one).__name__}, which cannot be called. "
            f"{MAKER_RULE}"
        )
    first, admitted = _make_and_describe(keys, make_one)
    second, _ = _make_and_describe(keys, make_one)
    if getattr(first, "unwrapped", first) is getattr(second, "unwrapped", second):
        raise UserError(
            f"env={name} returns the same instance each time, so all games would share one state. "
            f"{MAKER_RULE}"
        )
    return admitted


def _make_and_describe(keys: EnvKeys, make_one: Maker) -> tuple[GymEnv, Admitted]:
    name = keys.env
    try:
        env: Any = make_one()
    except (gymnasium.error.Error, ImportError) as error:
        raise UserError(f"env={name} cannot be made: {error}") from None
    except Exception as error:
        if isinstance(error, UserError) or arose_in_users_code(error):
            raise
        raise UserError(
            f"env={name} cannot be made: {error}\n{MAKER_RULE} Give its arguments as "
            "env_args.NAME=value, or give them defaults."
        ) from None
    if isinstance(env, type) or not (hasattr(env, "reset") and hasattr(env, "step")):
        raise UserError(f"env={name} returned {sketch(env)}, not an environment. {MAKER_RULE}")
    try:
        return env, _describe(keys, env)
    finally:
        if hasattr(env, "close"):
            env.close()


def _describe(keys: EnvKeys, env: GymEnv) -> Admitted:
    name, given = keys.env, keys.model_fields_set
    if hasattr(env, "num_envs") and not isinstance(env, gymnasium.Env):
        raise UserError(
            f"env={name} is a vector environment. Return a single one; agent.envs says how many "
            "are played."
        )
    names = Actions(name, _space(name, env, "action_space")).names
    seen = _space(name, env, "observation_space")
    for place, part in fields(seen):
        if not _flattens(part):
            raise UserError(
                f"env={name} has observations of no fixed size: {spell(place)} is a "
                f"{type(part).__name__}, which cannot be read as numbers. {_leave_out(seen)}"
            )
    if not spaces.flatdim(seen):
        raise UserError(f"env={name} has an empty observation_space. Give it at least one number.")
    reading = None
    with suppress(*[AmbiguousError] * ("observation" in given)):
        reading = usual_reading(name, seen)
    layout = lay_out(name, seen, keys.observation if "observation" in given else reading)
    limit = wrapper_attribute(env, "_max_episode_steps") or 0  # where TimeLimit keeps it

    def spec_of(layout: Layout) -> EnvSpec:
        return EnvSpec(layout.frame_shape, layout.dtype, names, time_limit=limit, layout=layout)

    checked = CheckedEnv(name, env, spec_of(layout))
    checked.reset(seed=0)
    if keys.action_mask and not checked.gives_mask:
        raise UserError(
            f'action_mask=true, but env={name} gives none. Return it from reset in info["{MASK}"], '
            "or define action_masks()."
        )
    if keys.action_mask if "action_mask" in given else checked.gives_mask:
        layout = layout._replace(mask=len(names))
    is_stacked = bool(wrapper_attribute(env, "stack_size")) or len(layout.picture) > 3
    usual = {"observation": reading, "action_mask": checked.gives_mask}
    return Admitted(spec_of(layout), usual, is_stacked or layout.picture[:-2] > (3,))


def _space(name: str, env: GymEnv, which: str) -> Space:
    space = getattr(env, which, None)
    if not isinstance(space, spaces.Space):
        kind = f"{type(space).__module__}.{type(space).__name__}".removeprefix("builtins.")
        found = f"no {which}" if space is None else f"an {which} of type {kind}"
        raise UserError(
            f"env={name} has {found}. In __init__, set self.{which} to one of gymnasium.spaces."
        )
    return space


def _flattens(space: Space) -> bool:
    try:
        return space.is_np_flattenable and spaces.flatdim(space) >= 0
    except NotImplementedError:  # a space of the user's own, such as MiniGrid's mission
        return False


def _leave_out(space: Space) -> str:
    named = space.items() if isinstance(space, spaces.Dict) else ()
    if kept := [key for key, part in named if _flattens(part)]:
        return (
            "To leave it out, add: wrappers=[gymnasium.wrappers:FilterObservation] "
            f"wrapper_args.FilterObservation.filter_keys=[{','.join(kept)}]"
        )
    return "Turn it into a Box with a gymnasium.ObservationWrapper, in wrappers=[file.py:Name]."
