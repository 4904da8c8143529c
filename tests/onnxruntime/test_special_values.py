"""Masks, NaN and infinities give what the stock provider gives."""

import numpy as np
import pytest
from plugin import SERVES_MASKED_ATTENTION, assert_close, build, check, normal, session

LOWEST = np.finfo(np.float32).min
WRITTEN = """(float[a,b,c,d] q, float[a,b,e,d] k, float[a,b,e,f] v, float[a,1,c,e] mask)
    => (float[a,b,c,f] y) {{
    kt = Transpose<perm=[0,1,3,2]>(k) t = MatMul(q, kt) u = Add(t, mask) p = Softmax(u) {} }}"""
OPERATOR = """(float[a,b,c,d] q, float[a,g,e,d] k, float[a,g,e,f] v, {}[a,1,c,e] mask)
    => (float[a,b,c,f] y) {{ y = Attention<is_causal={}>(q, k, v{}) }}"""
FORMS = {
    "plain": build(WRITTEN.format("y = MatMul(p, v)")),
    "guarded": build(WRITTEN.format("n = IsNaN(p) w = Where(n, z, p) y = MatMul(w, v)"), z=0.0),
    "operator": build(OPERATOR.format("float", 0, ", mask"), 23),
    "operator, causal": build(OPERATOR.format("float", 1, ", mask"), 23),
    "operator, causal alone": build(OPERATOR.format("float", 1, ""), 23),
    "operator, bool": build(OPERATOR.format("bool", 0, ", mask"), 23),
    "operator, bool, causal": build(OPERATOR.format("bool", 1, ", mask"), 23),
}


def problem(form, seed):
    """Padding on either side, wholly masked rows, and up to two numbers that are not finite."""
    rng = np.random.default_rng(seed)
    queries, keys, width = rng.choice([1, 2, 7, 20]), rng.choice([1, 3, 7, 40]), rng.choice([1, 8])
    key_heads = 2 if form.startswith("operator") else 4
    feeds = {
        "q": normal(2, 4, queries, width),
        "k": normal(2, key_heads, keys, width) / 2,
        "v": normal(2, key_heads, keys, 3) * np.float32(seed % 7 != 0),
        "mask": np.zeros((2, 1, queries, keys), np.float32),
    }
    for hidden in np.s_[0, ..., : keys // 2], np.s_[1, ..., keys // 2 + 1 :], np.s_[1, :, -1]:
        feeds["mask"][hidden] = rng.choice([0, -np.inf, LOWEST])
    for name in rng.choice(list(feeds), rng.integers(3)):
        feeds[name].flat[rng.integers(feeds[name].size)] = rng.choice([np.nan, np.inf, -np.inf])
    if "bool" in form:
        feeds["mask"] = feeds["mask"] == 0
    return feeds


@pytest.mark.parametrize("form", FORMS)
def test_attention_has_onnxs_meaning(form):
    ours, stock = (session(FORMS[form], provider, optimize=False) for provider in ({}, None))
    providers = [part.ep_name for part in ours.get_provider_graph_assignment_info()]
    served = SERVES_MASKED_ATTENTION or not form.startswith("operator")
    assert (providers == ["lanewise"]) == served
    for seed in range(400):
        feeds = problem(form, seed)
        try:
            assert_close(ours.run(None, feeds), stock.run(None, feeds))
        except AssertionError as error:
            pytest.fail(f"seed {seed}: {error}")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["k", "v"])
@pytest.mark.parametrize("hidden", [-np.inf, LOWEST, -1e4])
@pytest.mark.parametrize("queries", [1, 3, 40])
def test_a_nan_in_a_long_caches_padding_spreads(form, name, hidden, queries):
    feeds = {"q": normal(1, 4, queries, 32), "k": normal(1, 4, 300, 32) / 4}
    feeds |= {"v": normal(1, 4, 300, 32), "mask": np.zeros((1, 1, queries, 300), np.float32)}
    feeds["mask"][..., -1, :20] = feeds["mask"][..., 250:] = hidden
    feeds[name][0, 0, 19, 3] = feeds[name][0, 2, 299, 31] = np.nan
    if "bool" in form:
        feeds["mask"] = feeds["mask"] == 0
    ours, stock = (session(FORMS[form], provider, optimize=False) for provider in ({}, None))
    assert_close(ours.run(None, feeds), stock.run(None, feeds))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("queries", "keys"), [(1, 20), (1, 300), (3, 1500), (40, 300)])
