"""A Minari data set that is on this machine, read by Minari's own library."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from dqn.basics import Array
from dqn.data.source import ARRAYS, MASKS, Source
from dqn.envs.actions import MASK
from dqn.errors import require_extra, user_path

METADATA = "metadata.json"
BYTES_OF_AN_OBJECT = 500


def find_minari(name: str) -> Path | None:
    """The folder of its files, from a path or from an id such as cartpole/random-v0."""
    home = user_path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets"))
    folders = (user_path(name) / "data", user_path(name), home / name / "data")
    return next((folder for folder in folders if (folder / METADATA).is_file()), None)


class MinariSource(Source):
    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name)
        require_extra("minari", "minari")
        from minari import MinariDataset
        from minari.dataset.minari_storage import MinariStorage

        with self._reading():
            stated = MinariStorage.read_raw_metadata(folder).keys()
            if not {"observation_space", "action_space"} <= stated:
                raise self.refusal(
                    f"its {METADATA} states no spaces, so Minari would run the code that it names. "
                    "Get a newer version of the data set, or save its transitions as an .npz."
                )
            self._set = MinariDataset(folder)
        self.observation_space: spaces.Space[Any] = self._set.observation_space
        self.action_space: spaces.Space[Any] = self._set.action_space
        self.files = sorted(filter(Path.is_file, folder.rglob("*")))
        self.rows = self._set.total_steps
        if not self.rows:
            raise self.refusal("it has no steps. Record some.")
        self.size = (
            3 * self.rows * _bytes_of(self.observation_space)
        )  # the episodes, and two arrays
        self._starts = [0]

    def read(self, array: str) -> Array:
        return self._arrays.pop(array)

    def read_masks(self, observations: str) -> Array | None:
        masks = self._arrays.pop(MASKS[observations], None)
        return masks if masks is not None and len(masks) == self.rows else None

    def where(self, row: int) -> str:
        episode = int(np.searchsorted(self._starts, row, "right")) - 1
        return f"row {row} (episode {episode}, step {row - self._starts[episode]})"

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        parts = defaultdict(list)
        with self._reading():
            for episode in self._set.iterate_episodes():
                seen, steps = episode.observations, len(episode.rewards)
                if not isinstance(seen, np.ndarray):
                    fields = iterate(batch_space(self.observation_space), seen)
                    seen = np.fromiter(fields, object)
                own = vars(episode) | {"observations": seen[:-1], "next_observations": seen[1:]}
                for array in ARRAYS:
                    if len(own[array]) != steps:
                        raise self.refusal(
                            f"episode {episode.id} has {len(own[array])} rows of {array}, but "
                            f"{steps} of rewards. Record it again."
                        )
                    parts[array].append(own[array])
                if (masks := (episode.infos or {}).get(MASK)) is not None:
                    parts[MASKS["observations"]].append(masks[:-1])
                    parts[MASKS["next_observations"]].append(masks[1:])
                self._starts.append(self._starts[-1] + steps)
            if self._starts[-1] != self.rows:
                raise ValueError(f"it has {self._starts[-1]} steps, not {self.rows}")
            return {array: np.concatenate(each) for array, each in parts.items()}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:  # of the library for its storage format
            raise self.refusal(str(error)) from None
        except (AssertionError, KeyError, OSError, TypeError, ValueError) as error:
            raise self.refusal(
                f"Minari cannot read it ({error}). Download or record it again."
            ) from None


def _bytes_of(space: spaces.Space[Any]) -> int:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.values() if isinstance(space, spaces.Dict) else space
        return BYTES_OF_AN_OBJECT + sum(map(_bytes_of, parts))
    return int(np.prod(space.shape or ())) * np.dtype(space.dtype).itemsize
