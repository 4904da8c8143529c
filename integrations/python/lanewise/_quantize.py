"""Linear quantisation."""

import numpy.typing as npt

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import Levels, element_type, integer, level_list


def _options(
    dtype: npt.DTypeLike | None, axis: int | None, bits: int, levels: Levels
) -> tuple[object, ...]:
    numbers = None if axis is None else integer("axis", axis), integer("bits", bits)
    return element_type("dtype", dtype), *numbers, level_list("levels", levels, bits)


def quantize_linear(
    x: Input,
    scale: Input,
    zero_point: Input | None = None,
    axis: int | None = None,
    *,
    bits: int = 8,
    levels: Levels = None,
    dtype: npt.DTypeLike | None = None,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """saturate(round_half_even(x / scale) + zero_point), where NaN counts as zero.

    `scale` and `zero_point` broadcast to `x`, except that a vector lies along `axis`. That is the
    last by default, but must be given if the vector would also fit ONNX's default, axis 1.

    The result is uint8, unless `zero_point`, `dtype` or `out` is int8. It saturates to an integer
    of 1, 2, 4 or 8 `bits`. With `levels`, one integer for each code of 1 or 2 bits, it is the code
    of the level that is nearest to x / scale + zero_point.
    """
    options = _options(dtype, axis, bits, levels)
    return _core.quantize_linear(resolve(device), x, scale, zero_point, out, *options)


def dequantize_linear(
    x: Input,
    scale: Input,
    zero_point: Input | None = None,
    axis: int | None = None,
    *,
    bits: int = 8,
    levels: Levels = None,
    dtype: npt.DTypeLike | None = None,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """(x - zero_point) * scale, for uint8, int8 or int32 `x`.

    The arguments are as in `quantize_linear`. By default the result has the type of `scale`.
    """
    options = _options(dtype, axis, bits, levels)
    return _core.dequantize_linear(resolve(device), x, scale, zero_point, out, *options)


def quantize_q8_0(x: Input, *, out: Output = None, device: Device | None = None) -> Result:
    """Rounds rows to GGUF's Q8_0, for `attention` or `from_gguf`: 34 bytes for each 32 elements."""
    return _core.quantize_q8_0(resolve(device), x, out)
