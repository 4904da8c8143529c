"""PyTorch's operators on lanewise. Each takes and gives NumPy arrays, under ATen's arguments.

One raises NotImplementedError for a form that it lacks. Stored streams depend on their bits.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

import lanewise as lw

Array = npt.NDArray[Any]
Operator = Callable[..., Any]


def _require(condition: bool) -> None:
    if not condition:
        raise NotImplementedError


def _add(a: Array, b: Array, alpha: float = 1, *, out: Array | None) -> Any:
    return lw.add(a, b if alpha == 1 else lw.multiply(b, np.asarray(alpha, a.dtype)), out=out)


def _subtract(a: Array, b: Array, alpha: float = 1, *, out: Array | None) -> Any:
    return lw.subtract(a, b if alpha == 1 else lw.multiply(b, np.asarray(alpha, a.dtype)), out=out)


def _divide(a: Array, b: Array, *, rounding_mode: str | None = None, out: Array | None) -> Any:
    _require(rounding_mode is None)
    return lw.divide(a, b, out=out)


def _power(a: Array, b: Array, *, out: Array | None) -> Any:
    return lw.multiply(a, a, out=out) if b.ndim == 0 and b == 2 else lw.pow(a, b, out=out)


def _clamp(x: Array, min: Any = None, max: Any = None, *, out: Array | None) -> Any:
    x = x if min is None else lw.maximum(x, np.asarray(min, x.dtype), out=out)
    return x if max is None else lw.minimum(x, np.asarray(max, x.dtype), out=out)


def _round(x: Array, *, decimals: int = 0, out: Array | None) -> Any:
    _require(decimals == 0)
    return lw.round(x, out=out)


def _softplus(x: Array, beta: float = 1, threshold: float = 20, *, out: Array | None) -> Any:
    _require(beta == 1 and threshold >= 20)
    return lw.softplus(x, out=out)


def _gelu(x: Array, *, approximate: str = "none", out: Array | None) -> Any:
    return (lw.gelu if approximate == "none" else lw.gelu_tanh)(x, out=out)


# Both of their first two arguments become arrays.
BINARY: dict[str, Operator] = {
    "add": _add,
    "sub": _subtract,
    "rsub": lambda a, b, alpha=1, *, out: _subtract(b, a, alpha, out=out),
    "mul": lw.multiply,
    "div": _divide,
    "pow": _power,
    "maximum": lw.maximum,
    "minimum": lw.minimum,
    "_prelu_kernel": lw.leaky_relu,
}

_SAME_NAME = "relu floor ceil sqrt exp exp2 expm1 log log2 log1p sin cos tanh erf erfc sigmoid silu"

# These and those take `out`, for their in-place forms.
ELEMENTWISE: dict[str, Operator] = BINARY | {
    **{name: getattr(lw, name) for name in _SAME_NAME.split()},
    "reciprocal": lambda x, *, out: lw.divide(1, x, out=out),
    "rsqrt": lambda x, *, out: lw.divide(1, lw.sqrt(x), out=out),
    "leaky_relu": lambda x, negative_slope=0.01, *, out: lw.leaky_relu(x, negative_slope, out=out),
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, max, *, out: _clamp(x, None, max, out=out),
    "hardtanh": lambda x, min_val=-1, max_val=1, *, out: _clamp(x, min_val, max_val, out=out),
    "round": _round,
    "softplus": _softplus,
    "gelu": _gelu,
}


def channels_last(x: Array) -> Array:
    return x.transpose(0, 2, 3, 1)


def channels_first(x: Array) -> Array:
    return x.transpose(0, 3, 1, 2)


def _pair(values: Sequence[int]) -> tuple[int, int]:
    return values[0], values[-1]


def convolution(
    x: Array,
    weight: Array,
    bias: Array | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
    *,
    pack: Callable[[Array, bool], lw.PackedFilter],
) -> Any:
    """`pack` takes a filter, and whether Winograd's algorithm could serve it."""
    if x.ndim == 3:
        rows = [1, *stride], [0, *padding], [1, *dilation], transposed, [0, *output_padding]
        return convolution(x[:, :, None], weight[:, :, None], bias, *rows, groups, pack=pack)[
            :, :, 0
        ]
    _require(x.ndim == 4)
    options: dict[str, Any] = {"stride": _pair(stride), "padding": _pair(padding), "bias": bias}
    options |= {"dilation": _pair(dilation), "groups": groups}
    if transposed:
        grouped = weight.reshape(groups, -1, *weight.shape[1:]).transpose(0, 2, 3, 4, 1)
        f = pack(grouped.reshape(-1, *grouped.shape[2:]), False)
        more = _pair(output_padding)
        return channels_first(
            lw.conv_transpose2d(channels_last(x), f, output_padding=more, **options)
        )
    has_tiles = weight.shape[2:] == (3, 3) and {*stride, *dilation, groups} == {1}
    return channels_first(
        lw.conv2d(channels_last(x), pack(channels_last(weight), has_tiles), **options)
    )


