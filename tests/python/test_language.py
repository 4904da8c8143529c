import pickle

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

import lanewise as lw

RANDOM = np.random.default_rng(0)
# Where each format has its f16 numbers.
HALVES = {
    "Q4_0": [0],
    "Q4_1": [0, 2],
    "Q5_0": [0],
    "Q5_1": [0, 2],
    "Q8_0": [0],
    "Q2_K": [80, 82],
    "Q3_K": [108],
    "Q4_K": [0, 2],
    "Q5_K": [0, 2],
    "Q6_K": [208],
    "IQ4_NL": [0],
    "IQ4_XS": [0],
    "TQ2_0": [64],
    "MXFP4": [],
}


def blocks(name, rows, k):
    length, size = gguf.GGML_QUANT_SIZES[Type[name]]
    data = RANDOM.integers(0, 256, (*rows, k // length, size), np.uint8)
    for at in HALVES[name]:
        data[..., at + 1] &= 0xBF  # Any finite f16 below 2, subnormals too.
    if name == "MXFP4":
        data[..., 0] %= 140
    return data.reshape(*rows, -1)


@pytest.mark.parametrize("name", HALVES)
def test_each_format_means_what_the_gguf_package_says(name, tmp_path):
    data = blocks(name, (48,), 512)
    w, want = lw.from_gguf(data, name), gguf.quants.dequantize(data, Type[name]).T
    assert (w.shape, w.bits, w.nbytes) == ((512, 48), name, data.nbytes + 64)
    assert w.dequantize().tobytes() == want.tobytes()
    np.testing.assert_array_equal(w.dequantize([47, 3]), want[:, [47, 3]])
    a = RANDOM.standard_normal((5, 512), np.float32)
    exact = a.astype(np.float64) @ want
    assert np.linalg.norm(lw.gemm(a, w) - exact) < 0.02 * np.linalg.norm(exact)
    w.save(tmp_path / "w")
    copies = lw.load(tmp_path / "w"), pickle.loads(pickle.dumps(w)), lw.from_gguf(data, Type[name])
    for copy in copies:
        np.testing.assert_array_equal(copy.to_gguf(), data)


def test_bad_tensors_are_refused():
    data = blocks("Q4_K", (3,), 256)
    with pytest.raises(ValueError, match="143 bytes, but Q4_K's blocks have 144 each"):
        lw.from_gguf(data[:, :-1], "Q4_K")
    with pytest.raises(ValueError, match="'IQ2_XS', which is none of 'Q4_0'"):
        lw.from_gguf(data, Type.IQ2_XS)
    with pytest.raises(TypeError, match="data is f32 but must be u8"):
        lw.from_gguf(data.view(np.float32), "Q4_K")
    data[2, 3] = 0x7C
    with pytest.raises(ValueError, match="in block 0 of row 2, a scale is not finite"):
        lw.from_gguf(data, "Q4_K")
    with pytest.raises(TypeError, match="did not come from from_gguf"):
        lw.quantize(np.ones((32, 2), np.float32)).to_gguf()


def test_rows_round_to_q8_0_as_the_gguf_package_does():
    x = RANDOM.standard_normal((3, 50, 64)).astype(np.float16).astype(np.float32)
    np.testing.assert_array_equal(lw.quantize_q8_0(x), gguf.quants.quantize(x, Type.Q8_0))


def test_a_mixture_routes_each_token_to_its_best_experts():
    data, a = blocks("Q4_0", (5, 32), 64), RANDOM.standard_normal((7, 64), np.float32)
    scores = RANDOM.standard_normal((7, 5), np.float32)
    best, ids = lw.top_k(scores, 2)
    np.testing.assert_array_equal(ids, np.argsort(-scores)[:, :2])
    np.testing.assert_array_equal(best, np.take_along_axis(scores, ids, 1))
    stack = lw.from_gguf(data, "Q4_0")
    plain = gguf.quants.dequantize(data, Type.Q4_0).swapaxes(1, 2)
    for b, experts in ((stack, [lw.from_gguf(x, "Q4_0") for x in data]), (plain, plain)):
        want = [[lw.gemm(row, experts[i]) for i in own] for row, own in zip(a, ids, strict=True)]
        np.testing.assert_array_equal(lw.gemm_experts(a, b, ids.tolist(), experts=5), want)
    with pytest.raises(TypeError, match="need the number of experts"):
        lw.gemm_experts(a, stack, ids)
    with pytest.raises(ValueError, match="does not hold 3 experts"):
        lw.gemm_experts(a, stack, ids, experts=3)
    with pytest.raises(ValueError, match="k is 6, but the axis of x has 5"):
        lw.top_k(scores, 6)


@pytest.mark.parametrize("interleaved", [False, True])
def test_rope_is_exact_at_a_million(interleaved):
    x, positions = RANDOM.standard_normal((2, 3, 64), np.float32), np.arange(3) + 10**6
    factors = np.linspace(1, 8, 32)
    first = np.s_[..., ::2] if interleaved else np.s_[..., :32]
    second = np.s_[..., 1::2] if interleaved else np.s_[..., 32:]
    angles = positions[:, None] * 5e5 ** (-np.arange(32) / 32) / factors
    y = lw.rope(x, positions, 5e5, interleaved, factors=factors)
    want = (x[first] + 1j * x[second]) * np.exp(1j * angles)
    np.testing.assert_allclose(y[first] + 1j * y[second], want, rtol=4e-7)


def test_gates_fuse_into_products_with_the_same_bits():
    a, gate, up = (RANDOM.standard_normal((9, 9), np.float32) for _ in range(3))
    for gated, name in ((lw.swiglu, "silu"), (lw.geglu, "gelu"), (lw.geglu_tanh, "gelu_tanh")):
        y = lw.gemm(a, gate, activation=name)
        lw.gemm(a, up, scale=y, out=y)
        np.testing.assert_array_equal(y, gated(lw.gemm(a, gate), lw.gemm(a, up)))


def test_attention_reads_pages_of_codes_with_sinks_and_a_cap():
    q, sinks = RANDOM.standard_normal((1, 2, 3, 32), np.float32), np.float32([0.5, 2])
    cache = lw.quantize_q8_0(RANDOM.standard_normal((1, 1, 12, 32), np.float32))
    y = lw.attention(q, cache, cache, pages=[[2, 0]], page_size=4, sinks=sinks, soft_cap=2)
    keys = gguf.quants.dequantize(cache, Type.Q8_0)[0, 0, [8, 9, 10, 11, 0, 1, 2, 3]]
    terms = np.exp(2 * np.tanh(q.astype(np.float64) @ keys.T / 32**0.5 / 2))
    want = terms @ keys / (terms.sum(-1, keepdims=True) + np.exp(sinks)[:, None, None])
    np.testing.assert_allclose(y, want, atol=2e-6)
