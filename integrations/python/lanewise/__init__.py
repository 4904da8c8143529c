"""SIMD kernels that give the same bits on every ISA, thread count and batch size.

Arrays are NumPy's or anything with DLPack, with any strides, and are not copied. A result is a new
NumPy array, or `out` if that is given. Refusals raise ValueError or TypeError.
"""

from . import _core
from ._device import Device, isas
from ._math import erf, exp, gelu
from ._ops import PackedWeights, gemm, layer_norm, pack, softmax

__version__: str = _core.version

__all__ = [
    "Device",
    "PackedWeights",
    "erf",
    "exp",
    "gelu",
    "gemm",
    "isas",
    "layer_norm",
    "pack",
    "softmax",
]
