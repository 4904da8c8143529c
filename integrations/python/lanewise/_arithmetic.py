"""Arithmetic, rounding and rectifiers."""

import math
from typing import Protocol

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._math import Unary, unary
from ._options import real


class Binary(Protocol):
    def __call__(
        self, x: Input, y: Input, *, out: Output = None, device: Device | None = None
    ) -> Result: ...


def _binary(name: str, summary: str) -> Binary:
    kernel = getattr(_core, name)

    def function(x: Input, y: Input, *, out: Output = None, device: Device | None = None) -> Result:
        return kernel(resolve(device), x, y, out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{summary}.\n\nThe arguments have one floating-point type, and broadcast."
    return function


add = _binary("add", "x + y, correctly rounded")
subtract = _binary("subtract", "x - y, correctly rounded")
multiply = _binary("multiply", "x y, correctly rounded")
divide = _binary("divide", "x / y, correctly rounded")
maximum = _binary("maximum", "The larger. NaN passes through, and +0 is above -0")
minimum = _binary("minimum", "The smaller. NaN passes through, and -0 is below +0")

relu: Unary = unary("relu", "x, or 0 where x is below zero")
round: Unary = unary("round", "The nearest integer, with ties to even")
floor: Unary = unary("floor", "The largest integer that is not above x")
ceil: Unary = unary("ceil", "The smallest integer that is not below x")


def leaky_relu(
    x: Input, slope: Input = 0.01, *, out: Output = None, device: Device | None = None
) -> Result:
    """x, or slope x where x is below zero. An array of slopes broadcasts, which is PReLU."""
    return _core.leaky_relu(resolve(device), x, slope, out)


def clip(
    x: Input,
    min: float | None = None,
    max: float | None = None,
    *,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """x, or the bound that it is beyond. For arrays of bounds, use `maximum` and `minimum`."""
    low = -math.inf if min is None else real("min", min, True)
    high = math.inf if max is None else real("max", max, True)
    return _core.clip(resolve(device), x, low, high, out)
