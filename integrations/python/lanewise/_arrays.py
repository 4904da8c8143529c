"""Turns arguments that are not plain NumPy arrays into something that the extension can view."""

import math
import re
import sys
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _torch


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Input: TypeAlias = npt.ArrayLike | SupportsDLPack
Output: TypeAlias = npt.NDArray[Any] | SupportsDLPack | None
# A NumPy array or scalar, a GpuArray, or whatever `out` was.
Result: TypeAlias = Any
_DLPACK_CUDA = 2


def adopt(name: str, value: Any, plain_dtype: np.dtype[Any], writable: bool, stream: int) -> object:
    """A DLPack capsule, or an aligned NumPy array in native byte order. A CPU's `stream` is 0."""
    if not isinstance(value, np.ndarray):
        if hasattr(value, "__dlpack__") and not isinstance(value, np.generic):
            tensor = _torch.writable(name, value) if writable else _torch.readable(value)
            with _torch.exporting(tensor):
                return _export(name, tensor, stream)
        if writable:
            raise TypeError(f"{name} must be an array, not {type(value).__name__}")
    elif "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, whose mask would be lost")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from error

    if array.dtype == object and array.ndim == 0 and not isinstance(value, np.ndarray | int):
        raise TypeError(f"{name} must be an array, not {type(value).__name__}")
    if not array.dtype.isnative:
        raise ValueError(f"{name} has a non-native byte order ({array.dtype.str})")
    if writable and not array.flags.writeable:
        raise ValueError(f"{name} is read-only")
    if writable and not array.flags.aligned:
        raise ValueError(f"{name} is not aligned to its element size")
    if isinstance(value, list | tuple | range | int | float) and not isinstance(value, np.generic):
        return _convert(name, array, plain_dtype)
    return array if array.flags.aligned else array.copy()


def number(name: str, value: float, dtype: np.dtype[Any]) -> object:
    """A Python number, rounded to the type of the array beside it."""
    if dtype.kind in "iu" and isinstance(value, int):
        if not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            raise ValueError(f"{name} is beyond the range of {dtype}")
        return np.asarray(value, dtype)
    if dtype.kind in "biu":  # Rounding is for floats; the op will name the wrong type.
        return np.asarray(value, np.float64)
    try:
        with np.errstate(all="ignore"):
            rounded = np.asarray(float(value)).astype(dtype)
        if bool(rounded) == bool(value) and math.isinf(rounded) == math.isinf(value):
            return rounded
    except OverflowError:
        pass
    raise ValueError(f"{name} is beyond the range of {dtype}")


def aligned_bytes(count: int) -> npt.NDArray[np.uint8]:
    """New bytes that start on a cache line."""
    memory = np.empty(count + 63, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:count]


def indices(name: str, value: Any) -> npt.NDArray[np.int32]:
    """Integers of any type, such as a tokeniser's, as int32."""
    value = _torch.readable(value)
    array = (
        np.asarray(value)
        if hasattr(value, "__array__") or not hasattr(value, "__dlpack__")
        else np.from_dlpack(value)
    )
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers, not {array.dtype}")
    result = array.astype(np.int32, copy=False)
    if result is not array and not np.array_equal(result, array):
        raise ValueError(f"{name} holds a value beyond the range of int32")
    return result


def kind(value: Any) -> str:
    """The `dtype.kind` of a number or list. A ragged list is left for `adopt` to refuse."""
    try:
        return np.asarray(value).dtype.kind
    except ValueError:
        return "O"


def rename(message: str, names: dict[str, str]) -> str:
    """Puts Python's names for arguments into a message from the library."""
    return re.sub(r"\w+\b(?! scalar)", lambda word: names.get(word[0], word[0]), message)


def on_gpu(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == _DLPACK_CUDA


def _export(name: str, tensor: Any, stream: int) -> object:
    # The producer makes our stream wait for its own.
    ordering = {"stream": stream} if stream != 0 and on_gpu(tensor) else {}
    try:
        try:
            return tensor.__dlpack__(max_version=(1, 0), **ordering)
        except TypeError:  # It is older than versioned DLPack.
            return tensor.__dlpack__(**ordering)
    except (BufferError, RuntimeError) as error:
        raise ValueError(f"{name} cannot be shared through DLPack: {error}") from error


def _convert(name: str, array: npt.NDArray[Any], dtype: np.dtype[Any]) -> npt.NDArray[Any]:
    """Python numbers have no element type of their own, so they take the op's."""
    if array.dtype.kind not in "biu" and array.dtype != np.float64:
        return array
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
        exact = np.array_equal(converted.astype(array.dtype), array, equal_nan=True)
    # Between signed and unsigned types, a value can wrap both on the way there and back.
    if not exact or (dtype.kind in "iu" and (converted != array).any()):
        raise TypeError(
            f"{name} holds numbers that {dtype} would round; "
            f"to allow that, pass numpy.asarray({name}, '{dtype}')"
        )
    return converted
