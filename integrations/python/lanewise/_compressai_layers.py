"""CompressAI's layers and loops that are quicker, or safer, than their operators one by one."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode

import lanewise as lw

from ._compressai_coders import BufferedRansEncoder, RansDecoder
from ._compressai_entropy import find_indexes, tables_of, to_symbols
from ._torch_mode import array, refuse
from ._torch_ops import Array, channels_first, channels_last

_SLAB_BYTES = 1 << 18  # For each thread. GDN's three slabs then stay in L2.


def gdn(self: Any, x: Any) -> Any:
    """x over, or times, the root of beta + gamma x^2."""
    beta, gamma = array(self.beta_reparam(self.beta)), array(self.gamma_reparam(self.gamma))
    image, f = channels_last(array(x)), lw.pack_filter(gamma[:, None, None])
    pixels = image.reshape(1, 1, -1, image.shape[3])
    y = np.empty(pixels.shape, pixels.dtype)
    step = max(_SLAB_BYTES * lw.get_num_threads() // beta.nbytes, 64)
    for first in range(0, y.shape[2], step):
        part, norm = pixels[:, :, first : first + step], y[:, :, first : first + step]
        lw.sqrt(lw.conv2d(lw.multiply(part, part), f, bias=beta, out=norm), out=norm)
        (lw.multiply if self.inverse else lw.divide)(part, norm, out=norm)
    return torch.from_numpy(channels_first(y.reshape(image.shape)))


def masked_convolution(self: Any, x: Any) -> Any:
    """CompressAI's writes the masked weights back into the model."""
    return self._conv_forward(x, self.weight * self.mask, self.bias)


def _concatenate(*tensors: Any) -> Any:
    return torch.cat(tensors, 1)


def _wavefront(
    code: Callable[[Array, Array, Array, Array], Array],
    params: Any,
    gaussian_conditional: Any,
    entropy_parameters: Any,
    context_prediction: Any,
    height: int,
    width: int,
    padding: int,
    kernel_size: int,
    merge: Callable[..., Any] = _concatenate,
    device: Any = None,
) -> Any:
    """The latents of raster order, from `code(rows, columns, means, indexes)`, which gives symbols.

    Pixels with one value of (padding + 1) row + column need only those with a lower one, and a
    pixel's bits do not depend on its batch.
    """
    mask = array(context_prediction.mask)
    down, across = np.nonzero(mask.any((0, 1)))
    if kernel_size != 2 * padding + 1 or any(down * kernel_size + across >= kernel_size**2 // 2):
        refuse("a mask that is not causal", context_prediction)
    weights = channels_last(array(context_prediction.weight) * mask)[:, down, across]
    context = lw.pack(weights.reshape(len(weights), -1).T)
    bias = None if context_prediction.bias is None else array(context_prediction.bias)
    scales = (
        array(gaussian_conditional.scale_table),
        array(gaussian_conditional.lower_bound_scale.bound),
    )
    side = channels_last(array(params))[0]
    latents = np.zeros((height + 2 * padding, width + 2 * padding, mask.shape[1]), np.float32)
    places = np.arange(height)
    with _get_current_dispatch_mode().keeping_filters():
        for front in range((padding + 1) * (height - 1) + width):
            columns = front - (padding + 1) * places
            rows = places[(columns >= 0) & (columns < width)]
            columns = columns[rows]
            if rows.size == 0:
                continue
            windows = latents[rows[:, None] + down, columns[:, None] + across]
            inputs = (
                side[rows, columns],
                lw.gemm(windows.reshape(len(rows), -1), context, bias=bias),
            )
            found = entropy_parameters(
                merge(*(torch.from_numpy(x[..., None, None]) for x in inputs))
            )
            deviations, means = np.split(array(found)[..., 0, 0], 2, 1)
            symbols = code(rows, columns, means, find_indexes(deviations, *scales))
            latents[rows + padding, columns + padding] = lw.add(symbols.astype(np.float32), means)
    inner = latents[None, padding : padding + height, padding : padding + width]
    return torch.from_numpy(channels_first(inner))


def compress_wavefront(encoder: BufferedRansEncoder, y: Any, params: Any, **model: Any) -> Any:
    """Stands in for `raster_scan_compress_single_stream`."""
    image, tables = channels_last(array(y))[0], tables_of(model["gaussian_conditional"])

    def code(rows: Array, columns: Array, means: Array, indexes: Array) -> Array:
        symbols = to_symbols(lw.subtract(image[rows, columns], means))
        encoder._encoder.encode_indexed(symbols, indexes, tables)
        return symbols

    return _wavefront(code, params, **model)


def decompress_wavefront(decoder: RansDecoder, params: Any, **model: Any) -> Any:
    """Stands in for `raster_scan_decompress_single_stream`."""
    stream, tables = decoder._decoder, tables_of(model["gaussian_conditional"])
    assert stream is not None
    latents = _wavefront(
        lambda rows, columns, means, indexes: stream.decode_indexed(indexes, tables),
        params,
        **model,
    )
    stream.finish()
    return latents


def _parts(model: Any, height: int, width: int, kernel_size: int, padding: int) -> dict[str, Any]:
    names = "gaussian_conditional", "entropy_parameters", "context_prediction"
    sizes = {"height": height, "width": width, "kernel_size": kernel_size, "padding": padding}
    return sizes | {name: getattr(model, name) for name in names}


def compress_ar(
    self: Any, y_hat: Any, params: Any, height: int, width: int, kernel_size: int, padding: int
) -> bytes:
    y = y_hat[..., padding : padding + height, padding : padding + width]
    if (y_hat.shape[2] - 2 * padding, y_hat.shape[3] - 2 * padding) != (height, width):
        raise ValueError(
            f"compress: the latents are not {height}x{width}, as the hyperprior's are; pad the "
            f"image to a multiple of {self.downsampling_factor}"
        )
    encoder, parts = BufferedRansEncoder(), _parts(self, height, width, kernel_size, padding)
    y.copy_(compress_wavefront(encoder, y, params, **parts))
    return encoder.flush()


def decompress_ar(
    self: Any,
    y_string: bytes,
    y_hat: Any,
    params: Any,
    height: int,
    width: int,
    kernel_size: int,
    padding: int,
) -> None:
    decoder, parts = RansDecoder(), _parts(self, height, width, kernel_size, padding)
    decoder.set_stream(y_string)
    y = y_hat[..., padding : padding + height, padding : padding + width]
    y.copy_(decompress_wavefront(decoder, params, **parts))
