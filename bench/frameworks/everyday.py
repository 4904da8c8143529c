"""Shapes and layouts that NumPy users meet, away from a model's large dense tensors.

Each library allocates its result, and its cost of a call stays in the time.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import matmul
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import lanewise as lw

from .case import Array, Case, Run, uniform
from .low_bit import convolution

Function = Callable[..., Any]
Shape = tuple[int, ...]
STEP = 1 / 16  # A power of two, so that dividing by it and multiplying by its inverse agree.


def case(
    name: str,
    shapes: list[Shape],
    ours: Function,
    numpy: Function,
    pytorch: Function,
    view: Callable[[Array], Array] = lambda x: x,
) -> Case:
    """Gives each function f32 arrays of these shapes, with `view` applied to the last."""

    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        arrays = [uniform(shape, 2, seed) for seed, shape in enumerate(shapes)]
        arrays[-1] = view(arrays[-1])
        return {
            "lanewise": partial(ours, *arrays, device=device),
            "NumPy": partial(numpy, *arrays),
            "PyTorch": partial(pytorch, *map(torch.from_numpy, arrays)),
        }

    op, shape = name.split("/")
    return Case(op, shape, 0, prepare, whole_call=True)


def product(a: Shape, b: Shape, transposed: bool = False) -> Case:
    name = f"gemm/{'x'.join(map(str, a))}@{'x'.join(map(str, b))}" + ".T" * transposed
    return case(name, [a, b], lw.gemm, matmul, matmul, np.transpose if transposed else np.asarray)


def products() -> Iterator[Case]:
    yield product((10**6,), (10**6,))
    yield product((10000, 1, 128), (10000, 128, 1))
    for side in (1024, 2048, 4096):
        yield product((side, side), (side,))
        yield product((1, side), (side, side), transposed=True)
    yield product((15, 4096), (4096,))
    yield product((100000, 8), (8,))
    yield product((1, 8), (100000, 8), transposed=True)
    yield product((20000, 3, 3), (20000, 3, 1))
    yield product((3, 100000), (100000, 3))


def elementwise() -> Iterator[Case]:
    to_half = partial(lw.convert, dtype=np.float16), np.float16, torch.Tensor.half
    exp = lw.exp, np.exp, torch.exp
    silu = lw.silu, lambda x: x / (1 + np.exp(-x)), functional.silu
    yield case("convert/1024x1024.T,f16", [(1024, 1024)], *to_half, np.transpose)
    yield case("exp/1024x1024.T", [(1024, 1024)], *exp, np.transpose)
    yield case("exp/100000x8[:,:3]", [(100000, 8)], *exp, lambda x: x[:, :3])
    image: list[Shape] = [(4, 56, 56, 64)]
    yield case("silu/4x64x56x56,channels-last", image, *silu, lambda x: x.transpose(0, 3, 1, 2))


def norms() -> Iterator[Case]:
    def normalized(x: Array, axes: Shape = (-1,)) -> Any:
        return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)

    yield case(
        "layer_norm/768x1024.T",
        [(768, 1024)],
        lw.layer_norm,
        normalized,
        lambda x: functional.layer_norm(x, x.shape[1:]),
        np.transpose,
    )
    yield case(
        "layer_norm/4x64x56x56,per-channel",
        [(4, 64, 56, 56), (64, 1, 1), (64, 1, 1)],
        partial(lw.layer_norm, axis=2),
        lambda x, weight, bias: normalized(x, (2, 3)) * weight + bias,
        lambda x, w, b: functional.instance_norm(x, weight=w.view(-1), bias=b.view(-1)),
    )


def quantization() -> Iterator[Case]:
    def codes(x: Array) -> Any:
        return (np.rint(x / STEP) + 128).clip(0, 255).astype(np.uint8)

    def dequantize(x: torch.Tensor) -> torch.Tensor:
        return torch._make_per_tensor_quantized_tensor(x, STEP, 128).dequantize()

    ours: dict[str, Any] = {"scale": np.float32(STEP), "zero_point": np.uint8(128)}
    yield case(
        "quantize_linear/1024x1024,one-scale",
        [(1024, 1024)],
        partial(lw.quantize_linear, **ours),
        codes,
        lambda x: torch.quantize_per_tensor(x, STEP, 128, torch.quint8),
    )
    yield case(
        "dequantize_linear/1024x1024,one-scale",
        [(1024, 1024)],
        partial(lw.dequantize_linear, **ours),
        lambda x: (x.astype(np.float32) - 128) * STEP,
        dequantize,
        codes,
    )


def one_query(width: int) -> Case:
    def attend(q: Array, k: Array, v: Array) -> Any:
        scores = q @ k.swapaxes(-1, -2) * width**-0.5
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        return weights @ v / weights.sum(-1, keepdims=True)

    shapes: list[Shape] = [(1, 12, length, width) for length in (1, 4096, 4096)]
    theirs = functional.scaled_dot_product_attention
    return case(f"attention/12x1x4096x{width}", shapes, lw.attention, attend, theirs)


def cases() -> Iterator[Case]:
    yield from (*products(), *elementwise(), *norms(), *quantization())
    yield from map(one_query, (8, 24, 40))
    # Four channels a group, a depth multiplier of 2, and one channel.
    for inputs, outputs, groups in (128, 128, 32), (64, 128, 64), (1, 32, 1):
        yield replace(convolution(3, 56, inputs, outputs, groups, bits=8), whole_call=True)
