import importlib.metadata
import math

import ml_dtypes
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


def test_softmax_masks():
    x, keep = normal(2, 3, 5), normal(5) > -0.5
    want = lw.softmax(np.where(keep, x, np.float32(-np.inf)))
    for mask in (keep, keep.tolist(), np.where(keep, 0, -np.inf).astype(np.float16)):
        np.testing.assert_array_equal(lw.softmax(x, mask=mask), want)
    for offset in (None, 0):
        seen = np.tri(3, 5, 2 if offset is None else 0, bool)
        got = lw.softmax(x, causal=True, causal_offset=offset)
        np.testing.assert_array_equal(got, lw.softmax(x, mask=seen))
    assert np.isnan(lw.softmax(x, mask=False)).all()
    assert not lw.softmax(x, mask=False, zero_masked_rows=True).any()
    with pytest.raises(ValueError, match="mask is 4, which does not broadcast"):
        lw.softmax(x, mask=normal(4))
    with pytest.raises(TypeError, match="causal must be a bool"):
        lw.softmax(x, causal="no")


def test_logsumexp_and_log_softmax():
    x = normal(3, 4, 50)
    want = np.log(np.exp(x.astype(float)).sum(1, keepdims=True))
    close(lw.logsumexp(x, 1, keepdims=True), want)
    close(lw.logsumexp(x, -2), want[:, 0])
    close(lw.log_softmax(x, 1), x - want)
    assert isinstance(lw.logsumexp(x[0, 0]), np.float32)
    with pytest.raises(ValueError, match="axis is 3"):
        lw.logsumexp(x, 3)


@pytest.mark.parametrize("op", [lw.softmax, lw.logsumexp, lw.layer_norm, lw.rms_norm])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_rows_are_rounded_once(op, dtype):
    x = normal(3, 50).astype(dtype)
    assert op(x).tobytes() == op(x.astype(np.float32)).astype(dtype).tobytes()


def test_rms_norm():
    x, weight = normal(3, 50), normal(50)
    scale = 1 / np.sqrt((x.astype(float) ** 2).mean(1, keepdims=True) + 1e-6)
    y, inv_rms = lw.rms_norm(x, weight, bias=2, return_stats=True)
    close(y, x * scale * weight + 2)
    close(inv_rms, scale)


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


def test_a_masked_nan_reaches_attention_only_when_asked():
    q, v = np.zeros((2, 1), np.float32), np.float32([[3, 5], [np.nan, 1]])
    mask = [True, False]
    np.testing.assert_array_equal(lw.attention(q, q, v, mask=mask), [[3, 5]] * 2)
    got = lw.attention(q, q, v, mask=mask, propagate_nan=True)
    np.testing.assert_array_equal(got, [[np.nan, 5]] * 2)


def test_a_causal_batch_that_is_padded_on_the_right_needs_its_query_ranges():
    q, v = np.zeros((2, 1, 3, 1), np.float32), np.float32([1, 3, 8, 2, 4, 6]).reshape(2, 1, 3, 1)
    ranges = [(0, 2), (0, 3)]
    with pytest.raises(ValueError, match="query_ranges"):
        lw.attention(q, q, v, causal=True, key_ranges=ranges)
    got = lw.attention(q, q, v, causal=True, key_ranges=ranges, query_ranges=np.int64(ranges))
    np.testing.assert_allclose(got.reshape(2, 3), [[1, 2, 0], [2, 3, 4]], rtol=1e-6)
    with pytest.raises(TypeError, match="query_ranges must be integers"):
        lw.attention(q, q, v, query_ranges=np.float32(ranges))


def test_the_package_has_the_librarys_version():
    assert importlib.metadata.version("lanewise") == lw.__version__
