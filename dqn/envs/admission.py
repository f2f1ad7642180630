"""Whether what `env=` names makes environments that can be learned, found without playing them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from dqn.envs.checked import GymEnv, arose_in_users_code
from dqn.envs.interface import SMALLEST_IMAGE, EnvSpec
from dqn.envs.observations import Space, sketch
from dqn.errors import UserError

MAKER_RULE = "Name a class or function that returns a new gymnasium.Env each time it is called."


def admit(name: str, make_one: Callable[[], GymEnv]) -> EnvSpec:
    if not callable(make_one):
        raise UserError(
            f"env={name} is an instance of {type(make_one).__name__}, which cannot be called. "
            f"{MAKER_RULE}"
        )
    first, spec = _make_and_describe(name, make_one)
    second, _ = _make_and_describe(name, make_one)
    if getattr(first, "unwrapped", first) is getattr(second, "unwrapped", second):
        raise UserError(
            f"env={name} returns the same instance each time, so all games would share one state. "
            f"{MAKER_RULE}"
        )
    return spec


def _make_and_describe(name: str, make_one: Callable[[], GymEnv]) -> tuple[GymEnv, EnvSpec]:
    try:
        env: Any = make_one()
    except (gymnasium.error.Error, ImportError) as error:
        raise UserError(f"env={name} cannot be made: {error}") from None
    except Exception as error:
        if isinstance(error, UserError) or arose_in_users_code(error):
            raise
        raise UserError(
            f"env={name} cannot be made: {error}\n{MAKER_RULE} Give its arguments defaults."
        ) from None
    if isinstance(env, type) or not (hasattr(env, "reset") and hasattr(env, "step")):
        raise UserError(f"env={name} returned {sketch(env)}, not an environment. {MAKER_RULE}")
    try:
        return env, _describe(name, env)
    finally:
        if hasattr(env, "close"):
            env.close()


def _describe(name: str, env: GymEnv) -> EnvSpec:
    """Pictures stay bytes, with their channels first. Anything else becomes a flat vector."""
    if hasattr(env, "num_envs") and not isinstance(env, gymnasium.Env):
        raise UserError(
            f"env={name} is a vector environment. Return a single one; agent.envs says how many "
            "are played."
        )
    actions, seen = (_space(name, env, which) for which in ("action_space", "observation_space"))
    if not isinstance(actions, spaces.Discrete):
        kind = "continuous" if isinstance(actions, spaces.Box) else "composite"
        raise UserError(
            f"env={name} has {kind} actions, {actions}; Q-learning needs Discrete ones."
        )
    names = tuple(str(actions.start + offset) for offset in range(actions.n))
    limit = 0
    with suppress(AttributeError):  # where gymnasium.wrappers.TimeLimit keeps it
        limit = env.get_wrapper_attr("_max_episode_steps")
    shape = seen.shape or ()
    if seen.dtype == np.uint8 and len(shape) in (2, 3) and min(shape[:2]) >= SMALLEST_IMAGE:
        return EnvSpec((*shape[2:], *shape[:2]), "uint8", names, time_limit=limit)
    for where, part in _parts(seen, "observation"):
        if not _flattens(part):
            raise UserError(
                f"env={name} has observations of no fixed size: {where} is a "
                f"{type(part).__name__}, which cannot be read as numbers. {_leave_out(seen)}"
            )
    if not spaces.flatdim(seen):
        raise UserError(f"env={name} has an empty observation_space. Give it at least one number.")
    return EnvSpec((spaces.flatdim(seen),), "float32", names, time_limit=limit)


def _space(name: str, env: GymEnv, which: str) -> Space:
    space = getattr(env, which, None)
    if not isinstance(space, spaces.Space):
        kind = f"{type(space).__module__}.{type(space).__name__}".removeprefix("builtins.")
        found = f"no {which}" if space is None else f"an {which} of type {kind}"
        raise UserError(
            f"env={name} has {found}. In __init__, set self.{which} to one of gymnasium.spaces."
        )
    return space


def _parts(space: Space, where: str) -> Iterator[tuple[str, Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(part, f"{where}[{key!r}]")
    else:
        yield where, space


def _flattens(space: Space) -> bool:
    try:
        return space.is_np_flattenable and spaces.flatdim(space) >= 0
    except NotImplementedError:  # a space of the user's own, such as MiniGrid's mission
        return False


def _leave_out(space: Space) -> str:
    fields = space.items() if isinstance(space, spaces.Dict) else ()
    if kept := [key for key, part in fields if _flattens(part)]:
        return (
            "Leave it out: name a function, as env=file.py:make, that returns "
            f"gymnasium.wrappers.FilterObservation(env, {kept})."
        )
    return "Turn it into a Box with a gymnasium.ObservationWrapper."
