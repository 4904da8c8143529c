"""Convolution, of floats and of low-bit codes."""

from typing import Literal

import numpy as np
import numpy.typing as npt

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import (
    ACTIVATIONS,
    Bits,
    Levels,
    Sides,
    activation_of,
    choice,
    element_type,
    integer,
    level_list,
    real,
    sides,
    width,
)
from ._packed import ALGORITHMS, PackedFilter, PackedWeights

Activation = Literal["relu", "leaky_relu", "gelu", "gelu_tanh", "silu"] | tuple[float, float] | None


def quantize_filter(
    weights: Input,
    weight_bits: Bits = 2,
    *,
    weight_levels: Levels = None,
    device: Device | None = None,
) -> tuple[npt.NDArray[np.int8], npt.NDArray[np.float32]]:
    """Codes for `pack_filter` and each output's scale, from floats of shape (out, kh, kw, in)."""
    options = width("weight_bits", weight_bits), level_list("weight_levels", weight_levels, 2)
    codes, scales = _core.quantize_filter(resolve(device), weights, *options)
    return codes, scales


def pack_filter(
    codes: Input,
    weight_bits: Bits = 2,
    activation_bits: int = 2,
    *,
    zero_point: Input | None = None,
    weight_levels: Levels = None,
    activation_levels: Levels = None,
    algorithm: Literal["direct", "winograd", "winograd_2x2"] = "direct",
    device: Device | None = None,
) -> PackedFilter:
    """Packs floats or int8 codes, of shape (out, kh, kw, in / groups), for `conv2d`.

    Floats take only `algorithm`. "direct" gives a plain filter's bits. "winograd" is for 3x3
    filters with a stride, a dilation and groups of 1. It is about twice as fast, with five times
    the memory and 3 to 6 times the error, and a pixel's bits depend on its place in a 4x4 tile.
    "winograd_2x2" gains less, with under three times the memory and about the same error.

    Codes are -1 or 1 for 1 bit, -1 to 1 for "ternary", -2 to 1 for 2 bits and -8 to 7 for 4. For 8
    they are any int8 or uint8. `zero_point`, one or one for each output, is subtracted from them.

    Levels are the integers that the codes stand for, from the lowest code up: four in the range of
    int8 for 2-bit weights; and two or four, in that of int8 or uint8, for 1- or 2-bit activations.
    """
    on = resolve(device)
    widths = width("weight_bits", weight_bits), integer("activation_bits", activation_bits)
    levels = (
        level_list("weight_levels", weight_levels, 2),
        level_list("activation_levels", activation_levels, widths[1]),
    )
    options = *widths, *levels, zero_point, choice("algorithm", algorithm, ALGORITHMS)
    return PackedFilter(on, _core.pack_filter(on, codes, *options), False)


def _geometry(stride: Sides, dilation: Sides, padding: Sides, groups: int) -> list[int]:
    return [
        *sides("stride", stride, 2),
        *sides("dilation", dilation, 2),
        *sides("padding", padding, 4),
        integer("groups", groups),
    ]


def _activation(activation: Activation, slope: float) -> tuple[int, tuple[float, float, float]]:
    code, low, high = activation_of(activation, ACTIVATIONS | {"leaky_relu": 6})
    return code, (low, high, real("slope", slope))


def _check_filter(op: str, f: object) -> None:
    if isinstance(f, PackedWeights):
        raise TypeError(f"{op}: a packed filter must come from pack_filter")


