import pickle

import numpy as np
import pytest

import lanewise as lw


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    vectors = random.normal(1, 1, (500, 100)).astype(np.float32)
    return vectors, vectors[:9] + random.normal(0, 0.1, (9, 100)).astype(np.float32)


@pytest.mark.parametrize("bits", [1, 4])
def test_estimates_lie_within_their_bounds(data, bits):
    vectors, queries = data
    codes = lw.rabitq.encode(vectors, bits=bits, seed=2**64 - 1)
    assert (codes.shape, codes.bits) == ((500, 100), bits)
    for metric, exact in (
        ("squared_distance", ((queries[:, None] - vectors) ** 2).sum(-1)),
        ("inner_product", queries @ vectors.T),
    ):
        estimates, bounds = lw.rabitq.distances(codes, queries, return_bounds=True, metric=metric)
        assert (abs(estimates - exact) <= bounds).mean() > 0.99
        assert np.median(bounds) < 7 * np.median(abs(estimates - exact))
        values, indices = lw.rabitq.search(codes, queries, 3, metric=metric)
        assert list(indices[:, 0]) == list(range(9))
        np.testing.assert_array_equal(values, np.take_along_axis(estimates, indices, 1))
        np.testing.assert_array_equal(
            lw.rabitq.distances(codes, queries[4], metric=metric), estimates[4]
        )


def test_codes_save_and_open(data, tmp_path):
    vectors, queries = data
    codes = lw.rabitq.encode(vectors.astype(np.float16), 2, centre=np.ones(100, np.float32))
    codes.save(tmp_path / "codes")
    for copy in lw.load(tmp_path / "codes", mmap=True), pickle.loads(pickle.dumps(codes)):
        assert isinstance(copy, lw.rabitq.Codes)
        np.testing.assert_array_equal(
            lw.rabitq.distances(copy, queries), lw.rabitq.distances(codes, queries)
        )


def test_refusals_name_their_cause(data):
    vectors, queries = data
    codes = lw.rabitq.encode(vectors)
    with pytest.raises(ValueError, match="99 dimensions but the codes have 100"):
        lw.rabitq.distances(codes, queries[:, 1:])
    with pytest.raises(ValueError, match="k is 501"):
        lw.rabitq.search(codes, queries, 501)
    with pytest.raises(ValueError, match="seed is -1"):
        lw.rabitq.encode(vectors, seed=-1)
    with pytest.raises(TypeError, match="codes is ndarray"):
        lw.rabitq.distances(vectors, queries)
    with pytest.raises(TypeError, match="RaBitQ codes"):
        lw.gemm(vectors.T, codes)
    vectors[7, 3] = np.nan
    with pytest.raises(ValueError, match=r"vectors\[7, 3\] is NaN"):
        lw.rabitq.encode(vectors)
