"""Functions of each element."""

from typing import Protocol

import numpy.typing as npt

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import element_type, real


class Unary(Protocol):
    def __call__(
        self, x: Input, *, ulp: float = 1.0, out: Output = None, device: Device | None = None
    ) -> Result: ...


_ALL_TYPES = "float16, bfloat16, float32 or float64"
_TIERS = "`ulp=3.5` allows a quicker form within that bound, where there is one."


def _tier(ulp: float) -> float:
    return ulp if type(ulp) is float else real("ulp", ulp, wide=True)


def unary(name: str, summary: str, types: str = _ALL_TYPES) -> Unary:
    kernel = getattr(_core, name)

    def function(
        x: Input, *, ulp: float = 1.0, out: Output = None, device: Device | None = None
    ) -> Result:
        return kernel(resolve(device), x, out, _tier(ulp))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{summary}.\n\n`x` is {types}, and `out` may be `x`."
    return function


def _unary(name: str, formula: str, ulp: float, types: str = _ALL_TYPES) -> Unary:
    function = unary(name, f"{formula}, within {ulp} ULP", types)
    function.__doc__ = f"{function.__doc__}\n{_TIERS}"
    return function


def _activation(name: str, formula: str) -> Unary:
    return _unary(name, formula, 2, "float16, bfloat16 or float32")


exp = _unary("exp", "e^x", 1)
exp2 = _unary("exp2", "2^x", 1)
exp10 = _unary("exp10", "10^x", 1)
expm1 = _unary("expm1", "e^x - 1", 1)
log = _unary("log", "The natural logarithm", 1)
log2 = _unary("log2", "The base-2 logarithm", 1)
log10 = _unary("log10", "The base-10 logarithm", 1)
log1p = _unary("log1p", "log(1 + x)", 1)
sin = _unary("sin", "The sine", 1)
cos = _unary("cos", "The cosine", 1)
tan = _unary("tan", "The tangent", 1)
sinpi = _unary("sinpi", "sin(pi x)", 0.51)
cospi = _unary("cospi", "cos(pi x)", 0.51)
arcsin = _unary("arcsin", "The inverse sine", 1)
arccos = _unary("arccos", "The inverse cosine", 1)
arctan = _unary("arctan", "The inverse tangent", 1)
sinh = _unary("sinh", "The hyperbolic sine", 1)
cosh = _unary("cosh", "The hyperbolic cosine", 1)
tanh = _unary("tanh", "The hyperbolic tangent", 1)
arcsinh = _unary("arcsinh", "The inverse hyperbolic sine", 1)
arccosh = _unary("arccosh", "The inverse hyperbolic cosine", 1)
arctanh = _unary("arctanh", "The inverse hyperbolic tangent", 1)
sqrt = _unary("sqrt", "The square root", 0.5)
cbrt = _unary("cbrt", "The cube root", 1)
erf = _unary("erf", "The error function", 1)
erfc = _unary("erfc", "1 - erf(x)", 1.5)
gamma = _unary("gamma", "The gamma function", 1)
lgamma = _unary("lgamma", "log |gamma(x)|", 1)

sigmoid = _activation("sigmoid", "1 / (1 + e^-x)")
silu = _activation("silu", "x sigmoid(x)")
softplus = _activation("softplus", "log(1 + e^x)")
gelu = _activation("gelu", "x (1 + erf(x / sqrt 2)) / 2")
gelu_tanh = _activation("gelu_tanh", "GELU's tanh form")


class Gated(Protocol):
    def __call__(
        self,
        gate: Input,
        x: Input,
        *,
        ulp: float = 1.0,
        out: Output = None,
        device: Device | None = None,
    ) -> Result: ...


def _gated(name: str, activation: str) -> Gated:
    kernel = getattr(_core, name)

    def function(
        gate: Input, x: Input, *, ulp: float = 1.0, out: Output = None, device: Device | None = None
    ) -> Result:
        return kernel(resolve(device), gate, x, out, _tier(ulp))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{activation}(gate) * x, in float32. The arguments broadcast."
    return function


swiglu = _gated("swiglu", "silu")
geglu = _gated("geglu", "gelu")
geglu_tanh = _gated("geglu_tanh", "gelu_tanh")


def pow(
    x: Input, y: Input, *, ulp: float = 1.0, out: Output = None, device: Device | None = None
) -> Result:
    """x^y, within 1 ULP, or quicker with `ulp=3.5`.

    The arguments have one floating-point type, and broadcast.
    """
    return _core.pow(resolve(device), x, y, out, _tier(ulp))


def arctan2(
    y: Input, x: Input, *, ulp: float = 1.0, out: Output = None, device: Device | None = None
) -> Result:
    """The angle of the point (x, y), within 1 ULP, or quicker with `ulp=3.5`.

    The arguments have one floating-point type, and broadcast.
    """
    return _core.arctan2(resolve(device), y, x, out, _tier(ulp))


def hypot(
    x: Input, y: Input, *, ulp: float = 1.0, out: Output = None, device: Device | None = None
) -> Result:
    """sqrt(x^2 + y^2), within 0.51 ULP, or quicker with `ulp=3.5`.

    The arguments have one floating-point type, and broadcast.
    """
    return _core.hypot(resolve(device), x, y, out, _tier(ulp))


def log_bessel_i(
    order: Input, x: Input, *, out: Output = None, device: Device | None = None
) -> Result:
    """log I(order, x), for the modified Bessel function of the first kind. It never overflows.

    The arguments broadcast, and NaN comes of a negative one. In float64 the error is under 1e-12
    times max(1, |result|).
    """
    return _core.log_bessel_i(resolve(device), order, x, out)


def log_bessel_k(
    order: Input, x: Input, *, out: Output = None, device: Device | None = None
) -> Result:
    """log K(order, x), for the modified Bessel function of the second kind. It never overflows.

    The arguments broadcast, and NaN comes of a negative one. In float64 the error is under 1e-12
    times max(1, |result|).
    """
    return _core.log_bessel_k(resolve(device), order, x, out)


def fmod(x: Input, y: Input, *, out: Output = None, device: Device | None = None) -> Result:
    """x - n y, exactly, where n is x / y rounded towards zero.

    The arguments have one floating-point type, and broadcast.
    """
    return _core.fmod(resolve(device), x, y, out)


def ieee_remainder(
    x: Input, y: Input, *, out: Output = None, device: Device | None = None
) -> Result:
    """x - n y, exactly, where n is x / y rounded to nearest even, as in `math.remainder`.

    The arguments have one floating-point type, and broadcast.
    """
    return _core.ieee_remainder(resolve(device), x, y, out)


def sincos(
    x: Input, *, out: tuple[Output, Output] | None = None, device: Device | None = None
) -> tuple[Result, Result]:
    """`sin(x)` and `cos(x)`, for little more than the cost of one."""
    if out is not None and not (isinstance(out, tuple) and len(out) == 2):
        raise TypeError("sincos: out must be a tuple of two arrays")
    sine, cosine = _core.sincos(resolve(device), x, *(out or (None, None)))
    return sine, cosine


def convert(
    x: Input,
    dtype: npt.DTypeLike | None = None,
    *,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """`x` as float16, bfloat16, float32 or float64, rounded once to nearest even.

    The type is `dtype`, or that of `out`.
    """
    if dtype is None and out is None:
        raise TypeError("convert: dtype is None, and there is no out to take it from")
    return _core.convert(resolve(device), x, element_type("dtype", dtype), out)


power = pow
