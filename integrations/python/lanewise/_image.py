"""Pooling and resizing, of floats of shape (batch, height, width, channels)."""

from typing import Literal

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import Sides, choice, flag, positive, sides

_MODES = {"nearest": 0, "linear": 1}
_COORDINATES = {"half_pixel": 0, "align_corners": 1, "asymmetric": 2}


def _extents(name: str, value: Sides | None) -> list[int]:
    """None gives zeros, which ask the library for its default."""
    return [0, 0] if value is None else [positive(name, n) for n in sides(name, value, 2)]


def _windows(
    size: Sides | None, stride: Sides | None, dilation: Sides, padding: Sides, ceil_mode: bool
) -> list[int]:
    return [
        *_extents("size", size),
        *_extents("stride", stride),
        *sides("dilation", dilation, 2),
        *sides("padding", padding, 4),
        flag("ceil_mode", ceil_mode),
    ]


def max_pool2d(
    x: Input,
    size: Sides | None,
    stride: Sides | None = None,
    padding: Sides = 0,
    *,
    dilation: Sides = 1,
    ceil_mode: bool = False,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """The largest element of each window of x, which is (batch, height, width, channels).

    A `size` of None is the whole image, and the stride is by default the size. `padding` is as in
    `conv2d`, and is never the largest. `ceil_mode` rounds the output's extents up, as in PyTorch.
    """
    numbers = _windows(size, stride, dilation, padding, ceil_mode)
    return _core.pool2d(resolve(device), x, False, [*numbers, 1], out)


def avg_pool2d(
    x: Input,
    size: Sides | None,
    stride: Sides | None = None,
    padding: Sides = 0,
    *,
    dilation: Sides = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """As `max_pool2d`, with the mean. Padding counts as zeros if `count_include_pad`."""
    numbers = _windows(size, stride, dilation, padding, ceil_mode)
    numbers.append(flag("count_include_pad", count_include_pad))
    return _core.pool2d(resolve(device), x, True, numbers, out)


def resize2d(
    x: Input,
    size: Sides,
    mode: Literal["nearest", "linear"] = "nearest",
    *,
    coordinates: Literal["half_pixel", "align_corners", "asymmetric"] = "half_pixel",
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """x, which is (batch, height, width, channels), at a new height and width.

    `coordinates` are ONNX's. PyTorch's "nearest" is "asymmetric", and its "nearest-exact" and
    "bilinear" are "half_pixel". There is no antialiasing.
    """
    options = choice("mode", mode, _MODES), choice("coordinates", coordinates, _COORDINATES)
    extents = [positive("size", n) for n in sides("size", size, 2)]
    return _core.resize2d(resolve(device), x, [*extents, *options], out)
