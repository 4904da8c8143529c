"""What `lanewise.rans` exports."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import choice, integer, positive
from ._rans_integers import int32_beside, narrowed, range_of

_Family: TypeAlias = Literal["gaussian", "logistic"]
_Data: TypeAlias = bytes | bytearray | memoryview
_Shape: TypeAlias = int | Sequence[int] | None
_FAMILIES = {"gaussian": 0, "logistic": 1}
_TABLES = 2


@dataclass(frozen=True, eq=False)
class Tables:
    """Fixed distributions, as CompressAI lays them out. All are integers that fit in int32.

    The first `sizes[t]` entries of `cdfs[t]` rise from 0 to 2 ** precision. Bin j is the symbol
    `offsets[t] + j`, except for the last. That must not be empty, and stands for all other symbols.
    """

    cdfs: Input
    sizes: Input | None = None
    offsets: Input | None = None
    _: KW_ONLY
    precision: int = 16


@dataclass(frozen=True)
class Info:
    """A stream's size in bytes, its symbols, its layout, its format's version and its tag."""

    bytes: int
    symbols: int
    states: int
    chunks: int
    version: int
    tag: int


def _mixture(
    means: Input | None, scales: Input, weights: Input | None, family: _Family
) -> tuple[Any, ...]:
    return choice("family", family, _FAMILIES), 0, means, scales, weights


def _indexed(indexes: Input, tables: Tables, device: Device) -> tuple[Any, ...]:
    if not isinstance(tables, Tables):
        raise TypeError(f"tables must be a lanewise.rans.Tables, not {type(tables).__name__}")
    precision = integer("precision", tables.precision)
    return (
        _TABLES,
        precision,
        narrowed("indexes", indexes, device),
        narrowed("cdfs", tables.cdfs, device),
        narrowed("sizes", tables.sizes, device),
        narrowed("offsets", tables.offsets, device),
    )


def _extents(shape: _Shape) -> list[int] | None:
    if shape is None:
        return None
    extents = [integer("shape", n, 64) for n in (shape if isinstance(shape, Sequence) else [shape])]
    if any(n < 0 for n in extents):
        raise ValueError(f"shape is {shape}, which has a negative extent")
    return extents


def _decoded(run: Callable[..., Result], out: Any, shape: _Shape, *arguments: Any) -> Result:
    bounds = range_of(out)
    if bounds is None:
        return run(*arguments, (out, _extents(shape), 0, 0))
    # The library checks the range, so that a step that fails has not moved on.
    out[...] = run(*arguments, (int32_beside(out), _extents(shape), *bounds))
    return out


def _options(states: int | None, chunk: int | None, tag: int = 0) -> tuple[int, int, int]:
    return positive("states", states), positive("chunk", chunk, 64), integer("tag", tag)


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
    tag: int = 0,
    device: Device | None = None,
) -> bytes:
    """A stream for integer `symbols` of any shape.

    Vectors work across `states`, a power of two up to 32. Threads take `chunk` symbols each, a
    power of two from 256. Each state of each chunk costs 3.5 bytes, so by default there are as
    many as 0.3% of the stream pays for. `tag`, from 0 to 255, is yours; `describe` gives it back.
    """
    on, model = resolve(device), _mixture(means, scales, weights, family)
    symbols = narrowed("symbols", symbols, on)
    stream: bytes = _core.rans_encode(on, symbols, model, _options(states, chunk, tag))
    return stream


def decode(
    data: _Data,
    means: Input | None,
    scales: Input,
    weights: Input | None = None,
    *,
    family: _Family = "gaussian",
    shape: _Shape = None,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """All the symbols of a stream, verified: as int32, or in an `out` of any integer type.

    Without `shape` or `out`, they have the parameters' shape, less any axis of components. The
    stream's number of symbols shows whether there is one.
    """
    model = _mixture(means, scales, weights, family)
    return _decoded(_core.rans_decode, out, shape, resolve(device), _bytes(data), model)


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
    on, model = resolve(device), _mixture(means, scales, weights, family)
    return float(_core.rans_cost(on, narrowed("symbols", symbols, on), model))


def encode_indexed(
    symbols: Input,
    indexes: Input,
    tables: Tables,
    *,
    states: int | None = None,
    chunk: int | None = None,
    tag: int = 0,
    device: Device | None = None,
) -> bytes:
    """As `encode`, where symbol i uses table `indexes[i]`."""
    on = resolve(device)
    symbols, model = narrowed("symbols", symbols, on), _indexed(indexes, tables, on)
    stream: bytes = _core.rans_encode(on, symbols, model, _options(states, chunk, tag))
    return stream


def decode_indexed(
    data: _Data,
    indexes: Input,
    tables: Tables,
    *,
    shape: _Shape = None,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """As `decode`, where symbol i uses table `indexes[i]`. By default they have its shape."""
    on = resolve(device)
    return _decoded(_core.rans_decode, out, shape, on, _bytes(data), _indexed(indexes, tables, on))


def cost_indexed(
    symbols: Input, indexes: Input, tables: Tables, *, device: Device | None = None
) -> float:
    """As `cost`, where symbol i uses table `indexes[i]`."""
    on = resolve(device)
    symbols, model = narrowed("symbols", symbols, on), _indexed(indexes, tables, on)
    return float(_core.rans_cost(on, symbols, model))


def bound(count: int, *, states: int | None = None, chunk: int | None = None) -> int:
    """The most bytes that `count` symbols can take, under any model."""
    return int(_core.rans_bound(integer("count", count, 64), _options(states, chunk)))


def describe(data: _Data) -> Info:
    """What the header says of the stream at the start of `data`. Only decoding verifies it."""
    return Info(*_core.rans_describe(_bytes(data)))


class Encoder:
    """Takes symbols in steps, in the order of decoding. How they are cut does not change the bytes.

    A step that raises leaves it as it was; but on a GPU, a fault in the data spoils the message.
    """

    def __init__(
        self,
        *,
        states: int | None = None,
        chunk: int | None = None,
        tag: int = 0,
        device: Device | None = None,
    ) -> None:
        self._options = _options(states, chunk, tag)
        _core.rans_bound(0, self._options)  # Refuses bad options now, rather than at the end.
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
        """Adds symbols under a mixture, with the arguments of `rans.encode`.

        Parameters of three or more axes need `weights` if they have an axis of components, and
        must have none otherwise. That is how `Decoder.decode` tells.
        """
        symbols = narrowed("symbols", symbols, self._device)
        self._core.add(self._device, symbols, _mixture(means, scales, weights, family))

    def encode_indexed(self, symbols: Input, indexes: Input, tables: Tables) -> None:
        """Adds symbols, where symbol i uses table `indexes[i]`."""
        symbols = narrowed("symbols", symbols, self._device)
        self._core.add(self._device, symbols, _indexed(indexes, tables, self._device))

    def finish(self) -> bytes:
        """The stream. The encoder is then empty, and ready for another message."""
        stream: bytes = self._core.finish(self._device, self._options)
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
        shape: _Shape = None,
        out: Output = None,
    ) -> Result:
        """The next symbols: as int32, or in an `out` of any integer type.

        Without `shape` or `out`, they have the parameters' shape, less any axis of components. Two
        axes are (K, n) if K is at most 8. More start with K if there are `weights`.
        """
        model = _mixture(means, scales, weights, family)
        return _decoded(self._core.decode, out, shape, self._device, model)

    def decode_indexed(
        self, indexes: Input, tables: Tables, *, shape: _Shape = None, out: Output = None
    ) -> Result:
        """The next symbols, where symbol i uses table `indexes[i]`; by default, of its shape."""
        model = _indexed(indexes, tables, self._device)
        return _decoded(self._core.decode, out, shape, self._device, model)

    def finish(self) -> None:
        """Raises ValueError if symbols are left, and so none has been verified."""
        self._core.finish(self._device)
