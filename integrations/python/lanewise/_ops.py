"""Ops over rows and matrices."""

import math
import numbers
from typing import SupportsFloat

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, integer, resolve

# The magnitudes that float32 rounds to neither zero nor infinity.
_TINY = 2.0**-150
_HUGE = 2.0**128 - 2.0**103


def _real(name: str, value: SupportsFloat) -> float:
    if type(value) is float and (_TINY < value < _HUGE or value == 0):
        return value
    is_complex = isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real)
    if is_complex or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a real number, not {type(value).__name__}")
    try:
        result = float(value)
    except (OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is not one float: {error}") from error
    if 0 < abs(result) <= _TINY or _HUGE <= abs(result) < math.inf:
        raise ValueError(f"{name} is {result}, which is beyond the range of float32")
    return result


def softmax(
    x: Input,
    axis: int = -1,
    scale: float = 1.0,
    *,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """Softmax of `x * scale` along `axis`, with a relative error below 1e-5.

    `x` is float32, and `out` may be `x`. A row that holds NaN or +inf, or only -inf, becomes NaN.
    """
    return _core.softmax(resolve(device), x, out, integer("axis", axis), _real("scale", scale))


def layer_norm(
    x: Input,
    weight: Input | None = None,
    bias: Input | None = None,
    eps: float = 1e-5,
    axis: int = -1,
    *,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """(x - mean) / sqrt(variance + eps) * weight + bias, over `axis` and all later axes.

    Arrays are float32, and `out` may be `x`. `weight` and `bias` broadcast to those axes.
    """
    options = _real("eps", eps), integer("axis", axis)
    return _core.layer_norm(resolve(device), x, out, weight, bias, *options)


class PackedWeights(_core.Packed):
    """A matrix from `pack`. It never changes, and any device or thread may use it."""

    def __repr__(self) -> str:
        return f"<lanewise.PackedWeights of shape {self.shape}>"


def pack(b: Input, *, device: Device | None = None) -> PackedWeights:
    """Rearranges float32 `b`, of shape (k, n), so that `gemm` need not on each call."""
    return PackedWeights(resolve(device), b)


def gemm(
    a: Input,
    b: Input | PackedWeights,
    alpha: float = 1.0,
    beta: float = 0.0,
    bias: Input | None = None,
    *,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """alpha * (a @ b) + beta * out + bias, in float32.

    Vectors and batches work as in `a @ b`, and `bias` broadcasts to the result. `out` is read only
    if `beta` is not zero, and must not overlap an input.
    """
    alpha, beta = _real("alpha", alpha), _real("beta", beta)
    if beta != 0 and out is None:
        raise ValueError("gemm: beta scales out, so it needs one")
    return _core.gemm(resolve(device), a, b, out, alpha, beta, bias)
