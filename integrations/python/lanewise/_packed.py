"""Weights that are rearranged once, and their files."""

import enum
import os
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from . import _core
from ._arrays import Input, Output, Result, aligned_bytes
from ._device import Device, put_indices, resolve
from ._options import BIT_NAMES, Bits, choice, element_type, flag, integer, width

ALGORITHMS = {"direct": 0, "winograd": 1, "winograd_2x2": 2}
_FLOAT_FILTER = 4
_GGUF = 0x1000
_GGUF_NUMBERS = {
    "Q4_0": 2,
    "Q4_1": 3,
    "Q5_0": 6,
    "Q5_1": 7,
    "Q8_0": 8,
    "Q2_K": 10,
    "Q3_K": 11,
    "Q4_K": 12,
    "Q5_K": 13,
    "Q6_K": 14,
    "IQ4_NL": 20,
    "IQ4_XS": 23,
    "TQ2_0": 35,
    "MXFP4": 39,
}
_GGUF_BITS = {name: _GGUF + number for name, number in _GGUF_NUMBERS.items()}
_GGUF_NAMES = {bits: name for name, bits in _GGUF_BITS.items()}
_SCALE_DTYPES = {"float32": 1, "bfloat16": 4}
_Self = TypeVar("_Self", bound="_Stored")


class _Stored(_core.Packed):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that `load` opens on any machine. A failure leaves an old file whole."""
        self._save(os.fsencode(path))

    def to(self: _Self, device: Device) -> _Self:
        """The same weights in that device's memory. Every CPU device can use the host's."""
        on = resolve(device)
        if on.name == self._device.name:
            return self
        return type(self)(on, on.put(self._device.get(self._memory)), False)

    def __reduce__(self) -> tuple[Any, ...]:
        gpu = () if self._device.name == "cpu" else (self._device,)
        return _from_bytes, (self._device.get(self._memory).tobytes(), *gpu)


class PackedWeights(_Stored):
    """A matrix from `pack` or `load`. It never changes, and any thread may use it."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """As before packing; float32 for quantised weights."""
        return self._dtype

    def __repr__(self) -> str:
        return f"<lanewise.PackedWeights of shape {self.shape} and type {self.dtype}>"


class QuantizedWeights(PackedWeights):
    """A low-bit matrix from `quantize`, `pack_quantized`, `from_gguf` or `load`."""

    @property
    def bits(self) -> int | str:
        """2, 4, 8, "ternary" or "nf4"; or one of GGUF's formats, such as "Q4_K"."""
        return _GGUF_NAMES.get(self._bits) or BIT_NAMES.get(self._bits, self._bits)

    @property
    def group(self) -> int:
        """How many weights along k share a scale. It is a power of two, which may exceed k."""
        return self._group

    def dequantize(
        self,
        columns: Input | None = None,
        *,
        dtype: npt.DTypeLike | None = None,
        out: Output = None,
        device: Device | None = None,
    ) -> Result:
        """The weights as floats, of shape (k, n); or only these columns, for tied embeddings."""
        on = resolve(device)
        columns = put_indices(on, "columns", columns)
        return _core.dequantize(on, self, columns, out, element_type("dtype", dtype))

    def to_gguf(self, *, out: Output = None, device: Device | None = None) -> Result:
        """The bytes that `from_gguf` was given, with a row for each column."""
        if self._bits not in _GGUF_NAMES:
            raise TypeError("to_gguf: these weights did not come from from_gguf")
        return _core.to_gguf(resolve(device), self, self._bits, out)

    def __repr__(self) -> str:
        return (
            f"<lanewise.QuantizedWeights of shape {self.shape}, "
            f"bits={self.bits!r}, group={self.group}>"
        )


class PackedFilter(_Stored):
    """From `pack_filter` or `load`. It never changes, and any thread may use it."""

    @property
    def algorithm(self) -> str | None:
        """For floats, the one that `pack_filter` was given. None for codes."""
        return list(ALGORITHMS)[self._algorithm] if self._kind == _FLOAT_FILTER else None

    @property
    def weight_bits(self) -> Bits:
        """1, 2, 4, 8 or "ternary"; or 0 for floats."""
        return BIT_NAMES.get(self._bits, self._bits)

    @property
    def activation_bits(self) -> int:
        """The width of the codes that `conv2d` takes with it, or 0 for floats."""
        return self._activation_bits

    def __repr__(self) -> str:
        if self.algorithm is not None:
            return f"<lanewise.PackedFilter of shape {self.shape}, algorithm={self.algorithm!r}>"
        return (
            f"<lanewise.PackedFilter of shape {self.shape}, "
            f"weight_bits={self.weight_bits!r}, activation_bits={self.activation_bits}>"
        )