def conv_transpose2d(
    x: Input,
    w: Input | PackedFilter,
    stride: Sides = 1,
    padding: Sides = 0,
    output_padding: Sides = 0,
    dilation: Sides = 1,
    *,
    groups: int = 1,
    scale: Input | None = None,
    bias: Input | None = None,
    residual: Input | None = None,
    residual_scale: Input | None = None,
    activation: Activation = None,
    slope: float = 0.01,
    dtype: npt.DTypeLike | None = None,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """The transposed convolution of floats, with the arguments of `conv2d`.

    `w` too is (out, kh, kw, in / groups): with one group, PyTorch's `weight.permute(1, 2, 3, 0)`.
    `padding` crops the result, and `output_padding` adds rows at the bottom and columns at the
    right.
    """
    _check_filter("conv_transpose2d", w)
    numbers = _geometry(stride, dilation, padding, groups) + sides(
        "output_padding", output_padding, 2
    )
    arrays = scale, bias, residual, residual_scale, out, element_type("dtype", dtype)
    return _core.convolve_floats(
        resolve(device), x, w, True, numbers, *_activation(activation, slope), *arrays
    )


def conv2d(
    x: Input,
    f: Input | PackedFilter,
    stride: Sides = 1,
    padding: Sides = 0,
    dilation: Sides = 1,
    zero_point: int = 0,
    *,
    groups: int = 1,
    scale: Input | None = None,
    bias: Input | None = None,
    residual: Input | None = None,
    residual_scale: Input | None = None,
    residual_zero_point: int = 0,
    activation: Activation = None,
    slope: float = 0.01,
    returns: Literal["values", "codes", "both"] = "values",
    code_bits: int | None = None,
    code_scale: float = 1.0,
    code_zero_point: int = 0,
    code_levels: Levels = None,
    code_dtype: npt.DTypeLike | None = None,
    dtype: npt.DTypeLike | None = None,
    out: Output = None,
    codes_out: Output = None,
    device: Device | None = None,
) -> Result:
    """Convolves floats or codes of shape (batch, height, width, channels).

    `padding` is one number, (rows, columns) or (top, left, bottom, right). A signal has a height of
    1. The epilogue is:

        activation(sums * scale + bias + (residual - residual_zero_point) * residual_scale)

    `scale`, `bias` and `residual_scale` hold one value or one for each output channel. `residual`
    may be an output.

    Floats are any mix of float32, float16 and bfloat16, and the result has the type of `x` by
    default. The filter is packed, or plain as (out, kh, kw, in / groups). A pixel has the bits of
    `gemm` on its window. An activation of (low, high) is a clamp, and "leaky_relu" takes `slope`.

    Codes are uint8, or for 8 bits int8 too, less `zero_point`, which is also what padding counts
    as. The filter is packed. The sums are exact, and are returned as int32 unless the epilogue is
    asked for, which gives float32 by default. A `bias` of int32 or Python integers joins the sums.
    `residual` is floats, codes or sums, and the only activation is "relu".

    `returns="codes"` gives the next layer's input instead: what `quantize_linear` would make of the
    values with the `code_` arguments, whose width is by default that of `x`. They go to `codes_out`
    if that is given. "both" gives the pair (values, codes).
    """
    _check_filter("conv2d", f)
    wanted = choice("returns", returns, {"values": 1, "codes": 2, "both": 3})
    values, codes = bool(wanted & 1), bool(wanted & 2)
    if not codes and (
        any(given is not None for given in (code_bits, code_levels, code_dtype, codes_out))
        or (code_scale, code_zero_point) != (1, 0)
    ):
        raise ValueError("conv2d: the arguments for codes need returns='codes' or 'both'")
    if not values and (out is not None or dtype is not None):
        raise ValueError(
            "conv2d: out and dtype are for values; codes have codes_out and code_dtype"
        )
    geometry, ending = _geometry(stride, dilation, padding, groups), _activation(activation, slope)
    zero_points = [
        integer("zero_point", zero_point),
        integer("residual_zero_point", residual_zero_point),
        integer("code_zero_point", code_zero_point),
    ]
    arrays = scale, bias, residual, residual_scale, out, element_type("dtype", dtype)
    if not isinstance(f, PackedFilter) or f.algorithm is not None:
        if codes or any(zero_points):
            raise ValueError(
                "conv2d: codes and zero points need a filter of codes from pack_filter"
            )
        return _core.convolve_floats(
            resolve(device), x, f, False, [*geometry, 0, 0], *ending, *arrays
        )
    if slope != 0.01:
        raise ValueError("conv2d: slope is set, but the filter holds codes")
    usual_bits = f.activation_bits if codes else 8
    bits = usual_bits if code_bits is None else integer("code_bits", code_bits)
    coding = bits, real("code_scale", code_scale), level_list("code_levels", code_levels, bits)
    outputs = codes_out, element_type("code_dtype", code_dtype), values, codes
    return _core.conv2d(
        resolve(device), x, f, geometry + zero_points, ending[0], *coding, *arrays, *outputs
    )
