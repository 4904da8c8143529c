import importlib.metadata
import math

import numpy as np
import pytest

import lanewise as lw


def normal(*shape):
    return np.random.default_rng(math.prod(shape)).standard_normal(shape, np.float32)


def close(got, want):
    assert got.dtype == np.float32
    assert np.shape(got) == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_softmax(axis):
    x = normal(3, 4, 50)
    e = np.exp(x.astype(float) / 2)
    close(lw.softmax(x, axis, 0.5), e / e.sum(axis, keepdims=True))


def test_layer_norm():
    x, weight, bias = normal(3, 4, 50), normal(4, 50), normal(50)
    wide = x.astype(float)
    z = (wide - wide.mean((1, 2), keepdims=True)) / np.sqrt(wide.var((1, 2), keepdims=True) + 0.1)
    close(lw.layer_norm(x, weight, bias, 0.1, 1), z * weight + bias)


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((3, 5), (5, 7)),
        ((5,), (5, 7)),
        ((3, 5), (5,)),
        ((5,), (5,)),
        ((5,), (2, 5, 7)),
        ((2, 3, 5), (5,)),
        ((4, 1, 3, 5), (2, 5, 7)),
        ((3, 0), (0, 7)),
        ((0, 3, 5), (1, 5, 7)),
    ],
)
def test_gemm_has_the_shapes_of_matmul(a_shape, b_shape):
    a, b = normal(*a_shape), normal(*b_shape)
    product = a.astype(float) @ b
    close(lw.gemm(a, b), product)
    for first in range(product.ndim + 1):
        bias, out = normal(*product.shape[first:]), np.ones(product.shape, np.float32)
        assert lw.gemm(a, b, 2, 3, bias, out=out) is out
        close(out, 2 * product + 3 + bias)


def test_packed_weights_own_their_memory():
    a, b = normal(9, 300), normal(70, 300)
    want = lw.gemm(a, b.T)
    packed = lw.pack(b.T)
    b[:] = 0
    assert packed.shape == (300, 70)
    assert packed.nbytes >= b.nbytes
    np.testing.assert_array_equal(lw.gemm(a, packed), want)


def test_every_device_gives_the_same_bits():
    x = normal(300, 300)
    outputs = {
        lw.softmax(lw.gemm(lw.gelu(x, device=d), x, device=d), device=d).tobytes()
        for d in (lw.Device("cpu", isa, threads) for isa in lw.isas() for threads in (1, 2, 7))
    }
    assert len(outputs) == 1


def test_every_public_name_is_documented():
    assert [name for name in lw.__all__ if not getattr(lw, name).__doc__] == []


def test_the_package_has_the_librarys_version():
    assert importlib.metadata.version("lanewise") == lw.__version__
