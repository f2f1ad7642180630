"""From a Gymnasium observation to a frame, refusing one that would be misread.

`spaces.flatten` checks nothing, and `Space.contains` refuses much that reads correctly: float64
for float32, or a value just out of bounds.
"""

import math
import reprlib
from collections.abc import Callable
from functools import partial, reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import spaces

from dqn.basics import Array
from dqn.envs.interface import EnvSpec
from dqn.envs.layout import Layout, Place, Space, fields, spell


class MisfitError(Exception):
    """Says which part of an observation does not fit its space, and the mend."""


def frame_reader(space: Space, spec: EnvSpec) -> Callable[..., Array]:
    """It takes an observation, and where there are masks the actions that are `allowed`."""
    if spec.allowed is not None:  # a finite MDP, whose frames are our own state numbers
        return partial(_state, len(spec.allowed))
    return partial(_frame, space, spec.parts, list(fields(space)))


def sketch(value: object) -> str:
    """A few words that show a value of any size."""
    if isinstance(value, np.ndarray) and value.ndim:
        return f"an array of shape {value.shape}"
    return reprlib.repr(value)


def _state(count: int, value: Any) -> Any:
    if type(value) is int and 0 <= value < count:
        return value
    return _choices(spaces.Discrete(count), count, value, "observation")


def _frame(
    space: Space,
    layout: Layout,
    parts: list[tuple[Place, Any]],
    value: Any,
    allowed: Array | None = None,
) -> Array:
    fitted, pictures, numbers = _fitted(space, value, "observation"), [], []
    for place, part in parts:
        field = reduce(getitem, place, fitted)
        if layout.picture and place == layout.place:
            pictures.append(_picture(part, field, layout))
        else:
            numbers.append(np.asarray(spaces.flatten(part, field), np.float32))
    if not layout.is_mixed:
        return pictures[0] if pictures else np.concatenate(numbers).reshape(layout.vector)
    flags = [np.zeros(layout.mask) if allowed is None else ~allowed]
    row = [*map(np.ravel, pictures), *(part.view(layout.dtype) for part in numbers), *flags]
    return np.concatenate(row, dtype=layout.dtype, casting="unsafe")


def _picture(space: Any, picture: Array, layout: Layout) -> Array:
    if picture.shape != space.shape:
        if picture.squeeze().shape != tuple(side for side in space.shape if side != 1):
            raise _wrong_shape(space, picture, spell(layout.place))
        picture = picture.reshape(space.shape)
    return picture.swapaxes(-1, -2).swapaxes(-2, -3) if layout.channels_last else picture


def _fitted(space: Space, value: Any, where: str) -> Any:
    """The value in the form that `spaces.flatten` expects."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return _numbers(space, value, where)
    if isinstance(space, spaces.Discrete):
        if type(value) is int and space.start <= value < space.start + space.n:
            return value
        return _choices(space, space.n, value, where)[()]
    if isinstance(space, spaces.MultiDiscrete):
        return _choices(space, space.nvec, value, where)
    if isinstance(space, spaces.Dict):
        return {key: _field(part, value, key, where) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        _require_length(value, len(space), where)
        return [_field(part, value, place, where) for place, part in enumerate(space)]
    if isinstance(space, spaces.OneOf):
        _require_length(value, 2, where)
        chosen = _field(spaces.Discrete(len(space)), value, 0, where)
        return chosen, _field(space[chosen], value, 1, where)
    if isinstance(space, spaces.Text):
        is_short_text = isinstance(value, str) and len(value) <= space.max_length
        if not is_short_text or not space.character_set.issuperset(value):
            raise MisfitError(
                f"{where} is {sketch(value)}, which is not in {space}. Widen that space's length "
                "or charset, or leave the text out with a wrapper."
            )
    return value


def _field(space: Space, whole: Any, key: str | int, where: str) -> Any:
    try:
        value = whole[key]
    except (LookupError, TypeError, ValueError):
        raise MisfitError(
            f"{where} is {sketch(whole)}, which has no field {key!r}. "
            "Return every field of observation_space."
        ) from None
    return _fitted(space, value, f"{where}[{key!r}]")


def _require_length(value: Any, length: int, where: str) -> None:
    try:
        fits = len(value) == length
    except TypeError:
        fits = False
    if not fits:
        raise MisfitError(
            f"{where} is {sketch(value)}, but observation_space has a tuple of {length} there. "
            "Make the two agree."
        )


def _choices(space: Any, counts: Any, value: Any, where: str) -> Array:
    chosen = _numbers(space, value, where).reshape(space.shape)
    if ((chosen < space.start) | (chosen - space.start >= counts)).any():
        raise MisfitError(
            f"{where} is {sketch(chosen.tolist())}, which is out of range for {space}: that runs "
            f"from {space.start} to {space.start + counts - 1}. Widen observation_space, or keep "
            "within it."
        )
    return chosen


def _numbers(space: Any, value: Any, where: str) -> Array:
    """As many finite numbers as the space has, in its dtype."""
    given = _as_array(value)
    if given is None:
        raise MisfitError(
            f"{where} is {sketch(value)}, but observation_space has numbers of shape "
            f"{space.shape} there. Return an array of those."
        )
    if given.size != math.prod(space.shape):
        raise _wrong_shape(space, given, where)
    if given.dtype == space.dtype and given.dtype.kind != "f":
        return given
    numbers = as_stored = given
    if not given.dtype == space.dtype == np.float32:
        with np.errstate(all="ignore"):  # what a cast spoils is named below
            numbers = given.astype(space.dtype)
            as_stored = (numbers if space.dtype.kind == "f" else given).astype(np.float32)
    if np.count_nonzero(finite := np.isfinite(as_stored)) < finite.size:
        place = int(finite.argmin())
        raise MisfitError(
            f"{where} is not finite: its number {place} is {given.flat[place]}. Return no NaN, no "
            "infinity and nothing too large for float32; clip or replace such values."
        )
    if space.dtype.kind != "f" and (changed := numbers != given).any():
        raise MisfitError(
            f"{where} holds the {given.dtype} value {given[changed][0]:g}, which "
            f"observation_space's {space.dtype} would turn into {numbers[changed][0]}. Return "
            f"{space.dtype} values{', from 0 to 255' if space.dtype == np.uint8 else ''}, or "
            "declare a Box of float32."
        )
    return numbers


def _as_array(value: Any) -> Array | None:
    try:
        array = np.asarray(value)
        if array.dtype == object:
            return np.array([float(item) for item in array.flat]).reshape(array.shape)
    except (TypeError, ValueError, OverflowError):
        return None
    return array if array.dtype.kind in "biuf" else None


def _wrong_shape(space: Space, given: Array, where: str) -> MisfitError:
    found = f"has shape {given.shape}" if given.ndim else "is one number"
    return MisfitError(
        f"{where} {found}, but observation_space has shape {space.shape} there. Make the two agree."
    )
