"""A data set as a task's learner needs it. A row that would be misread is refused by number."""

import logging
import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from dqn.basics import Array
from dqn.data.minari_set import MinariSource
from dqn.data.source import MASKS, PLACES, Source
from dqn.envs.actions import MASK, Actions, find_mask
from dqn.envs.observations import MisfitError, frame_reader
from dqn.envs.tasks import GymTask, Task

BLOCK_NUMBERS = 1 << 20

log = logging.getLogger(__name__)


class Transitions(NamedTuple):
    observations: Array
    """[rows, stack, *frame]"""
    actions: Array
    """Counted from 0."""
    rewards: Array
    next_observations: Array
    terminations: Array
    truncations: Array
    places: tuple[int, int, Array] | None
    """Of a whole exported replay: its environments, its first step, and each step's row."""


def action_table(task: Task) -> Array:
    """[actions, axes]: what the environment's own `step` takes for each action."""
    names = task.spec.action_names
    if isinstance(task, GymTask):
        return np.array([name.split(",") for name in names], np.int64)
    return np.arange(len(names))[:, None]


def read_transitions(source: Source, task: Task) -> Transitions:
    frames_bytes = source.rows * task.spec.frame_bytes
    source.size = max(source.size, 2 * frames_bytes)  # as a one-hot frame, an observation grows
    source.require_memory(frames_bytes)
    checks = _Checks(source, task)
    actions = checks.actions()
    rewards = checks.one_each("rewards").astype(np.float64)
    checks.fit("rewards", rewards, "float32")
    ends = checks.flags("terminations"), checks.flags("truncations")
    seen, seen_next = map(checks.observations, ("observations", "next_observations"))
    if seen.shape != seen_next.shape:
        raise source.refusal(
            f"observations has shape {seen.shape}, but next_observations {seen_next.shape}. "
            "Make the two agree."
        )
    why = f"which {task.name} does not allow in that row's state"
    if (allowed := task.spec.allowed) is not None:
        checks.refuse("actions", actions, ~allowed[seen[:, -1], actions], why)
    elif flags := task.spec.parts.mask:
        checks.refuse("actions", actions, seen[np.arange(len(seen)), -1, actions - flags] != 0, why)
    return Transitions(seen, actions, rewards, seen_next, *ends, checks.places())


def warn_of_untried_actions(source: Source, task: Task, actions: Array) -> None:
    if untried := np.delete(task.spec.action_names, actions).tolist():
        log.warning(
            "%s never takes action %s, so its value will be a guess, and the policy may choose it.",
            source.name,
            " or ".join(untried[:10]),
        )


