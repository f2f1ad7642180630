"""What an observation space is taken for, and where each of its parts lies in a frame.

A frame that has more than one part is a flat row: the picture, the vector, and a flag for each
action that is forbidden. So the replay and the actor know nothing of parts, and a blank frame
forbids nothing. Beside a picture of bytes, each number of the vector takes four of them.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from dqn.errors import UserError
from dqn.settings.env import Reading

Space = spaces.Space[Any]
Shape = tuple[int, ...]
Place = tuple[str | int, ...]
"""The keys that lead to one field of an observation."""

SMALLEST_IMAGE = 36
"""The Atari convolutions need this many pixels a side. A smaller picture is a grid."""
SMALLEST_GRID = 3
MOST_COLOURS = 4


class AmbiguousError(UserError):
    """The key `observation` has to say how a space is read."""


class Layout(NamedTuple):
    picture: Shape = ()
    """With its channels first."""
    vector: Shape = ()
    mask: int = 0
    """The number of actions, if frames say which are forbidden."""
    dtype: str = "float32"
    place: Place = ()
    """Of the picture."""
    channels_last: bool = False
    """As the environment gives the picture."""
    is_screen: bool = False
    """Whether the picture is large, and of bytes from 0 to 255."""

    @property
    def is_mixed(self) -> bool:
        return bool(self.mask or (self.picture and self.vector))

    @property
    def sizes(self) -> list[int]:
        """Of the three parts of a mixed frame."""
        picture, vector = (math.prod(shape) if shape else 0 for shape in self[:2])
        return [picture, vector * 4 // np.dtype(self.dtype).itemsize, self.mask]

    @property
    def frame_shape(self) -> Shape:
        return (sum(self.sizes),) if self.is_mixed else self.picture or self.vector

    def __str__(self) -> str:
        kind = "picture" if is_large(self.picture) else "grid"
        picture = f"a {kind} of shape {self.picture}"
        if len(self.picture) > 2:
            picture += f", from channels {'last' if self.channels_last else 'first'}"
        if self.place:
            picture += f", in {spell(self.place)}"
        vector = f"a vector of length {math.prod(self.vector):,}"
        return ", beside ".join([picture] * bool(self.picture) + [vector] * bool(self.vector))


def is_large(picture: Shape) -> bool:
    return bool(picture) and min(picture[-2:]) >= SMALLEST_IMAGE


def fields(space: Space, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """In the order in which `spaces.flatten` takes them."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from fields(part, (*place, key))
    else:
        yield place, space


def spell(place: Place) -> str:
    return "observation" + "".join(f"[{key!r}]" for key in place)


def usual_reading(name: str, space: Space) -> Reading | None:
    """What the shapes say. None where `lay_out` needs no telling, as for a plain vector."""
    pictures = _pictures(space)
    if not pictures:
        return "vector" if _is_array(space) else None
    (place, picture), *others = pictures
    shape = picture.shape
    if others:
        raise AmbiguousError(
            f"env={name} shows {len(pictures)} pictures, {spell(place)} and {spell(others[0][0])}, "
            "and the network takes one. Join them with wrappers=[file.py:Name], or add "
            "observation=vector to read all their numbers with dense layers."
        )
    if len(shape) == 2:
        is_plain = picture.dtype == np.uint8 or _has_one_range(picture)
        choices: list[Reading] = ["channels_last"] if is_plain else []
    else:
        choices = _likeliest_orders(shape[-3:])
    if len(choices) != 1:
        raise AmbiguousError(
            f"env={name}: {spell(place)} has shape {shape}, which can be read in more than one "
            "way. For a picture or a grid, add observation=channels_last or "
            "observation=channels_first; otherwise add observation=vector."
        )
    return None if choices == ["channels_last"] and _is_plain_screen(space) else choices[0]


def lay_out(name: str, space: Space, reading: Reading | None) -> Layout:
    if reading is None and _is_plain_screen(space):
        reading = "channels_last"
    if reading in (None, "vector"):
        keeps_shape = reading and _is_array(space) and space.shape
        return Layout(vector=keeps_shape or (spaces.flatdim(space),))
    pictures = _pictures(space) or [field for field in fields(space) if _is_array(field[1])]
    if len(pictures) != 1 or len(pictures[0][1].shape) > 4:
        raise UserError(
            f"observation={reading} needs one Box of 2 to 4 axes, but env={name} shows {space}. "
            "Drop observation, or change the space with wrappers=[file.py:Name]."
        )
    ((place, picture),) = pictures
    shape, last = picture.shape, reading == "channels_last" and len(picture.shape) > 2
    if last:
        shape = (*shape[:-3], shape[-1], *shape[-3:-1])
    rest = spaces.flatdim(space) - math.prod(shape)
    is_bytes = picture.dtype in (np.uint8, bool) or isinstance(picture, spaces.MultiBinary)
    return Layout(
        picture=shape,
        vector=(rest,) if rest else (),
        dtype="uint8" if is_bytes else "float32",
        place=place,
        channels_last=last,
        is_screen=picture.dtype == np.uint8 and is_large(shape),
    )


def _is_array(space: Space) -> bool:
    return isinstance(space, spaces.Box | spaces.MultiBinary) and len(space.shape) > 1


def _is_plain_screen(space: Space) -> bool:
    shape = space.shape or ()
    return space.dtype == np.uint8 and len(shape) in (2, 3) and is_large(shape[:2])


def _pictures(space: Space) -> list[tuple[Place, Any]]:
    return [(place, part) for place, part in fields(space) if _may_be_picture(part)]


def _may_be_picture(space: Any) -> bool:
    if not _is_array(space) or len(shape := space.shape) > 4:
        return False
    if len(shape) > 2:
        return any(min(sides) >= SMALLEST_GRID for sides in (shape[-3:-1], shape[-2:]))
    # A table's columns have ranges of their own, or none. The cells of a board share one.
    is_board = min(shape) >= max(SMALLEST_GRID, max(shape) / 4) and _has_one_range(space)
    return is_board or is_large(shape)


def _has_one_range(space: Any) -> bool:
    if not isinstance(space, spaces.Box):
        return True
    return space.is_bounded() and all(len(np.unique(end)) == 1 for end in (space.low, space.high))


def _likeliest_orders(shape: Shape) -> list[Reading]:
    """By the first sign that tells the two apart."""

    def signs(channels: int, height: int, width: int) -> tuple[bool, ...]:
        side = min(height, width)
        square_or_large = side >= SMALLEST_IMAGE, side >= SMALLEST_GRID, height == width
        return *square_or_large, channels <= MOST_COLOURS

    merits: dict[Reading, tuple[bool, ...]] = {
        "channels_first": signs(*shape),
        "channels_last": signs(shape[2], *shape[:2]),
    }
    return [order for order, merit in merits.items() if merit == max(merits.values())]
