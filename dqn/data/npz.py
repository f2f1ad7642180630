"""Transitions in NumPy's .npz format. Nothing is unpickled."""

import math
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from statistics import mode
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from dqn.basics import Array
from dqn.data.source import ARRAYS, MASKS, PLACES, Source
from dqn.errors import UserError, user_path
from dqn.outputs import SIGNATURE
from dqn.runs.files import PARTIAL


class NpzSource(Source):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.files = [user_path(name)]
        with self._open() as archive:
            held = [member.removesuffix(".npy") for member in archive.namelist()]
            if missing := [array for array in ARRAYS if array not in held]:
                raise self.refusal(
                    f"it lacks {' and '.join(missing)}, and has {', '.join(held) or 'nothing'}. "
                    f"Save it as numpy.savez(file, {', '.join(f'{each}=...' for each in ARRAYS)})."
                )
            self.has_places = set(PLACES) <= set(held)
            self._masks = tuple(array for array in MASKS.values() if array in held)
            wanted = ARRAYS + PLACES * self.has_places + self._masks
            sizes = {array: self._size(archive, array) for array in wanted}
        self.rows = mode(rows for rows, _ in sizes.values())
        self.size = sum(size for _, size in sizes.values())
        usual = next(array for array in sizes if sizes[array][0] == self.rows)
        for array, (rows, _) in sizes.items():
            if rows != self.rows:
                raise self.refusal(
                    f"{array} has {rows:,} rows, but {usual} has {self.rows:,}. Give every array "
                    "one row for each transition."
                )

    def read(self, array: str) -> Array:
        with self._open() as archive, archive.open(f"{array}.npy") as member:
            return npy.read_array(member, allow_pickle=False)

    def read_masks(self, observations: str) -> Array | None:
        return self.read(MASKS[observations]) if MASKS[observations] in self._masks else None

    def _size(self, archive: ZipFile, array: str) -> tuple[int, int]:
        """Its rows and its bytes, from its header alone."""
        with archive.open(f"{array}.npy") as member:
            is_first = npy.read_magic(member) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            shape, _, dtype = read_header(member)
        if dtype.kind not in "biuf":
            held = "pickled objects, which could run code" if dtype.hasobject else f"type {dtype}"
            raise self.refusal(
                f"{array} holds {held}. Save plain numbers, with one shape for all rows."
            )
        if not shape or not all(shape):
            raise self.refusal(f"{array} has shape {shape}. Give it a row for each transition.")
        return shape[0], math.prod(shape) * dtype.itemsize

    @contextmanager
    def _open(self) -> Iterator[ZipFile]:
        try:
            with ZipFile(self.files[0]) as archive:
                yield archive
        except OSError as error:
            raise self.refusal(f"it cannot be read: {error.strerror}. Check the path.") from None
        except (BadZipFile, EOFError, KeyError, ValueError, zlib.error) as error:
            raise self.refusal(
                f"it is damaged, or is no .npz file ({error}). Save it again with numpy.savez."
            ) from None


def require_replaceable(path: Path) -> None:
    with suppress(BadZipFile, OSError), ZipFile(path) as archive:
        if archive.comment == SIGNATURE.encode():
            return
    if path.exists() and path.stat().st_size:
        raise UserError(
            f"{path} is not marked as dqn's own, and would be overwritten. "
            "Move it, or write to another place."
        )


def write_npz(path: Path, rows: int, arrays: Mapping[str, Iterable[Array]]) -> None:
    """Each array comes in blocks of rows, so that none is ever whole in memory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + PARTIAL)
    try:
        with ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.comment = SIGNATURE.encode()
            for name, blocks in arrays.items():
                first = next(blocks := iter(blocks))
                header = {"descr": first.dtype.str, "shape": (rows, *first.shape[1:])}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array_header_1_0(member, header | {"fortran_order": False})
                    for block in chain([first], blocks):
                        member.write(np.ascontiguousarray(block).data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