def _reduction(function: Operator) -> Operator:
    def reduce(x: Array, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
        _require(dtype is None)
        return function(x, dim or None, keepdim)

    return reduce


def _addmm(bias: Array, a: Array, b: Array, *, beta: float = 1, alpha: float = 1) -> Any:
    _require(beta == 1)
    return lw.gemm(a, b, alpha, bias=bias)


def _layer_norm(x: Array, shape: list[int], weight: Any, bias: Any, eps: float) -> Any:
    return lw.layer_norm(x, weight, bias, eps=eps, axis=-len(shape), return_stats=True)


def _avg_pool2d(
    x: Array,
    kernel_size: list[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    _require(x.ndim == 4 and divisor_override is None)
    window = _pair(kernel_size), _pair(stride or kernel_size), _pair(padding)
    return channels_first(
        lw.avg_pool2d(
            channels_last(x), *window, ceil_mode=ceil_mode, count_include_pad=count_include_pad
        )
    )


def _bilinear(x: Array, size: list[int], align_corners: bool, *scales: float | None) -> Any:
    # PyTorch places pixels by a scale that it is given, even if the size was rounded.
    _require(
        all(s is None or s * n == m for s, n, m in zip(scales, x.shape[2:], size, strict=False))
    )
    coordinates: Any = "align_corners" if align_corners else "half_pixel"
    return channels_first(lw.resize2d(channels_last(x), size, "linear", coordinates=coordinates))


OTHERS: dict[str, Operator] = {
    "convolution": convolution,
    "mm": lw.gemm,
    "bmm": lw.gemm,
    "addmm": _addmm,
    "sum": _reduction(lw.sum),
    "mean": _reduction(lw.mean),
    "_softmax": lambda x, dim, half_to_float: lw.softmax(x, dim),
    "_log_softmax": lambda x, dim, half_to_float: lw.log_softmax(x, dim),
    "native_layer_norm": _layer_norm,
    "avg_pool2d": _avg_pool2d,
    "upsample_bilinear2d": _bilinear,
}

# These move, choose, compare or convert elements, so PyTorch gives the same bits everywhere.
EXACT = frozenset(
    """
    clone copy _to_copy _unsafe_view lift_fresh_copy _local_scalar_dense cat stack repeat flip roll
    constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d
    pixel_shuffle pixel_unshuffle upsample_nearest2d max_pool2d_with_indices
    index index_select gather embedding masked_select masked_fill where tril triu nonzero
    fill zero empty zeros ones full scalar_tensor empty_strided empty_like zeros_like ones_like
    full_like new_empty new_empty_strided new_zeros new_ones new_full
    abs neg sign max min amax amin argmax argmin eq ne lt le gt ge isnan isinf any all equal
    """.split()  # noqa: SIM905
)
