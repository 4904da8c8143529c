"""Functions of each element."""

from typing import Protocol

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve


class Unary(Protocol):
    def __call__(self, x: Input, *, out: Output = None, device: Device | None = None) -> Result: ...


def _unary(name: str, summary: str) -> Unary:
    kernel = getattr(_core, name)

    def function(x: Input, *, out: Output = None, device: Device | None = None) -> Result:
        return kernel(resolve(device), x, out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{summary}\n\n`x` is float32, and `out` may be `x`."
    return function


exp = _unary("exp", "e^x, within 1 ULP.")
erf = _unary("erf", "The error function, within 1 ULP.")
gelu = _unary("gelu", "x (1 + erf(x / sqrt 2)) / 2, within 2 ULP.")