class _Checks:
    def __init__(self, source: Source, task: Task) -> None:
        self._source, self._task, self._spec = source, task, task.spec
        self._space: spaces.Space[Any] | None = None
        if isinstance(task, GymTask) and task.spec.allowed is None:
            env = task.make_one()
            self._space, self._actions = env.observation_space, Actions(task.name, env.action_space)
            if hasattr(env, "close"):
                env.close()

    def refuse(self, array: str, values: Array, wrong: Array, why: str, first: int = 0) -> None:
        if wrong.any():
            at = np.unravel_index(wrong.argmax(), wrong.shape)
            where = self._source.where(first + int(at[0]))
            raise self._source.refusal(
                f"{array} has {values[at]} in {where}, {why}. Mend that row, or leave it out."
            )

    def one_each(self, array: str, width: int = 1) -> Array:
        values = self._source.read(array)
        if values[0].size != width:
            raise self._source.refusal(
                f"{array} has shape {values.shape}. Give it {width} number{'s' * (width > 1)} "
                "for each row."
            )
        return values.reshape(len(values), *[width] * (width > 1))

    def fit(self, array: str, values: Array, dtype: str) -> Array:
        """In that type, which may round a number but not otherwise change it."""
        with np.errstate(all="ignore"):
            cast = values.astype(dtype, order="C", copy=False)
        size = max(1, BLOCK_NUMBERS // values[0].size)
        for first in range(0, len(values), size):
            given, got = values[first : first + size], cast[first : first + size]
            if cast.dtype.kind == "f":
                self.refuse(array, given, ~np.isfinite(got), "which is no finite float32", first)
            elif cast is not values:
                wanted = {"bool": "0 or 1", "uint8": "a whole number from 0 to 255"}
                why = f"and not {wanted.get(dtype, 'a whole number')}"
                self.refuse(array, given, got != given, why, first)
        return cast

    def flags(self, array: str) -> Array:
        return self.fit(array, self.one_each(array), "bool")

    def actions(self) -> Array:
        table = action_table(self._task)
        low, high = table.min(axis=0), table.max(axis=0)
        given = self.fit("actions", self.one_each("actions", len(low)), "int64")
        given = given.reshape(-1, len(low))
        why = f"but those of {self._task.name} run from {low.squeeze()} to {high.squeeze()}"
        self.refuse("actions", given, (given < low) | (given > high), why)
        return np.asarray(np.ravel_multi_index(tuple((given - low).T), high - low + 1))

    def observations(self, array: str) -> Array:
        given, frame = self._source.read(array), self._spec.frame_shape
        if depth := self._depth(given):
            frames = self.fit(array, given, self._spec.frame_dtype).reshape(-1, depth, *frame)
        elif self._space is not None:
            frames = self._as_in_play(array, given, self._space)[:, None]
        else:
            raise self._source.refusal(
                f"{array} has shape {given.shape}, but a row should be a frame of "
                f"{self._task.name}, of shape {frame}, or a stack of them. Check env."
            )
        if (allowed := self._spec.allowed) is not None:
            why = f"but the states of {self._task.name} run from 0 to {len(allowed) - 1}"
            self.refuse(array, frames, (frames < 0) | (frames >= len(allowed)), why)
        return frames

    def _depth(self, given: Array) -> int:
        """Of the stacks, if the rows are frames already. Otherwise 0."""
        shape, frame = given.shape[1:], self._spec.frame_shape
        is_raw = self._space is not None and shape == self._space.shape
        if given.dtype == object or (
            is_raw and self._spec.is_image and not self._source.has_places
        ):
            return 0  # a picture's axes may be in another order, even where the shapes agree
        if shape[1:] == frame and shape:
            return int(shape[0])
        is_flat_box = is_raw and isinstance(self._space, spaces.Box) and not self._spec.is_image
        same_sides = [n for n in shape if n > 1] == [n for n in frame if n > 1]
        return int(same_sides or (is_flat_box and given[0].size == math.prod(frame)))

    def _as_in_play(self, array: str, given: Array, space: spaces.Space[Any]) -> Array:
        """By the reader that play uses. It is slow, so equal rows are read once."""
        read, source = frame_reader(space, self._spec), self._source
        rows = of_each = np.arange(len(given))
        masks = source.read_masks(array) if self._spec.parts.mask else None
        if given.dtype != object and not self._spec.is_image and masks is None:
            # As strings of bytes, rows sort several times sooner than with axis=0.
            whole = np.ascontiguousarray(given).reshape(len(given), -1).view(f"S{given[0].nbytes}")
            _, rows, of_each = np.unique(whole, return_index=True, return_inverse=True)
        flatten = given.dtype == object and isinstance(space, spaces.Box)  # of an absent env
        frames = np.empty((len(rows), *self._spec.frame_shape), self._spec.frame_dtype)
        for index in rows.argsort():
            value = given[rows[index]]
            if flatten and isinstance(source, MinariSource):
                value = spaces.flatten(source.observation_space, value)
            try:
                mask = find_mask(None, value, {} if masks is None else {MASK: masks[index]})
                frames[index] = read(value, self._allowed(mask, array))
            except MisfitError as misfit:
                where = source.where(int(rows[index]))
                fault = str(misfit).partition(". ")[0]  # its mend is for an environment's author
                raise source.refusal(
                    f"{array} does not fit {self._task.name} in {where}: the {fault}. "
                    "Mend that row, or check env."
                ) from None
        return frames if rows is of_each else frames[of_each.ravel()]

    def _allowed(self, mask: Any, array: str) -> Array | None:
        if not self._spec.parts.mask:
            return None
        if mask is None:
            raise self._source.refusal(
                f"{self._task.name} forbids some actions, and the data does not say which. Add "
                f"{MASKS[array]} (in Minari, record the infos), or train with action_mask=false."
            )
        allowed = self._actions.allowed(mask)
        return allowed if allowed.any() else None  # a game's last value must be finite

    def places(self) -> tuple[int, int, Array] | None:
        """They count only while the rows are all of one stretch of one run."""
        if not self._source.has_places:
            return None
        steps, envs = (self.fit(array, self.one_each(array), "int64") for array in PLACES)
        order, count = steps.argsort(), max(int(envs.max()), 0) + 1
        first = int(steps[order[0]])
        is_whole = (np.diff(steps[order]) == 1).all() and (steps % count == envs).all()
        # A row or less may not show every environment.
        is_whole &= first >= 0 and not first % count and len(steps) > count
        return (count, first, order) if is_whole else None