def test_a_nan_in_a_value_whose_weight_underflows_spreads(form, threads, queries, keys):
    key_heads = 3 if form.startswith("operator") else 6
    feeds = {"q": np.abs(normal(2, 6, queries, 40)) / 4, "k": normal(2, key_heads, keys, 40)}
    feeds |= {"v": normal(2, key_heads, keys, 40)}
    feeds["mask"] = np.zeros((2, 1, queries, keys), np.float32)
    feeds["k"][1, -1, -1], feeds["v"][1, -1, -1, -1] = -1000, np.nan
    if "bool" in form:
        feeds["mask"] = feeds["mask"] == 0
    ours = session(FORMS[form], {}, threads=threads, optimize=False).run(None, feeds)
    assert np.isnan(ours[0][1, -1, :, -1]).all()
    assert_close(ours, session(FORMS[form], optimize=False).run(None, feeds))


@pytest.mark.parametrize("form", ["plain", "operator", "operator, bool"])
@pytest.mark.parametrize("threads", [1, 2])
def test_decoding_has_the_bits_of_a_prefill(form, threads):
    if form != "plain" and not SERVES_MASKED_ATTENTION:
        pytest.skip("this runtime keeps the node")
    key_heads = 10 if form == "plain" else 5
    feeds = {"q": normal(3, 10, 40, 32), "k": normal(3, key_heads, 400, 32)}
    feeds |= {"v": -normal(3, key_heads, 400, 32), "mask": normal(3, 1, 40, 400)}
    feeds["mask"][0, ..., :150] = feeds["mask"][2, :, 1] = -np.inf
    if "bool" in form:
        feeds["mask"] = feeds["mask"] > 0
    ours = session(FORMS[form], {}, threads=threads)
    (whole,) = ours.run(None, feeds)
    few = {name: feeds[name][:, :, :2].copy() for name in ("q", "mask")}
    np.testing.assert_array_equal(ours.run(None, feeds | few)[0], whole[:, :, :2])


@pytest.mark.parametrize("form", ["plain", "guarded"])
@pytest.mark.parametrize("name", ["q", "k", "v", "mask"])
def test_a_nan_changes_no_bit_of_another_sequence(form, name):
    ours = session(FORMS[form], {}, threads=2)
    feeds = {key: normal(2, 4, 300, 64) for key in "qkv"} | {"mask": normal(2, 1, 300, 300)}
    (clean,) = ours.run(None, feeds)
    feeds[name][1, -1, 5, 5] = np.nan
    (y,) = ours.run(None, feeds)
    np.testing.assert_array_equal(y[0], clean[0])
    assert np.isnan(y[1]).any() == (form == "plain" or name == "v")


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("nodes", "ops"),
    [
        ("y = Softmax(x)", "Softmax"),
        ("y = Gelu(x)", "Gelu"),
        ("y = LayerNormalization(x, b)", "LayerNormalization"),
        ("p = MatMul(x, w) y = Relu(p)", "MatMul Relu"),
        ("y = Gemm<beta=0.0>(w, w, x)", "Gemm"),
        ("y = Gemm<alpha=0.0>(x, w, b)", "Gemm"),
    ],
)
def test_other_nodes_spread_what_is_not_finite(nodes, ops, bad, optimize):
    x = normal(4, 4)
    x[1, 2] = bad
    model = build(
        f"(float[4,4] x) => (float[4,4] y) {{ {nodes} }}", 20, w=normal(4, 4), b=normal(4)
    )
    check(model, [ops], optimize=optimize, x=x)