class Codes(_Stored):
    """Vectors from `rabitq.encode` or `load`. They never change, and any thread may use them."""

    @property
    def bits(self) -> int:
        """For each dimension."""
        return self._bits

    def __repr__(self) -> str:
        return f"<lanewise.rabitq.Codes of shape {self.shape}, bits={self.bits}>"


def _open(device: Device, memory: npt.NDArray[np.uint8], verify: bool) -> _Stored:
    if device.name != "cpu":
        memory = device.put(memory)
    kind = _core.Packed(device, memory, verify)._kind
    classes = {1: PackedWeights, 2: QuantizedWeights, 5: Codes}
    return classes.get(kind, PackedFilter)(device, memory, False)


def _from_bytes(data: bytes, device: Device | None = None) -> _Stored:
    memory = aligned_bytes(len(data))
    memory[:] = np.frombuffer(data, np.uint8)
    return _open(resolve(device), memory, True)


def pack(b: Input, *, device: Device | None = None) -> PackedWeights:
    """Rearranges `b`, of shape (k, n), so that `gemm` need not on each call."""
    on = resolve(device)
    return PackedWeights(on, _core.pack(on, b), False)


def quantize(
    b: Input,
    bits: Bits = 4,
    group: int = 32,
    *,
    scale_dtype: npt.DTypeLike = "bfloat16",
    device: Device | None = None,
) -> QuantizedWeights:
    """Rounds `b`, of shape (k, n), to 2, 4 or 8 bits, "ternary" or "nf4", for `gemm`.

    Each `group` weights along k share a scale; it is a power of two from 16, or else -1 or k for
    one scale for each column. Scales are bfloat16 or float32, which matters only for weights that
    lie on a grid and should come back exactly.
    """
    on = resolve(device)
    options = (
        width("bits", bits),
        integer("group", group),
        choice("scale_dtype", str(element_type("scale_dtype", scale_dtype)), _SCALE_DTYPES),
    )
    return QuantizedWeights(on, _core.quantize(on, b, *options), False)


def pack_quantized(
    codes: Input,
    scales: Input,
    zero_points: Input | None = None,
    *,
    k: int | None = None,
    bits: Bits = 4,
    group: int = 32,
    device: Device | None = None,
) -> QuantizedWeights:
    """Takes weights as ONNX Runtime's MatMulNBits stores them, whose block_size is `group`.

    `codes` is uint8 of shape (n, groups, group * bits // 8), and `scales` is (n, groups) or flat.
    `zero_points` is uint8 packed like the codes, or floats like the scales; None is
    2 ** (bits - 1). Give `k` unless it fills the last group. A `group` of -1 is a whole column.
    """
    on = resolve(device)
    if k is not None and integer("k", k, 64) < 0:
        raise ValueError(f"pack_quantized: k is {k} but must not be negative")
    options = -1 if k is None else int(k), width("bits", bits), integer("group", group)
    return QuantizedWeights(
        on, _core.pack_quantized(on, codes, scales, zero_points, *options), False
    )


def from_gguf(
    data: Input, format: str | enum.Enum, *, device: Device | None = None
) -> QuantizedWeights:
    """Takes a tensor of a GGUF file, as uint8 of shape (n, bytes of a row). Its shape is (k, n).

    `format` is the `gguf` package's type or its name: Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2_K to Q6_K,
    IQ4_NL, IQ4_XS, MXFP4 or TQ2_0. The weights keep their size and their exact values. A NumPy
    array of (experts, n, bytes) gives (k, experts * n), for `gemm_experts`.
    """
    on = resolve(device)
    bits = choice("format", format.name if isinstance(format, enum.Enum) else format, _GGUF_BITS)
    if isinstance(data, np.ndarray) and data.ndim == 3:
        data = data.reshape(data.shape[0] * data.shape[1], data.shape[2])
    return QuantizedWeights(on, _core.from_gguf(on, data, bits), False)


def load(
    path: str | os.PathLike[str],
    *,
    mmap: bool = False,
    verify: bool = True,
    device: Device | None = None,
) -> Any:
    """Opens a saved file as the weights, filter or RaBitQ codes that it was.

    One that is truncated, altered or too new raises ValueError. With `mmap`, processes share the
    file's pages; it must then not be changed in place, though `save` may replace it. Without
    `verify`, only the header is checked.
    """
    with Path(os.fsdecode(path)).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if flag("mmap", mmap) and size > 0:
            memory = np.asarray(np.memmap(file, np.uint8, "r"))
        else:
            memory = aligned_bytes(size)
            memory = memory[: file.readinto(memory.data)]
    try:
        return _open(resolve(device), memory, flag("verify", verify))
    except ValueError as error:
        raise ValueError(
            f"{os.fsdecode(path)}: {str(error).removeprefix('open_packed: ')}"
        ) from None
