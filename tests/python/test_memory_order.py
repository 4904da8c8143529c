"""A new result lies in memory as its input does."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import lanewise as lw

BASE = np.random.default_rng(0).uniform(0.5, 2, (3, 9, 4, 10)).astype(np.float32)
VIEWS = [
    view.transpose(axes)
    for view in (BASE, BASE[::-1, :, 1:, ::2])
    for axes in itertools.permutations(range(4))
]
OPS: dict[str, Callable[[Any], Any]] = {
    "exp": lw.exp,
    "silu": lw.silu,
    "sincos": lambda x: lw.sincos(x)[1],
    "pow": lambda x: lw.pow(x, 1.5),
    "convert": lambda x: lw.convert(x, np.float16),
    "quantize_linear": lambda x: lw.quantize_linear(x, 0.01, 3),
    "dequantize_linear": lambda x: lw.dequantize_linear(x.astype(np.uint8), 0.01, 3),
    "softmax": lw.softmax,
    "layer_norm": lw.layer_norm,
}


def steps(array: Any) -> list[int]:
    return [stride // array.itemsize for stride in array.strides]


@pytest.mark.parametrize("name", OPS)
def test_a_result_keeps_its_inputs_order(name: str) -> None:
    for x in VIEWS:
        y = OPS[name](x)
        assert steps(y) == steps(np.exp(x))
        np.testing.assert_array_equal(y, OPS[name](np.ascontiguousarray(x)))


def test_two_inputs_settle_the_order_as_in_numpy() -> None:
    cube = BASE[:, :3, :3, 0]
    views = [cube.copy().transpose(axes) for axes in itertools.permutations(range(3))]
    views += [
        cube[0],
        cube[0].T,
        cube[:, :1, :].T,
        cube[0, 0],
        np.broadcast_to(cube[0].T, (3, 3, 3)),
    ]
    for a, b in itertools.product(views, repeat=2):
        y, want = lw.hypot(a, b), np.hypot(a, b)
        np.testing.assert_allclose(y, want, rtol=1e-6)
        if 1 not in want.shape:
            assert y.strides == want.strides


def test_an_empty_or_broadcast_input_gives_a_plain_result() -> None:
    assert lw.exp(np.empty((0, 5, 3), np.float32).T).shape == (3, 5, 0)
    assert lw.exp(np.broadcast_to(BASE[0, 0, 0], (7, 10))).flags.c_contiguous
