"""Float convolution, pooling, resizing, arithmetic and reductions. C++ tests their kernels."""

import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import lanewise as lw

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((2, 9, 8, 6), np.float32)
W = RANDOM.standard_normal((5, 3, 3, 6), np.float32)
BIAS = RANDOM.standard_normal(5, np.float32)


def windows(x, size, padding, fill=0):
    padded = np.pad(
        x.astype(float), [(0, 0), *[(padding, padding)] * 2, (0, 0)], constant_values=fill
    )
    return sliding_window_view(padded, (size, size), (1, 2))


def convolve(x, w, padding):
    return np.einsum("nyxchw,ohwc->nyxo", windows(x, 3, padding), w)


def test_conv2d_takes_plain_packed_and_saved_filters(tmp_path):
    got = lw.conv2d(X, W, (2, 1), 1, bias=BIAS, activation="leaky_relu", slope=0.5)
    want = convolve(X, W, 1)[:, ::2] + BIAS
    np.testing.assert_allclose(got, np.maximum(want, want / 2), atol=1e-5)
    lw.pack_filter(W).save(tmp_path / "f")
    f = lw.load(tmp_path / "f")
    assert (f.algorithm, f.shape) == ("direct", W.shape)
    np.testing.assert_array_equal(lw.conv2d(X, f, activation=(-1, 2)), lw.conv2d(X, W).clip(-1, 2))
    assert lw.conv2d(X.astype(np.float16), f).dtype == np.float16
    tiled = pickle.loads(pickle.dumps(lw.pack_filter(W, algorithm="winograd")))
    assert "winograd" in repr(tiled)
    np.testing.assert_allclose(lw.conv2d(X, tiled, padding=1), convolve(X, W, 1), atol=1e-4)
    small = lw.pack_filter(W, algorithm="winograd_2x2")
    assert small.algorithm == "winograd_2x2"
    np.testing.assert_allclose(lw.conv2d(X, small, padding=1), convolve(X, W, 1), atol=2e-5)


def test_conv_transpose2d_is_a_convolution_of_the_spread_image():
    spread = np.zeros((2, 18, 16, 6))
    spread[:, ::2, ::2] = X
    want = convolve(spread, W[:, ::-1, ::-1], 1) + BIAS
    np.testing.assert_allclose(lw.conv_transpose2d(X, W, 2, 1, 1, bias=BIAS), want, atol=1e-5)


def test_pooling():
    np.testing.assert_array_equal(
        lw.max_pool2d(X, 3, 2, 1), windows(X, 3, 1, -np.inf)[:, ::2, ::2].max((4, 5))
    )
    np.testing.assert_allclose(lw.avg_pool2d(X, 3, 1, 1), windows(X, 3, 1).mean((4, 5)), atol=1e-6)
    np.testing.assert_allclose(
        lw.avg_pool2d(X, 3, 1, 1, count_include_pad=False),
        np.nanmean(windows(X, 3, 1, np.nan), (4, 5)),
        atol=1e-6,
    )
    np.testing.assert_array_equal(lw.avg_pool2d(X, None), lw.mean(X, (1, 2), True))
    assert lw.max_pool2d(X, 2).shape == (2, 4, 4, 6)
    assert lw.max_pool2d(X, 2, ceil_mode=True).shape == (2, 5, 4, 6)


def test_resizing():
    np.testing.assert_array_equal(lw.resize2d(X, (18, 16)), X.repeat(2, 1).repeat(2, 2))
    got = lw.resize2d(X, (17, 8), "linear", coordinates="align_corners")
    np.testing.assert_array_equal(got[:, 1::2], X[:, :-1] / 2 + X[:, 1:] / 2)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_arithmetic_is_numpys(dtype):
    x, row = 3 * X.astype(dtype), X[0, 0, 0].astype(dtype)
    for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum"):
        for pair in ((x, row), (x, 1.5), (2, x)):
            np.testing.assert_array_equal(getattr(lw, name)(*pair), getattr(np, name)(*pair))
    for name in ("round", "floor", "ceil"):
        np.testing.assert_array_equal(getattr(lw, name)(x), getattr(np, name)(x))
    np.testing.assert_array_equal(lw.clip(x, -1, 2), x.clip(-1, 2))
    np.testing.assert_array_equal(lw.relu(x), lw.clip(x, 0))
    np.testing.assert_array_equal(lw.leaky_relu(x, row), np.where(x < 0, x * row, x))


@pytest.mark.parametrize("axis", [None, 0, -1, (1, 3), ()])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions_are_numpys(axis, keepdims):
    for name in ("sum", "mean", "max", "min", *["argmax"] * (not isinstance(axis, tuple))):
        got, want = (
            getattr(lw, name)(X, axis, keepdims),
            getattr(np, name)(X, axis, keepdims=keepdims),
        )
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, atol=2e-5)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: lw.conv2d(X[..., :4], W), ValueError, "x has 4 channels"),
        (lambda: lw.conv2d(X[0], W), ValueError, "x has rank 3"),
        (lambda: lw.conv2d(X, W.astype(float)), TypeError, "f64"),
        (lambda: lw.conv2d(X, W.astype(np.int8)), TypeError, "must be packed"),
        (lambda: lw.conv2d(X, W, zero_point=1), ValueError, "need a filter of codes"),
        (lambda: lw.conv2d(X, lw.pack_filter(W, algorithm="winograd"), 2), ValueError, "stride"),
        (lambda: lw.pack_filter(W, algorithm="fft"), ValueError, "none of 'direct'"),
        (lambda: lw.conv_transpose2d(X, W, output_padding=1), ValueError, "output_padding is 1"),
        (lambda: lw.max_pool2d(X, 0), ValueError, "size is 0"),
        (lambda: lw.max_pool2d(X, 10), ValueError, "spans 10 rows"),
        (lambda: lw.resize2d(X, 4, "cubic"), ValueError, "none of 'nearest'"),
        (lambda: lw.clip(X, 1, 0), ValueError, "above its max"),
        (lambda: lw.sum(X, 4), ValueError, "axis is 4"),
        (lambda: lw.sum(X, (1, -3)), ValueError, "twice"),
        (lambda: lw.max(X[:0]), ValueError, "empty"),
    ],
)
def test_refusals_name_the_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
