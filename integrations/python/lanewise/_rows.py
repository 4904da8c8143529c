"""Softmax and the norms, on float32, float16 and bfloat16. They compute in float32."""

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import flag, integer, real

_LAST = -1
_ONE = 1.0


def _logits(
    axis: int, scale: float, mask: Input | None, causal: bool, offset: int | None
) -> tuple[object, ...]:
    if axis is _LAST and scale is _ONE and causal is False and offset is None:
        return axis, scale, mask, causal, offset  # The defaults need no checks.
    if offset is not None:
        offset = integer("causal_offset", offset, 64)
    return integer("axis", axis), real("scale", scale), mask, flag("causal", causal), offset


def softmax(
    x: Input,
    axis: int = _LAST,
    scale: float = _ONE,
    mask: Input | None = None,
    causal: bool = False,
    *,
    causal_offset: int | None = None,
    zero_masked_rows: bool = False,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """Softmax of `x * scale + mask` along `axis`, with a relative error below 1e-5.

    `mask` broadcasts to `x`. A bool one keeps the elements where it is true. With `causal`, the
    last two axes are queries and keys, and query i sees keys up to i + `causal_offset`. That is
    keys - queries by default, as a KV cache needs; 0 gives PyTorch's `is_causal`.

    A row that holds NaN or +inf becomes NaN. So does a wholly masked one, unless
    `zero_masked_rows`. `out` may be `x`.
    """
    options = _logits(axis, scale, mask, causal, causal_offset)
    zeros = zero_masked_rows is not False and flag("zero_masked_rows", zero_masked_rows)
    return _core.softmax(resolve(device), x, out, *options, zeros, False)


def log_softmax(
    x: Input,
    axis: int = _LAST,
    scale: float = _ONE,
    mask: Input | None = None,
    causal: bool = False,
    *,
    causal_offset: int | None = None,
    zero_masked_rows: bool = False,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """The logarithm of `softmax`, without underflow.

    With `zero_masked_rows`, a wholly masked row becomes -inf, the logarithm of zeros.
    """
    options = _logits(axis, scale, mask, causal, causal_offset)
    zeros = zero_masked_rows is not False and flag("zero_masked_rows", zero_masked_rows)
    return _core.log_softmax(resolve(device), x, out, *options, zeros, False)


def logsumexp(
    x: Input,
    axis: int = _LAST,
    scale: float = _ONE,
    mask: Input | None = None,
    causal: bool = False,
    *,
    causal_offset: int | None = None,
    keepdims: bool = False,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """log(sum(exp(x * scale + mask))) along `axis`, without overflow.

    Masks work as in `softmax`. An empty or wholly masked row gives -inf.
    """
    options = _logits(axis, scale, mask, causal, causal_offset)
    keep = flag("keepdims", keepdims)
    return _core.logsumexp(resolve(device), x, out, *options, False, keep)


def layer_norm(
    x: Input,
    weight: Input | None = None,
    bias: Input | None = None,
    eps: float = 1e-5,
    axis: int = _LAST,
    *,
    return_stats: bool = False,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """(x - mean) / sqrt(variance + eps) * weight + bias, over `axis` and all later axes.

    `weight` and `bias` broadcast to `x`, and `out` may be `x`. With `return_stats` the result is
    (y, mean, 1 / sqrt(variance + eps)); those two are float32, with the rows' axes reduced to 1.
    """
    options = real("eps", eps), integer("axis", axis), flag("return_stats", return_stats)
    return _core.layer_norm(resolve(device), x, out, weight, bias, *options)


def rms_norm(
    x: Input,
    weight: Input | None = None,
    eps: float = 1e-6,
    axis: int = _LAST,
    *,
    bias: Input | None = None,
    return_stats: bool = False,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """x / sqrt(mean(x**2) + eps) * weight + bias, over `axis` and all later axes.

    The arguments are as in `layer_norm`. With `return_stats` the result is
    (y, 1 / sqrt(mean(x**2) + eps)).
    """
    options = real("eps", eps), integer("axis", axis), flag("return_stats", return_stats)
    return _core.rms_norm(resolve(device), x, out, weight, bias, *options)
