"""One environment, held to Gymnasium's API at every call, so that a breach is named."""

import math
import traceback
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np

from dqn.basics import Array
from dqn.envs.actions import MASK, Actions, find_mask
from dqn.envs.interface import EnvSpec
from dqn.envs.observations import MisfitError, frame_reader, sketch
from dqn.errors import UserError

GymEnv = gymnasium.Env[Any, Any]

SCORE = "dqn_raw_rewards"
"""Under wrappers, the attribute in which the environment's own rewards gather."""
RESET_RULE = (
    "Define reset(self, *, seed=None, options=None), call super().reset(seed=seed) in it, "
    "and return (observation, info)."
)
STEP_RULE = (
    "Define step(self, action), and return five values: (observation, reward, terminated, "
    "truncated, info). The old Gym's done is now terminated, or truncated at a time limit."
)
LATE_MASK = f"step gives an {MASK} and reset none, so it is ignored. Give it in both."


class CheckedEnv:
    """Its frames may share memory with the environment, so copy each before the next call."""

    def __init__(self, name: str, env: GymEnv, spec: EnvSpec) -> None:
        self._name, self._env = name, env
        self._read = frame_reader(env.observation_space, spec)
        self._actions, self._obeys_mask = Actions(name, env.action_space), bool(spec.parts.mask)
        self._allowed: Array | None = None
        self._raw_rewards = wrapper_attribute(env, SCORE)
        self._steps = 0
        self.info: Mapping[str, Any] = {}
        self.points = 0.0
        """Both are of the last step."""
        self.gives_mask = False
        """Whether the last reset did."""

    def reset(self, seed: int | None = None) -> Array:
        self._steps = 0
        try:
            result: Any = self._env.reset() if seed is None else self._env.reset(seed=seed)
        except Exception as error:
            if arose_in_users_code(error):
                raise
            raise self._refusal(f"the call failed: {error!r}. {RESET_RULE}") from None
        if isinstance(result, tuple | list) and len(result) == 2:
            try:
                mask = find_mask(self._env, *result)
                self.gives_mask = mask is not None
                return self._frame(result[0], mask, is_last=False)
            except MisfitError as misfit:
                if isinstance(result[1], Mapping):  # otherwise the pair is itself the observation
                    raise self._refusal(f"the {misfit}") from None
        raise self._refusal(f"it returned {sketch(result)}. {RESET_RULE}")

    def step(self, action: int) -> tuple[Array | None, float, bool, bool]:
        """The frame, reward, terminated and truncated. Only a game's last frame can be None."""
        if self._allowed is not None and not self._allowed[action]:
            # Only filler reaches here: resuming steps an environment before its own reset.
            return None, 0.0, False, True
        self._steps += 1
        try:
            result: Any = self._env.step(self._actions[action])
        except Exception as error:
            if isinstance(error, UserError) or arose_in_users_code(error):
                raise
            raise self._refusal(f"the call failed: {error!r}. {STEP_RULE}") from None
        if not isinstance(result, tuple | list):
            raise self._refusal(f"it returned {sketch(result)}. {STEP_RULE}")
        if len(result) != 5:
            raise self._refusal(f"it returned {len(result)} values. {STEP_RULE}")
        observation, reward, terminated, truncated, info = result
        self.info = info if type(info) is dict or isinstance(info, Mapping) else {}
        if type(reward) is not float or not math.isfinite(reward):
            reward = self._reward(reward)
        if type(terminated) is not bool or type(truncated) is not bool:
            terminated = self._flag("terminated", terminated)
            truncated = self._flag("truncated", truncated)
        self.points = reward
        if self._raw_rewards is not None:
            with suppress(UserError):  # a wrapper may be what makes a number of a reward
                self.points = sum(map(self._reward, self._raw_rewards))
            self._raw_rewards.clear()
        if MASK in self.info and not self.gives_mask:
            warnings.warn(f"env={self._name}: {LATE_MASK}", stacklevel=1)
        try:
            mask = find_mask(self._env, observation, info) if self._obeys_mask else None
            frame = self._frame(observation, mask, is_last=terminated or truncated)
            return frame, reward, terminated, truncated
        except MisfitError as misfit:
            if terminated:  # nothing is learned from it, and a simulation may end by blowing up
                return None, reward, terminated, truncated
            raise self._refusal(f"the {misfit}") from None

    def _frame(self, observation: Any, mask: Any, is_last: bool) -> Array:
        if not self._obeys_mask or (is_last and mask is None):
            return self._read(observation)
        self._allowed = self._actions.allowed(mask)
        if self._allowed.any():
            return self._read(observation, self._allowed)
        if is_last:  # whose value must be finite, even if it counts for nothing
            return self._read(observation)
        raise MisfitError("action mask allows nothing. Allow an action, or end the game.")

    def _reward(self, given: Any) -> float:
        is_array = isinstance(given, np.ndarray) and given.ndim > 0
        try:
            if is_array or isinstance(given, str | bytes | complex):
                raise TypeError
            reward = float(given)
        except (TypeError, ValueError, OverflowError):
            mend = "Return one number, such as reward.item()" if is_array else "Return a float"
            raise self._refusal(f"the reward is {sketch(given)}. {mend}.") from None
        if not math.isfinite(reward):
            raise self._refusal(
                f"it gave a reward that is not finite: {reward}. Return no NaN and no infinity."
            )
        return reward

    def _flag(self, name: str, given: Any) -> bool:
        if not isinstance(given, str | Mapping | list | tuple):
            try:
                return bool(given)
            except ValueError:
                pass
        raise self._refusal(f"{name} is {sketch(given)}, not True or False. {STEP_RULE}")

    def _refusal(self, fault: str) -> UserError:
        when = f"step {self._steps:,} of a game" if self._steps else "reset"
        return UserError(f"env={self._name}, at {when}: {fault}")


def wrapper_attribute(env: GymEnv, name: str) -> Any:
    """Of the environment or any of its wrappers, or None."""
    try:
        return env.get_wrapper_attr(name)
    except AttributeError:
        return None


def arose_in_users_code(error: BaseException, counting_bundled: bool = True) -> bool:
    """Then its traceback is of use. Otherwise a call did not fit, or a wrapper choked on it."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        is_library = module.partition(".")[0] in ("dqn", "gymnasium", "importlib", "numpy")
        is_bundled_env = module.startswith("gymnasium.envs.") and not module.endswith(
            "registration"
        )
        if (is_bundled_env and counting_bundled) or not is_library:
            return True
    return error.__cause__ is not None and arose_in_users_code(error.__cause__, counting_bundled)
