"""Matrix products."""

from typing import Literal

import numpy.typing as npt

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, put_indices, resolve
from ._options import ACTIVATIONS, activation_of, choice, element_type, flag, positive, real
from ._packed import PackedWeights, QuantizedWeights

Activation = Literal["relu", "gelu", "gelu_tanh", "silu"] | tuple[float, float] | None

_PRECISIONS = {"exact": 0, "fast": 1}


def gemm(
    a: Input,
    b: Input | PackedWeights,
    alpha: float = 1.0,
    beta: float = 0.0,
    bias: Input | None = None,
    activation: Activation = None,
    *,
    residual: Input | None = None,
    precision: Literal["exact", "fast"] = "exact",
    float_activations: bool = False,
    int8_activations: bool = False,
    a_zero_point: Input | None = None,
    b_zero_point: Input | None = None,
    scale: Input | None = None,
    out_zero_point: Input | None = None,
    dtype: npt.DTypeLike | None = None,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """activation(alpha * (a @ b) + beta * out + bias) + residual.

    Vectors and batches work as in `a @ b`, and the other arrays broadcast to the result. `out` is
    read only if `beta` is not zero, and may be `residual` or a float product's `scale`, but no
    other input. An activation of (low, high) is a clamp. `scale` multiplies a @ b first, so a gated
    layer is `gemm(a, up, scale=gemm(a, gate, activation="silu"))`.

    Floats are all float64, or any mix of float32, float16 and bfloat16, which is summed in float32.
    The result has the type of `a` and `b`, or float32 if they differ, unless `dtype` or `out` says
    otherwise. `precision="fast"` lets bfloat16 use dot instructions, whose bits differ by device.

    With quantised weights, `a` is rounded to int8 in blocks of at most 32, each with its own scale.
    Outliers, which would erase the rest of their block, stay in float32. `int8_activations` rounds
    them too. `float_activations` rounds nothing, and gives the bits of `gemm(a, b.dequantize())`.

    uint8 and int8 give (a - a_zero_point) @ (b - b_zero_point) in int32, exact modulo 2**32. A zero
    point may vary by row of `a` or column of `b`, and a `bias` of int32 or Python integers joins
    that sum. With `scale` the whole sum is multiplied by it, giving float32. With `out_zero_point`
    or an 8-bit `dtype`, that is rounded half to even, offset and saturated.
    """
    try:
        numbers = (
            real("alpha", alpha),
            real("beta", beta),
            *activation_of(activation, ACTIVATIONS, False),
        )
    except ValueError:  # Only a float64 product can take what is beyond float32.
        if not any(str(getattr(x, "dtype", "")).endswith("float64") for x in (a, b)):
            raise
        numbers = (
            real("alpha", alpha, True),
            real("beta", beta, True),
            *activation_of(activation, ACTIVATIONS, True),
        )
    if beta != 0 and out is None:
        raise ValueError("gemm: beta scales out, so it needs one")
    options = (
        *numbers,
        choice("precision", precision, _PRECISIONS),
        flag("float_activations", float_activations),
        flag("int8_activations", int8_activations),
    )
    arrays = bias, residual, scale, a_zero_point, b_zero_point, out_zero_point
    return _core.gemm(resolve(device), a, b, out, element_type("dtype", dtype), *options, *arrays)


def gemm_experts(
    a: Input,
    b: Input | QuantizedWeights,
    ids: Input,
    *,
    experts: int | None = None,
    dtype: npt.DTypeLike | None = None,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """out[t, p] = a[t, p] @ b[ids[t, p]], with the bits of `gemm`. An id of -1 gives zeros.

    `ids` is (tokens, picks). `a` is (tokens, picks, k), or (tokens, k) if the picks share a row.
    `b` is (experts, k, n); or quantised weights of (k, experts * n), which need `experts`, and
    whose n is a multiple of 16.
    """
    on = resolve(device)
    options = positive("experts", experts, 64), out, element_type("dtype", dtype)
    return _core.gemm_experts(on, a, b, put_indices(on, "ids", ids), *options)
