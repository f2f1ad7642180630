"""Make one Gymnasium environment, with the user's arguments and wrappers."""

import copy
import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, SupportsFloat

import gymnasium

from dqn import usercode
from dqn.envs.checked import SCORE, GymEnv, arose_in_users_code
from dqn.envs.observations import sketch
from dqn.errors import UserError
from dqn.settings.env import EnvKeys

Maker = Callable[..., GymEnv]


def make_registered(name: str, /, **arguments: Any) -> GymEnv:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        return gymnasium.make(name, **{"disable_env_checker": True} | arguments)


def with_arguments(make: Maker, keys: EnvKeys) -> Maker:
    def made(**options: Any) -> GymEnv:
        try:
            return make(**copy.deepcopy(keys.env_args) | options)
        except Exception as error:
            if isinstance(error, UserError) or _is_users_own(error):
                raise
            given = " ".join(f"env_args.{name}={value}" for name, value in keys.env_args.items())
            raise UserError(f"env={keys.env} cannot be made with {given}: {error!r}") from None

    return made if keys.env_args else make


def with_wrappers(make: Maker, keys: EnvKeys, hint: str = "") -> Maker:
    wrappers = {reference: usercode.load(reference) for reference in keys.wrappers}

    def made(**options: Any) -> GymEnv:
        env = make(**options)
        if not isinstance(env, gymnasium.Env):
            raise UserError(f"wrappers need a gymnasium.Env, but env={keys.env} is {sketch(env)}.")
        env = Scorekeeper(env)
        for reference in keys.wrappers:
            env = _wrap(env, reference, wrappers[reference], keys, hint)
        return env

    return made if wrappers else make


def _wrap(env: GymEnv, reference: str, wrapper: Any, keys: EnvKeys, hint: str) -> GymEnv:
    short = usercode.short_name(reference)
    given = copy.deepcopy(keys.wrapper_args.get(short, {}))
    # A key cannot spell a tuple, and Gymnasium's own wrappers insist on one for a shape.
    settings = {key: tuple(v) if isinstance(v, list) else v for key, v in given.items()}
    try:
        wrapped = wrapper(env, **settings)
    except Exception as error:
        if _is_users_own(error):
            raise
        with suppress(TypeError, ValueError):
            names = ", ".join(list(inspect.signature(wrapper).parameters)[1:]) or "none"
            hint = f" Its settings, each given as wrapper_args.{short}.NAME=value: {names}.{hint}"
        raise UserError(f"wrappers: {reference} cannot wrap {keys.env}: {error!r}.{hint}") from None
    if not isinstance(wrapped, gymnasium.Env):
        raise UserError(f"wrappers: {reference} returned {sketch(wrapped)}, not a gymnasium.Env.")
    return wrapped


def _is_users_own(error: Exception) -> bool:
    """A name that fits no argument is a mistake in a key, however deep it was passed."""
    is_slip = isinstance(error, TypeError) and "unexpected keyword" in str(error)
    return not is_slip and arose_in_users_code(error, counting_bundled=False)


class Scorekeeper(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Lies under the user's wrappers, so that a score is what the environment itself paid."""

    def __init__(self, env: GymEnv) -> None:
        super().__init__(env)
        self._rewards: list[Any] = []
        setattr(self, SCORE, self._rewards)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        self._rewards.clear()
        return self.env.reset(**arguments)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self._rewards.append(result[1])
        return result

    def __getattr__(self, name: str) -> Any:
        """The first wrapper may expect its `env` to be the environment itself."""
        if name == "env" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.env, name)
