"""Weights that are rearranged once, and their files."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._arrays import Input, aligned_bytes
from ._device import Device, resolve
from ._options import flag


class PackedWeights(_core.Packed):
    """A matrix from `pack` or `load`. It never changes, and any device or thread may use it."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that `load` opens on any machine. A failure leaves an old file whole."""
        self._save(os.fsencode(path))

    def __repr__(self) -> str:
        return f"<lanewise.PackedWeights of shape {self.shape} and type {self.dtype}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self._memory.tobytes(),)


def _from_bytes(data: bytes) -> PackedWeights:
    memory = aligned_bytes(len(data))
    memory[:] = np.frombuffer(data, np.uint8)
    return PackedWeights(resolve(None), memory, True)


def pack(b: Input, *, device: Device | None = None) -> PackedWeights:
    """Rearranges `b`, of shape (k, n), so that `gemm` need not on each call."""
    return PackedWeights(resolve(device), b)


def load(
    path: str | os.PathLike[str],
    *,
    mmap: bool = False,
    verify: bool = True,
    device: Device | None = None,
) -> PackedWeights:
    """Opens a saved file. One that is truncated, altered or too new raises ValueError.

    With `mmap`, processes share the file's pages; it must then not be changed in place, though
    `save` may replace it. Without `verify`, only the header is checked.
    """
    with Path(os.fsdecode(path)).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if flag("mmap", mmap) and size > 0:
            memory = np.asarray(np.memmap(file, np.uint8, "r"))
        else:
            memory = aligned_bytes(size)
            memory = memory[: file.readinto(memory.data)]
    try:
        return PackedWeights(resolve(device), memory, flag("verify", verify))
    except ValueError as error:
        raise ValueError(
            f"{os.fsdecode(path)}: {str(error).removeprefix('open_packed: ')}"
        ) from None
