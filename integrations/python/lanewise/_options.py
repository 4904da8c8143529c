"""Checks on the arguments that are not arrays."""

import importlib
import math
import numbers
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal, SupportsFloat, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

Bits: TypeAlias = int | Literal["ternary", "nf4"]
Levels: TypeAlias = Iterable[SupportsIndex] | None
Sides: TypeAlias = int | Sequence[int]
ACTIVATIONS = {"relu": 1, "gelu": 3, "gelu_tanh": 4, "silu": 5}
_CLAMP = 2
BIT_NAMES: dict[int, Bits] = {0x102: "ternary", 0x104: "nf4"}

# The magnitudes that float32 rounds to neither zero nor infinity.
_TINY = 2.0**-150
_HUGE = 2.0**128 - 2.0**103


def real(name: str, value: SupportsFloat, wide: bool = False) -> float:
    """Unless `wide`, it must be within the range of float32."""
    if type(value) is float and (_TINY < value < _HUGE or value == 0):
        return value
    is_complex = isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real)
    if is_complex or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a real number, not {type(value).__name__}")
    try:
        result = float(value)
    except (OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is not one float: {error}") from error
    if not wide and (0 < abs(result) <= _TINY or _HUGE <= abs(result) < math.inf):
        raise ValueError(f"{name} is {result}, which is beyond the range of float32")
    return result


def integer(name: str, value: SupportsIndex, bits: int = 32) -> int:
    try:
        result = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if abs(result) >= 2 ** (bits - 1):
        raise ValueError(f"{name} is {result}, which is out of range")
    return result


def positive(name: str, value: SupportsIndex | None, bits: int = 32) -> int:
    """None becomes 0, which asks the library for its default."""
    if value is None:
        return 0
    if (result := integer(name, value, bits)) < 1:
        raise ValueError(f"{name} is {result} but must be at least 1")
    return result


def choice(name: str, value: object, codes: dict[str, int]) -> int:
    if isinstance(value, str) and value in codes:
        return codes[value]
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} is {value!r}, which is none of {', '.join(map(repr, codes))}")


def width(name: str, value: Bits) -> int:
    if isinstance(value, str):
        return choice(name, value, {str(text): code for code, text in BIT_NAMES.items()})
    return integer(name, value, 9)


def level_list(name: str, levels: Levels, bits: int) -> list[int] | None:
    """One for each code. The library refuses widths that take no levels, without reading them."""
    if levels is None:
        return None
    if not isinstance(levels, Iterable):
        raise TypeError(f"{name} must be a sequence, not {type(levels).__name__}")
    result = [integer(f"each of {name}", level) for level in levels]
    if not result or (bits in (1, 2) and len(result) != 2**bits):
        raise ValueError(f"{name} has {len(result)} values but must have one for each code")
    return result


def element_type(name: str, dtype: npt.DTypeLike | None) -> np.dtype[Any] | None:
    if dtype is None:
        return None
    if isinstance(dtype, str) and dtype == "bfloat16":
        importlib.import_module("ml_dtypes")  # It teaches NumPy that name.
    try:
        return np.dtype(dtype)
    except TypeError:
        raise TypeError(f"{name} is {dtype!r}, which is no NumPy type") from None


def flag(name: str, value: object) -> bool:
    if type(value) is bool:
        return value
    if not isinstance(value, np.bool_ | numbers.Integral):
        raise TypeError(f"{name} must be a bool, not {type(value).__name__}")
    return bool(value)


def sides(name: str, value: Sides, count: int) -> list[int]:
    """Repeats one number, or a pair for the rows and the columns."""
    if type(value) is int or np.ndim(value) == 0:
        return [integer(name, value)] * count  # type: ignore[arg-type]
    given = [integer(name, number) for number in value]  # type: ignore[union-attr]
    if len(given) not in (2, count):
        wanted = "1 or 2" if count == 2 else "1, 2 or 4"
        raise ValueError(f"{name} has {len(given)} numbers but must have {wanted}")
    return given * (count // len(given))


def activation_of(
    activation: object, names: dict[str, int], wide: bool = False
) -> tuple[int, float, float]:
    """Its code, and a clamp's bounds."""
    if activation is None:
        return 0, -math.inf, math.inf
    if isinstance(activation, tuple | list) and len(activation) == 2:
        low, high = (real("activation", bound, wide) for bound in activation)
        return _CLAMP, low, high
    return choice("activation", activation, names), -math.inf, math.inf
