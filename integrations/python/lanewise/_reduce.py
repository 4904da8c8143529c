"""Reductions over any axes, in an order that depends only on the count of elements."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy.typing as npt

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import element_type, flag, integer

Axes: TypeAlias = int | Sequence[int] | None


class Reduction(Protocol):
    def __call__(
        self,
        x: Input,
        axis: Axes = None,
        keepdims: bool = False,
        *,
        dtype: npt.DTypeLike | None = None,
        out: Output = None,
        device: Device | None = None,
    ) -> Result: ...


def _reduction(name: str, summary: str) -> Reduction:
    kernel = getattr(_core, name)

    def function(
        x: Input,
        axis: Axes = None,
        keepdims: bool = False,
        *,
        dtype: npt.DTypeLike | None = None,
        out: Output = None,
        device: Device | None = None,
    ) -> Result:
        axes = None
        if axis is not None:
            axes = [integer("axis", n) for n in (axis if isinstance(axis, Sequence) else [axis])]
        options = axes, flag("keepdims", keepdims), element_type("dtype", dtype)
        return kernel(resolve(device), x, *options, out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"""{summary}.

`x` is float32, float16 or bfloat16. `axis` is one, a tuple, or None for all."""
    return function


sum = _reduction("sum", "The sum, within 2^-18 of the sum of the magnitudes")
mean = _reduction("mean", "`sum` over the count. No elements give NaN")
max = _reduction("max", "The largest element. NaN passes through")
min = _reduction("min", "The smallest element. NaN passes through")
argmax = _reduction(
    "argmax", "The row-major int32 index of the first NaN, or else of the first largest element"
)


def top_k(
    x: Input,
    k: int,
    axis: int = -1,
    *,
    smallest: bool = False,
    out: tuple[Output, Output] | None = None,
    device: Device | None = None,
) -> tuple[Result, Result]:
    """The `k` largest elements along an axis, in falling order, and their int32 indices.

    Of equal elements the first comes first, and NaN is above all else.
    """
    if (count := integer("k", k, 64)) < 0:
        raise ValueError(f"top_k: k is {k} but must not be negative")
    values, places = (None, None) if out is None else out
    options = integer("axis", axis), flag("smallest", smallest)
    result: tuple[Result, Result] = _core.top_k(resolve(device), x, count, *options, values, places)
    return result
