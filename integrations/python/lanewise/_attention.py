"""Fused attention, and rotary embedding."""

import math

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, put_indices, resolve
from ._options import flag, integer, positive, real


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
    pages: Input | None = None,
    page_size: int = 1,
    sinks: Input | None = None,
    soft_cap: float | None = None,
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

    With `pages`, of shape (batch, count), `k` and `v` are a cache of slots, and key j is in slot
    pages[j // page_size] * page_size + j % page_size. Masks, ranges and bits all follow j. `k` and
    `v` may be uint8 rows from `quantize_q8_0`. `sinks` holds each head's logit for one more key,
    whose value is zero. With `soft_cap`, each logit s becomes cap * tanh(s / cap) before any mask.
    """
    on = resolve(device)
    factor = math.nan if scale is None else real("scale", scale)
    if scale is not None and math.isnan(factor):
        raise ValueError("attention: scale is NaN")
    ranges = (
        put_indices(on, "key_ranges", key_ranges),
        put_indices(on, "query_ranges", query_ranges),
    )
    offset = None if causal_offset is None else integer("causal_offset", causal_offset, 64)
    causality = flag("causal", causal), offset, positive("window", window, 64)
    propagates = flag("propagate_nan", propagate_nan)
    paging = put_indices(on, "pages", pages), integer("page_size", page_size, 64)
    cap = 0.0 if soft_cap is None else real("soft_cap", soft_cap)
    options = factor, mask, *causality, *ranges, propagates, *paging, sinks, cap
    return _core.attention(on, q, k, v, out, *options)


def rope(
    x: Input,
    positions: Input,
    base: float = 10000.0,
    interleaved: bool = False,
    *,
    rotated: int | None = None,
    factors: Input | None = None,
    scale: float = 1.0,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """Rotary position embedding of `x`, which is (..., length, width). `out` may be `x`.

    `positions` are integers that broadcast to `x.shape[:-1]`. With d as `rotated`, or else the
    width, pair i turns by position * base ** (-2 * i / d) / factors[i] radians, and is multiplied
    by `scale`. It is elements i and i + d / 2; or if `interleaved`, 2 * i and 2 * i + 1. Angles are
    found in float64, so they are still exact at position 10 ** 6.
    """
    on = resolve(device)
    layout = flag("interleaved", interleaved), positive("rotated", rotated, 64)
    options = real("base", base, True), *layout, factors, real("scale", scale)
    return _core.rope(on, x, put_indices(on, "positions", positions), out, *options)
