import numpy as np
import pytest

import lanewise as lw
from lanewise import compressai

RANDOM = np.random.default_rng(0)
MEANS = RANDOM.normal(0, 3, (3, 1000)).astype(np.float32)
SCALES = RANDOM.uniform(0.2, 5, (3, 1000)).astype(np.float32)
WEIGHTS = RANDOM.random((3, 1000), np.float32)
SYMBOLS = np.rint(RANDOM.normal(MEANS[0], SCALES[0])).astype(np.int32)
DATA = lw.rans.encode(SYMBOLS, MEANS, SCALES, WEIGHTS)
CDFS, SIZES, OFFSETS = (
    [[0, 30000, 65000, 65536], [0, 100, 20000, 60000, 65535, 65536]],
    [4, 6],
    [0, -2],
)


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
@pytest.mark.parametrize(
    "model", [(MEANS, SCALES, WEIGHTS), (MEANS[0], SCALES[0]), (None, SCALES), (MEANS, 2.1)]
)
def test_a_stream_is_the_same_everywhere_and_near_its_cost(model, family):
    data = lw.rans.encode(SYMBOLS, *model, family=family)
    assert 0 < len(data) - lw.rans.cost(SYMBOLS, *model, family=family) / 8 < 24
    assert len(data) <= lw.rans.bound(1000)
    for device in (lw.Device(isa=isa) for isa in lw.isas()):
        assert lw.rans.encode(SYMBOLS, *model, family=family, device=device) == data
        got = lw.rans.decode(bytearray(data), *model, family=family, device=device)
        assert got.dtype == np.int32
        np.testing.assert_array_equal(got, SYMBOLS)


def test_a_tag_is_read_back_and_checked():
    data = lw.rans.encode(SYMBOLS, MEANS, SCALES, WEIGHTS, states=4, chunk=256, tag=200)
    assert lw.rans.describe(data + b"more") == lw.rans.Info(len(data), 1000, 4, 4, 2, 200)
    assert lw.rans.describe(DATA).tag == 0
    assert lw.rans.describe(lw.rans.Encoder(tag=3).finish()).tag == 3
    with pytest.raises(ValueError, match="damaged"):
        lw.rans.decode(data[:1] + b"\1" + data[2:], MEANS, SCALES, WEIGHTS)
    with pytest.raises(ValueError, match="tag is 256, outside 0 to 255"):
        lw.rans.Encoder(tag=256)
    with pytest.raises(ValueError, match="truncated"):
        lw.rans.describe(data[:-1])


def test_steps_mix_tables_and_mixtures():
    tables = lw.rans.Tables(np.array([CDFS[1]], np.int32), offsets=-2)
    encoder = lw.rans.Encoder()
    for part in (slice(0, 1), slice(1, 1000)):
        encoder.encode(SYMBOLS[part], MEANS[:, part], SCALES[:, part], WEIGHTS[:, part])
    assert encoder.finish() == DATA

    encoder.encode_indexed([1, -2, 99], 0, tables)
    encoder.encode(SYMBOLS, MEANS, SCALES)
    decoder = lw.rans.Decoder(encoder.finish())
    assert decoder.decode_indexed([0, 0, 0], tables).tolist() == [1, -2, 99]
    with pytest.raises(ValueError, match="1000 of the stream's 1003 symbols are left"):
        decoder.finish()
    assert [decoder.decode(MEANS[:, [i]], SCALES[:, [i]])[0] for i in range(1000)] == list(SYMBOLS)
    decoder.finish()
    assert lw.rans.cost_indexed([1], [0], tables) == pytest.approx(-np.log2(5535 / 65536))


def test_the_stand_ins_take_compressais_lists():
    symbols, indexes = [0, 1, -2, 7, -(2**31), 1], [0, 0, 1, 1, 0, 1]
    data = compressai.RansEncoder().encode_with_indexes(symbols, indexes, CDFS, SIZES, OFFSETS)
    buffered, decoder = compressai.BufferedRansEncoder(), compressai.RansDecoder()
    assert decoder.decode_with_indexes(data, indexes, CDFS, SIZES, OFFSETS) == symbols
    decoder.set_stream(data)
    for part in (slice(0, 2), slice(2, 2), slice(2, 6)):
        buffered.encode_with_indexes(symbols[part], indexes[part], CDFS, SIZES, OFFSETS)
        assert decoder.decode_stream(indexes[part], CDFS, SIZES, OFFSETS) == symbols[part]
    assert buffered.flush() == data


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (
            lambda: lw.rans.encode(SYMBOLS.astype(np.float32), MEANS, SCALES),
            TypeError,
            "must be i32",
        ),
        (
            lambda: lw.rans.encode(SYMBOLS, MEANS, -SCALES),
            ValueError,
            r"scales\[0, 0\] is negative",
        ),
        (lambda: lw.rans.encode(SYMBOLS[1:], MEANS, SCALES), ValueError, "does not broadcast"),
        (lambda: lw.rans.encode(SYMBOLS, MEANS, SCALES, family="laplace"), ValueError, "family"),
        (lambda: lw.rans.Encoder(states=5), ValueError, "states is 5"),
        (lambda: lw.rans.bound(9, chunk=0), ValueError, "chunk is 0 but must be at least 1"),
        (lambda: lw.rans.decode(DATA[:-1], MEANS, SCALES, WEIGHTS), ValueError, "truncated"),
        (lambda: lw.rans.decode(b"", MEANS, SCALES, WEIGHTS), ValueError, "truncated"),
        (lambda: lw.rans.decode(DATA, MEANS, SCALES), ValueError, "the model differs"),
        (
            lambda: lw.rans.decode(DATA, MEANS[:, 1:], SCALES[:, 1:]),
            ValueError,
            "holds 1000 symbols",
        ),
        (lambda: lw.rans.Decoder(7), TypeError, "data must be bytes"),
        (
            lambda: compressai.RansEncoder().encode_with_indexes([0], [2], CDFS, SIZES, OFFSETS),
            ValueError,
            "is 2",
        ),
        (lambda: compressai.patch(object()), TypeError, "no CompressAI entropy model"),
    ],
)
def test_refusals_name_the_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
