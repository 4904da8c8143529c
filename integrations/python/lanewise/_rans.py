"""What `lanewise.rans` exports."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import choice, integer, positive

_Family: TypeAlias = Literal["gaussian", "logistic"]
_Data: TypeAlias = bytes | bytearray | memoryview
_FAMILIES = {"gaussian": 0, "logistic": 1}
_TABLES = 2


@dataclass(frozen=True, eq=False)
class Tables:
    """Fixed distributions, as CompressAI lays them out. All are int32.

    The first `sizes[t]` entries of `cdfs[t]` rise from 0 to 2 ** precision. Bin j is the symbol
    `offsets[t] + j`, except for the last. That must not be empty, and stands for all other symbols.
    """

    cdfs: Input
    sizes: Input | None = None
    offsets: Input | None = None
    _: KW_ONLY
    precision: int = 16


def _mixture(
    means: Input | None, scales: Input, weights: Input | None, family: _Family
) -> tuple[Any, ...]:
    return choice("family", family, _FAMILIES), 0, means, scales, weights


def _indexed(indexes: Input, tables: Tables) -> tuple[Any, ...]:
    if not isinstance(tables, Tables):
        raise TypeError(f"tables must be a lanewise.rans.Tables, not {type(tables).__name__}")
    precision = integer("precision", tables.precision)
    return _TABLES, precision, indexes, tables.cdfs, tables.sizes, tables.offsets


def _layout(states: int | None, chunk: int | None) -> tuple[int, int]:
    return positive("states", states), positive("chunk", chunk, 64)


def _bytes(data: _Data) -> bytes:
    if isinstance(data, bytes):
        return data
    try:
        return bytes(memoryview(data))
    except TypeError:
        raise TypeError(f"data must be bytes, not {type(data).__name__}") from None


def encode(
    symbols: Input,
    means: Input | None,
    scales: Input,
    weights: Input | None = None,
    *,
    family: _Family = "gaussian",
    states: int | None = None,
    chunk: int | None = None,
    device: Device | None = None,
) -> bytes:
    """A stream for int32 `symbols` of shape (n,).

    Vectors work across `states`, a power of two up to 32. Threads take `chunk` symbols each, a
    power of two from 256. Each state of each chunk costs about 4 bytes, so by default there are as
    many as 0.4% of the stream pays for.
    """
    model = _mixture(means, scales, weights, family)
    stream: bytes = _core.rans_encode(resolve(device), symbols, model, *_layout(states, chunk))
    return stream


def decode(
    data: _Data,
    means: Input | None,
    scales: Input,
    weights: Input | None = None,
    *,
    family: _Family = "gaussian",
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """All the symbols of a stream, verified."""
    return _core.rans_decode(
        resolve(device), _bytes(data), _mixture(means, scales, weights, family), out
    )


def cost(
    symbols: Input,
    means: Input | None,
    scales: Input,
    weights: Input | None = None,
    *,
    family: _Family = "gaussian",
    device: Device | None = None,
) -> float:
    """The bits that these symbols would add to a stream."""
    return float(
        _core.rans_cost(resolve(device), symbols, _mixture(means, scales, weights, family))
    )


def encode_indexed(
    symbols: Input,
    indexes: Input,
    tables: Tables,
    *,
    states: int | None = None,
    chunk: int | None = None,
    device: Device | None = None,
) -> bytes:
    """As `encode`, where symbol i uses table `indexes[i]`."""
    model = _indexed(indexes, tables)
    stream: bytes = _core.rans_encode(resolve(device), symbols, model, *_layout(states, chunk))
    return stream


def decode_indexed(
    data: _Data, indexes: Input, tables: Tables, *, out: Output = None, device: Device | None = None
) -> Result:
    """As `decode`, where symbol i uses table `indexes[i]`."""
    return _core.rans_decode(resolve(device), _bytes(data), _indexed(indexes, tables), out)


def cost_indexed(
    symbols: Input, indexes: Input, tables: Tables, *, device: Device | None = None
) -> float:
    """As `cost`, where symbol i uses table `indexes[i]`."""
    return float(_core.rans_cost(resolve(device), symbols, _indexed(indexes, tables)))


def bound(count: int, *, states: int | None = None, chunk: int | None = None) -> int:
    """The most bytes that `count` symbols can take, under any model."""
    return int(_core.rans_bound(integer("count", count, 64), *_layout(states, chunk)))


class Encoder:
    """Takes symbols in steps, in the order of decoding. How they are cut does not change the bytes.

    A step that raises leaves it as it was; but on a GPU, a fault in the data spoils the message.
    """

    def __init__(
        self, *, states: int | None = None, chunk: int | None = None, device: Device | None = None
    ) -> None:
        bound(0, states=states, chunk=chunk)  # Refuses a bad layout now, rather than at the end.
        self._layout = _layout(states, chunk)
        self._device = resolve(device)
        self._core = _core.RansEncoder(self._device)

    def encode(
        self,
        symbols: Input,
        means: Input | None,
        scales: Input,
        weights: Input | None = None,
        *,
        family: _Family = "gaussian",
    ) -> None:
        """Adds symbols under a mixture, with the arguments of `rans.encode`."""
        self._core.add(self._device, symbols, _mixture(means, scales, weights, family))

    def encode_indexed(self, symbols: Input, indexes: Input, tables: Tables) -> None:
        """Adds symbols, where symbol i uses table `indexes[i]`."""
        self._core.add(self._device, symbols, _indexed(indexes, tables))

    def finish(self) -> bytes:
        """The stream. The encoder is then empty, and ready for another message."""
        stream: bytes = self._core.finish(self._device, *self._layout)
        return stream


class Decoder:
    """Gives symbols in steps of any sizes. A step that raises leaves it as it was.

    The step that takes the last symbol verifies them all. Until then they may be wrong.
    """

    def __init__(self, data: _Data, *, device: Device | None = None) -> None:
        self._device = resolve(device)
        self._core = _core.RansDecoder(self._device, _bytes(data))

    def decode(
        self,
        means: Input | None,
        scales: Input,
        weights: Input | None = None,
        *,
        family: _Family = "gaussian",
        out: Output = None,
    ) -> Result:
        """The next symbols: as many as the parameters, or `out`, are long."""
        return self._core.decode(self._device, _mixture(means, scales, weights, family), out)

    def decode_indexed(self, indexes: Input, tables: Tables, *, out: Output = None) -> Result:
        """The next symbols, where symbol i uses table `indexes[i]`."""
        return self._core.decode(self._device, _indexed(indexes, tables), out)

    def finish(self) -> None:
        """Raises ValueError if symbols are left, and so none has been verified."""
        self._core.finish(self._device)
