"""CompressAI's three coders: its names and arguments, and lanewise's stream."""

from typing import Any

import numpy as np
import numpy.typing as npt

from . import rans
from ._arrays import indices
from ._compressai_tags import checked, current_tag


def table_options() -> dict[str, Any]:
    """One state, as CompressAI has. More would cost bytes, and tables gain little from them."""
    return {"states": 1, "chunk": 1 << 22, "tag": current_tag()}


def _used(
    indexes: Any, cdfs: Any, sizes: Any, offsets: Any
) -> tuple[npt.NDArray[np.int32], rans.Tables]:
    """Models pass all their tables as lists at every step, so convert only the rows in use."""
    indexes = indices("indexes", indexes)
    sizes, offsets = indices("cdfs_sizes", sizes), indices("offsets", offsets)
    if not len(cdfs) == len(sizes) == len(offsets):
        raise ValueError(
            f"there are {len(cdfs)} cdfs, {len(sizes)} cdfs_sizes and {len(offsets)} offsets"
        )
    if (outside := np.flatnonzero((indexes < 0) | (indexes >= len(cdfs)))).size:
        raise ValueError(
            f"indexes[{outside[0]}] is {indexes[outside[0]]}, but there are {len(cdfs)} cdfs"
        )
    rows = np.flatnonzero(np.bincount(indexes, minlength=1)).tolist()
    table = np.zeros((len(cdfs), max((len(cdfs[row]) for row in rows), default=0)), np.int32)
    for row in rows:
        entries = cdfs[row][: max(sizes[row], 0)]
        table[row, : len(entries)] = entries
    return indexes, rans.Tables(table, sizes, offsets)


class RansEncoder:
    """Encodes a message in one call."""

    def encode_with_indexes(
        self, symbols: Any, indexes: Any, cdfs: Any, cdfs_sizes: Any, offsets: Any
    ) -> bytes:
        """The stream, where symbol i uses `cdfs[indexes[i]]`."""
        model = _used(indexes, cdfs, cdfs_sizes, offsets)
        return rans.encode_indexed(symbols, *model, **table_options())


class BufferedRansEncoder:
    """Encodes a message in steps."""

    def __init__(self) -> None:
        self._encoder = rans.Encoder(**table_options())

    def encode_with_indexes(
        self, symbols: Any, indexes: Any, cdfs: Any, cdfs_sizes: Any, offsets: Any
    ) -> None:
        """Adds symbols, where symbol i uses `cdfs[indexes[i]]`."""
        self._encoder.encode_indexed(symbols, *_used(indexes, cdfs, cdfs_sizes, offsets))

    def flush(self) -> bytes:
        """The stream. The encoder is then empty."""
        return self._encoder.finish()


class RansDecoder:
    """Decodes a message in one call, or in steps after `set_stream`."""

    _decoder: rans.Decoder | None = None

    def decode_with_indexes(
        self, encoded: bytes, indexes: Any, cdfs: Any, cdfs_sizes: Any, offsets: Any
    ) -> list[int]:
        """All the symbols of a stream, verified."""
        model = _used(indexes, cdfs, cdfs_sizes, offsets)
        return list(rans.decode_indexed(checked(encoded), *model).tolist())

    def set_stream(self, encoded: bytes) -> None:
        """Starts a message for `decode_stream`."""
        self._decoder = rans.Decoder(checked(encoded))

    def decode_stream(self, indexes: Any, cdfs: Any, cdfs_sizes: Any, offsets: Any) -> list[int]:
        """The next symbols. The step that takes the last one verifies them all."""
        if self._decoder is None:
            raise ValueError("decode_stream: there is no stream; call set_stream first")
        return list(
            self._decoder.decode_indexed(*_used(indexes, cdfs, cdfs_sizes, offsets)).tolist()
        )
