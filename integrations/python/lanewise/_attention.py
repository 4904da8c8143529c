"""Fused attention."""

import math

from . import _core
from ._arrays import Input, Output, Result, indices, on_gpu
from ._device import Device, resolve
from ._options import flag, integer, positive, real


def _ranges(name: str, ranges: Input | None, device: Device) -> Input | None:
    return ranges if ranges is None or on_gpu(ranges) else device.put(indices(name, ranges))


def attention(
    q: Input,
    k: Input,
    v: Input,
    scale: float | None = None,
    mask: Input | None = None,
    causal: bool = False,
    *,
    causal_offset: int | None = None,
    window: int | None = None,
    key_ranges: Input | None = None,
    query_ranges: Input | None = None,
    propagate_nan: bool = False,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """softmax(scale * q @ k.T + mask) @ v, for arrays of shape (batch, heads, length, width).

    `scale` is 1 / sqrt(width) by default. `k` and `v` may have fewer heads, which divide those of
    `q`. `mask` broadcasts to (batch, heads, queries, keys); a bool one keeps where it is true.
    `key_ranges`, of shape (batch, 2), holds each sequence's first key and the one after its last.
    `query_ranges` does the same for queries; the others are padding, and give zeros.

    With `causal`, query i sees keys up to i + `causal_offset`, or only the last `window` of those.
    By default a sequence's last query sees its last key, as a KV cache needs; an offset of 0 gives
    PyTorch's `is_causal`. With as many queries as keys and a key range that ends early, it needs an
    offset or `query_ranges`. For a batch that is padded on the right, those are the `key_ranges`.

    A query that sees no key gives zeros. Nothing that is hidden reaches the result, and a query has
    the same bits in a prefill as when it is decoded alone. With `propagate_nan`, a value that is
    not finite gives NaN even where the mask or underflow makes its weight zero.
    """
    on = resolve(device)
    factor = math.nan if scale is None else real("scale", scale)
    if scale is not None and math.isnan(factor):
        raise ValueError("attention: scale is NaN")
    ranges = _ranges("key_ranges", key_ranges, on), _ranges("query_ranges", query_ranges, on)
    offset = None if causal_offset is None else integer("causal_offset", causal_offset, 64)
    causality = flag("causal", causal), offset, positive("window", window, 64)
    propagates = flag("propagate_nan", propagate_nan)
    return _core.attention(on, q, k, v, out, factor, mask, *causality, *ranges, propagates)
