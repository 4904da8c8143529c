"""Matrix products."""

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import real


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
    alpha, beta = real("alpha", alpha), real("beta", beta)
    if beta != 0 and out is None:
        raise ValueError("gemm: beta scales out, so it needs one")
    return _core.gemm(resolve(device), a, b, out, alpha, beta, bias)
