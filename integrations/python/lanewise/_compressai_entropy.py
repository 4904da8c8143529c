"""What a patched entropy model does in place of CompressAI's methods."""

import copy
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from compressai.entropy_models import EntropyBottleneck, GaussianConditional

import lanewise as lw

from . import rans
from ._compressai_coders import table_options
from ._compressai_tags import checked, current_tag, running
from ._torch_mode import array, refuse
from ._torch_ops import Array

_TABLES = "_quantized_cdf", "_cdf_length", "_offset"
# For each entropy model, what its portable buffers were made from, and those buffers.
_made: WeakKeyDictionary[Any, tuple[object, dict[str, Any]]] = WeakKeyDictionary()


def _steady_scales(table: Array) -> Array:
    """CompressAI spaces its scales with PyTorch's `exp`, so such a table is spaced again."""
    low, high = lw.log([float(f"{end:.4g}") for end in table[[0, -1]]])
    even = lw.exp(low + (high - low) / max(len(table) - 1, 1) * np.arange(len(table)))
    return np.asarray(even if np.allclose(table, even, 1e-5, 0) else table, np.float32)


def _update_on_lanewise(model: Any) -> dict[str, Any]:
    """Runs the model's own `update` on a twin. Its own buffers stay, for PyTorch's streams."""
    twin = object.__new__(model._lanewise_base)
    twin.__dict__.update(model.__dict__, _buffers=copy.copy(model._buffers))
    to_cdf = twin._pmf_to_cdf
    # Far out in a tail, rounding may leave a difference just below zero.
    twin._pmf_to_cdf = lambda pmf, *rest: to_cdf(pmf.clamp(min=0), *rest)
    if isinstance(model, EntropyBottleneck):
        twin.update(force=True)
    elif isinstance(model, GaussianConditional):
        twin.scale_table = torch.from_numpy(_steady_scales(array(twin.scale_table)))
        twin.update()
    else:
        refuse("the making of tables", model)
    return dict(twin._buffers)


def _portable_buffers(model: Any) -> dict[str, Any]:
    others = [x for name, x in model._buffers.items() if name not in _TABLES and x is not None]
    source = [array(x).tobytes() for x in (*model.parameters(), *others)]
    if model not in _made or _made[model][0] != source:
        _made[model] = source, _update_on_lanewise(model)
    return _made[model][1]


def get_buffer(self: Any, name: str) -> Any:
    """`__getattr__`, which gives the portable tables while the network runs on lanewise."""
    value = torch.nn.Module.__getattr__(self, name)
    if name in (*_TABLES, "scale_table") and running.get() and self._buffers["_offset"].numel():
        return _portable_buffers(self)[name]
    return value


def tables_of(model: Any) -> rans.Tables:
    model._check_cdf_size()
    cdfs, sizes, offsets = (array(getattr(model, name)) for name in _TABLES)
    return rans.Tables(cdfs, sizes.ravel(), offsets.ravel())


def to_symbols(values: Array) -> Array:
    rounded = lw.round(values)
    if rounded.size and not -(2**31) <= rounded.min() <= rounded.max() < 2**31:
        raise ValueError("compress: a latent is not finite, or is beyond the range of int32")
    return np.asarray(rounded, np.int32)


def find_indexes(scales: Array, table: Array, bound: Array) -> Array:
    """Each one's place in the table. The last is for NaN too, as in CompressAI."""
    return np.searchsorted(table[:-1], np.maximum(scales, bound)).astype(np.int32)


def build_indexes(self: Any, scales: Any) -> Any:
    bound = array(self.lower_bound_scale.bound)
    found = find_indexes(array(scales.float()), array(self.scale_table.float()), bound)
    return torch.from_numpy(found).to(scales.device)


def compress(self: Any, inputs: Any, indexes: Any, means: Any = None) -> list[bytes]:
    if inputs.ndim < 2 or inputs.shape != indexes.shape:
        raise ValueError(
            f"compress: inputs are {tuple(inputs.shape)} and indexes {tuple(indexes.shape)}, "
            "but they must be alike, with at least two axes"
        )
    to_symbols(array(inputs.float()))  # PyTorch's cast would hide a fault.
    symbols, tables = array(self.quantize(inputs, "symbols", means)), tables_of(self)
    return [
        rans.encode_indexed(own.ravel(), places.ravel(), tables, **table_options())
        for own, places in zip(symbols, array(indexes.int()), strict=True)
    ]


def decompress(
    self: Any, strings: list[bytes], indexes: Any, dtype: Any = torch.float, means: Any = None
) -> Any:
    if not isinstance(strings, tuple | list) or indexes.ndim < 2 or len(strings) != len(indexes):
        raise ValueError("decompress: strings must be a list, with one for each row of indexes")
    if means is not None and means.shape not in (
        indexes.shape,
        (*indexes.shape[:2], *[1] * (indexes.ndim - 2)),
    ):
        raise ValueError(
            f"decompress: means are {tuple(means.shape)}, but indexes {tuple(indexes.shape)}"
        )
    symbols, tables = np.empty(indexes.shape, np.int32), tables_of(self)
    for stream, own, places in zip(strings, symbols, array(indexes.int()), strict=True):
        rans.decode_indexed(checked(stream), places.ravel(), tables, out=own.ravel())
    return self.dequantize(torch.from_numpy(symbols).to(indexes.device), means, dtype)


def _mixture(self: Any, scales: Any, means: Any, weights: Any, channels: Any) -> list[Array]:
    """Means, scales and weights for the channels that are not all zero."""
    found = self.reshape_entropy_parameters(scales, means, weights, channels.tolist())
    scales, means, weights = (array(x.float()) for x in found)
    return [means, lw.clip(scales, 0.11, 256), weights]  # CompressAI's own bounds.


def compress_mixture(self: Any, y: Any, scales: Any, means: Any, weights: Any) -> Any:
    rounded = y.round()
    used = rounded.ne(0).sum((0, 2, 3)).ne(0).long()
    channels = used.nonzero().flatten()
    symbols = to_symbols(array(rounded[:, channels].float())).ravel()
    model = _mixture(self, scales, means, weights, channels)
    return (rans.encode(symbols, *model, tag=current_tag()), int(y.abs().max()) + 1, used), rounded


def decompress_mixture(
    self: Any, strings: bytes, abs_max: int, zero_bitmap: Any, scales: Any, means: Any, weights: Any
) -> Any:
    channels = zero_bitmap.nonzero().flatten()
    symbols = rans.decode(checked(strings), *_mixture(self, scales, means, weights, channels))
    batch, _, height, width = scales.shape
    y = scales.new_zeros(batch, len(zero_bitmap), height, width)
    y[:, channels] = y.new_tensor(symbols).reshape(batch, len(channels), height, width)
    return y
