"""Which nodes are fused, which stay with the runtime, and that the answers are the same."""

import numpy as np
import pytest
from plugin import (
    SERVES_MASKED_ATTENTION,
    SERVES_NESTED_GRAPHS,
    build,
    check,
    group,
    normal,
    run,
    session,
)

import lanewise as lw

W = normal(8, 6) / 4
GELU = {"root": 2**0.5, "inverse": 0.5**0.5, "one": 1.0, "half": 0.5}
LINEAR = "(float[a,b,8] x) => (float[a,b,6] y) {{ p = MatMul(x, w) {} }}"


@pytest.mark.parametrize(
    ("ending", "ops"),
    [
        ("y = Add(bias, p)", "Add"),
        ("y = Relu(p)", "Relu"),
        ("s = Add(p, bias) y = Gelu(s)", "Add Gelu"),
        ('g = Gelu<approximate="tanh">(p) y = Add(g, bias)', "GeluTanh Add"),
        ("s = Add(p, bias) g = Relu(s) y = Add(bias, g)", "Add Relu Add"),
    ],
)
@pytest.mark.parametrize("shape", [(2, 5, 8), (2, 0, 8)])
def test_a_product_takes_its_ending(ending, ops, shape):
    model = build(LINEAR.format(ending), 20, w=W, bias=normal(6))
    check(model, [f"MatMul {ops}"], x=normal(*shape))


def test_an_addend_may_broadcast_the_product():
    text = """(float[m,8] x, float[a,b,c] r) => (float[a,b,6] y) {
        p = Gemm<transB=1, alpha=0.5, beta=2.0>(x, w, c) y = Add(p, r) }"""
    model = build(text, w=W.T.copy(), c=normal(6))
    check(model, ["Gemm Add"], x=normal(1, 8), r=normal(3, 4, 1))


def test_an_add_may_widen_one_column():
    model = build(LINEAR.format("y = Add(p, bias)"), w=normal(8, 1), bias=normal(6))
    check(model, ["MatMul Add"], x=normal(2, 5, 8))


def test_two_products_share_no_add():
    model = build(LINEAR.format("q = MatMul(x, w) y = Add(p, q)"), w=W)
    check(model, ["MatMul Add", "MatMul"], x=normal(2, 5, 8))


def test_a_value_that_is_read_elsewhere_ends_the_group():
    check(
        build(LINEAR.format("r = Relu(p) y = Add(r, p)"), w=W),
        ["MatMul", "Relu Add"],
        x=normal(2, 5, 8),
    )
    text = "(float[5,8] x) => (float[5,6] p, float[5,6] y) { p = MatMul(x, w) y = Gelu(p) }"
    check(build(text, 20, w=W), ["MatMul", "Gelu"], x=normal(5, 8))


def test_nested_graphs_are_served_and_see_outer_values():
    text = """(float[5,8] x, bool flag) => (float[5,6] y, float[5,6] z) {
        p = MatMul(x, w) y = Relu(p)
        z = If(flag) <
            then_branch = a () => (float[5,6] t) { q = MatMul(x, w) t = Add(q, p) },
            else_branch = b () => (float[5,6] e) { e = Neg(p) }> }"""
    groups = ["MatMul", "Relu", *["MatMul Add"] * SERVES_NESTED_GRAPHS]
    check(build(text, w=W), groups, x=normal(5, 8), flag=np.array(True))


def test_weights_that_an_input_may_replace_are_not_packed():
    model = build("(float[5,8] x, float[8,6] w) => (float[5,6] y) { y = MatMul(x, w) }", w=W)
    check(model, ["MatMul"], x=normal(5, 8), w=-W)
    check(model, ["MatMul"], x=normal(5, 8))


@pytest.mark.parametrize("start", ["Div(p, root)", "Mul(inverse, p)"])
@pytest.mark.parametrize(
    "end",
    [
        "h = Mul(p, s) y = Mul(h, half)",
        "h = Mul(half, p) y = Mul(h, s)",
        "h = Mul(s, half) y = Mul(p, h)",
    ],
)
def test_gelu_is_found_in_its_formula(start, end):
    formula = f"d = {start} e = Erf(d) s = Add(e, one) {end}"
    check(build(f"(float[n] p) => (float[n] y) {{ {formula} }}", **GELU), ["Gelu"], p=normal(40))
    check(build(LINEAR.format(formula), w=W, **GELU), ["MatMul Gelu"], x=normal(2, 5, 8))


@pytest.mark.parametrize(
    ("gelu", "ops"),
    [
        ("y = Gelu(p)", "Gelu"),
        ('y = Gelu<approximate="tanh">(p)', "GeluTanh"),
        (
            "d = Div(p, root) e = Erf(d) s = Add(e, one) h = Mul(p, s) y = Mul(h, half)",
            "Gelu",
        ),
    ],
)
@pytest.mark.parametrize("shape", [(70,), (3, 101, 70), (4, 1), (0, 70)])
def test_gelu_takes_its_bias_and_keeps_its_bits(gelu, ops, shape):
    bias, x = normal(70), normal(*shape)
    model = build(f"(float[] x) => (float[] y) {{ p = Add(b, x) {gelu} }}", 20, b=bias, **GELU)
    check(model, [f"Add {ops}"], x=x)
    alone = build(f"(float[] p) => (float[] y) {{ {gelu} }}", 20, **GELU)
    np.testing.assert_array_equal(
        session(model, {}, threads=2).run(None, {"x": x}),
        session(alone, {}).run(None, {"p": x + bias}),
    )


@pytest.mark.parametrize("wrong", [{"root": 1.414}, {"one": 2.0}, {"half": 0.25}])
def test_a_formula_that_only_resembles_gelu_runs_as_it_is_written(wrong):
    text = """(float[n] x) => (float[n] y) {
        d = Div(x, root) e = Erf(d) s = Add(e, one) h = Mul(x, s) y = Mul(h, half) }"""
    check(build(text, **GELU | wrong), ["Div Erf Add Mul Mul"], x=normal(40))


def layer_norm(axis=-1, **changes):
    text = f"""(float[a,b] x) => (float[a,8] y) {{
        m = ReduceMean<axes=[{axis}]>(x) d = Sub(x, m) s = Pow(d, two)
        v = ReduceMean<axes=[{axis}]>(s) e = Add(v, eps) r = Sqrt(e) z = Div(d, r)
        g = Mul(z, weight) y = Add(g, bias) }}"""
    constants = {"two": 2.0, "eps": 0.1, "weight": normal(8), "bias": -normal(8)}
    return build(text, **constants | changes)


def test_layer_norm_is_found_in_its_formula():
    core, x = "ReduceMean Sub Pow ReduceMean Add Sqrt Div", normal(5, 8)
    check(layer_norm(), [f"{core} Mul Add"], x=x)
    check(layer_norm(), [f"{core} Mul Add"], x=normal(5, 1))
    check(layer_norm(weight=normal(5, 1)), [core, "Mul Add"], x=x)
    apart = ["ReduceMean", "Sub", "Pow", "ReduceMean", "Add Sqrt Div Mul Add"]
    check(layer_norm(axis=0), apart, x=x)
    check(layer_norm(two=4.0), apart, x=x)


@pytest.mark.parametrize("square", ["Pow(x, two)", "Mul(x, x)"])
@pytest.mark.parametrize(
    ("division", "ops"), [("z = Div(x, r)", "Div"), ("i = Reciprocal(r) z = Mul(x, i)", "Div Mul")]
)
def test_rms_norm_is_found_in_its_formula(square, division, ops):
    text = f"""(float[a,8] x) => (float[a,8] y) {{
        s = {square} v = ReduceMean(s, last) e = Add(v, eps) r = Sqrt(e) {division}
        y = Mul(weight, z) }}"""
    model = build(text, 18, two=2.0, eps=0.1, last=np.array([-1]), weight=normal(8))
    check(model, [f"{square[:3]} ReduceMean Add Sqrt {ops} Mul"], x=normal(5, 8))


@pytest.mark.parametrize("other", [(70,), (1, 1), (301, 1), (301, 70), (3, 1, 70), (3, 301, 70)])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_chain_has_the_bits_of_its_nodes(other, threads):
    text = """(float[] x, float[] r) => (float[] y) {
        a = Add(x, r) b = Tanh(a) c = Mul(a, b) d = Sub(c, x) y = Div(d, b) }"""
    x, r = normal(3, 301, 70), normal(*other)
    (y,), groups = run(build(text), {"x": x, "r": r}, threads=threads)
    assert groups == {group("Add Tanh Mul Sub Div"): 1}
    np.testing.assert_array_equal(y, ((x + r) * lw.tanh(x + r) - x) / lw.tanh(x + r))


@pytest.mark.parametrize("shape", [(2, 5, 6), (4, 15)])
def test_a_gemm_takes_its_ending_through_a_reshape(shape):
    text = """(float[10,8] x, float[] r) => (float[] y) {
        p = Gemm(x, w, bias) s = Reshape(p, shape) g = Relu(s) y = Add(g, r) }"""
    model = build(text, w=W, bias=normal(6), shape=np.array(shape))
    check(model, ["Gemm Reshape Relu Add"], x=normal(10, 8), r=normal(*shape))


def test_attention_weights_may_be_reshaped_on_their_way_or_as_an_output():
    text = """(float[6,5,4] q, float[6,4,5] k) => (float[6,5,4] y {}) {{
        t = MatMul(q, k) p = Softmax(t) s = Reshape(p, heads) u = Reshape(s, flat)
        y = MatMul(u, q) }}"""
    shapes = {"heads": np.array([2, 3, 5, 5]), "flat": np.array([6, 5, 5])}
    feeds = {"q": normal(6, 5, 4), "k": normal(6, 4, 5)}
    check(build(text.format(""), **shapes), ["MatMul Softmax Reshape Reshape MatMul"], **feeds)
    shown = build(text.format(", float[2,3,5,5] s"), **shapes)
    check(shown, ["MatMul", "Softmax Reshape", "MatMul"], **feeds)


@pytest.mark.parametrize("perm", [[0, 1, 3, 2], [1, 2, 0, 3], [3, 2, 1, 0]])
def test_a_product_takes_scalings_on_either_side_of_a_transpose(perm):
    text = f"""(float[3,3,3,3] a, float[3,3,3,3] b) => (float[3,3,3,3] y) {{
        h = Mul(half, a) at = Transpose<perm={perm}>(h) bt = Transpose(b) s = Mul(bt, half)
        p = MatMul(at, s) y = Div(p, three) }}"""
    a = normal(3, 3, 3, 3)
    check(build(text, half=0.5, three=3.0), ["Mul Mul MatMul Div"], a=a, b=a + 1)


def test_constant_matrices_around_a_softmax_stay_packed_products():
    text = "(float[5,8] x) => (float[5,8] y) { t = MatMul(x, w) p = Softmax(t) y = MatMul(p, w) }"
    check(build(text, w=normal(8, 8) / 4), ["MatMul", "Softmax", "MatMul"], x=normal(5, 8))


def test_layer_norm_gives_only_the_statistics_that_are_read():
    text = "(float[5,8] x) => ({}) {{ y, mean, inverse = LayerNormalization(x, w) }}"
    model = build(text.format("float[5,1] inverse, float[5,8] y"), w=normal(8))
    check(model, ["LayerNormalization"], x=normal(5, 8))
    check(
        build(text.format("float[5,1] mean"), w=normal(8)), ["LayerNormalization"], x=normal(5, 8)
    )


ATTENTION = """(float[a,b,c,d] q, float[e,f,g,h] k, float[i,j,l,m] v, float[n,o,r,s] mask)
    => (float[?,?,?,?] y {}) {{
    qt = Transpose<perm=[0,2,1,3]>(q) kt = Transpose<perm=[0,2,3,1]>(k)
    vt = Transpose<perm=[0,2,1,3]>(v) {} p = Softmax(logits)
    yt = MatMul(p, vt) y = Transpose<perm=[2,0,1,3]>(yt) }}"""
MASKED = "t = MatMul(qt, kt) u = Div(t, three) logits = Add(mask, u)"


@pytest.mark.parametrize(
    ("logits", "ops"),
    [
        (MASKED, "Div Add"),
        ("logits = MatMul(qt, kt)", ""),
        ("qs = Mul(qt, half) ks = Mul(half, kt) logits = MatMul(qs, ks)", "Mul Mul"),
    ],
)
@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 5, 3, 4), (2, 7, 3, 4), (2, 7, 3, 6), (2, 1, 1, 7)],
        [(1, 1, 1, 4), (1, 7, 3, 4), (2, 7, 1, 6), (1, 1, 5, 7)],
    ],
)
def test_attention_is_found_around_softmax(logits, ops, shapes):
    feeds = {name: normal(*s) for name, s in zip(["q", "k", "v", "mask"], shapes, strict=True)}
    model = build(ATTENTION.format("", logits), three=3.0, half=0.5)
    check(model, [f"MatMul Softmax MatMul {ops}"], **feeds)


@pytest.mark.parametrize("zero", [0.0, 0.5])
def test_attention_takes_the_guard_that_zeroes_hidden_rows(zero):
    text = """(float[2,5,4] q, float[2,4,5] k, float[5,5] mask) => (float[2,5,4] y) {
        t = MatMul(q, k) u = Add(t, mask) p = Softmax(u)
        n = IsNaN(p) w = Where(n, zero, p) y = MatMul(w, q) }"""
    mask = np.triu(np.full((5, 5), -np.inf, np.float32))
    whole, parts = (
        ["MatMul Add Softmax IsNaN Where MatMul"],
        ["MatMul Add", "Softmax", "IsNaN Where", "MatMul"],
    )
    feeds = {"q": normal(2, 5, 4), "k": normal(2, 4, 5), "mask": mask}
    check(build(text, zero=zero), parts if zero else whole, **feeds)


def test_attention_whose_weights_are_read_runs_in_parts():
    model = build(ATTENTION.format(", float[?,?,?,?] p", MASKED), three=3.0)
    x = normal(2, 5, 3, 4)
    check(model, ["MatMul Div Add", "Softmax", "MatMul"], q=x, k=-x, v=x, mask=normal(2, 1, 1, 5))


def test_the_attention_operator_splits_heads():
    text = """(float[2,5,16] q, float[2,7,8] k, float[2,7,6] v) => (float[2,5,12] y) {
        y = Attention<q_num_heads=4, kv_num_heads=2, is_causal=1>(q, k, v) }"""
    groups = ["Attention"] if SERVES_MASKED_ATTENTION else []
    check(build(text, 23), groups, q=normal(2, 5, 16), k=normal(2, 7, 8), v=normal(2, 7, 6))


@pytest.mark.parametrize(
    ("opset", "outputs", "nodes"),
    [
        (23, "y", "y = Attention<softcap=2.0>(x, x, x)"),
        (23, "y z", "y, z, u = Attention(x, x, x, , x, x)"),
        (23, "y z", "y, t, u, z = Attention(x, x, x)"),
        (17, "y", "d = Cast<to=11>(x) p = MatMul(d, d) y = Cast<to=1>(p)"),
        (17, "y", "d = Cast<to=6>(x) p = MatMul(d, d) y = Cast<to=1>(p)"),
    ],
)
def test_what_is_not_served_falls_back(opset, outputs, nodes):
    results = ", ".join(f"float[?,?,?,?] {name}" for name in outputs.split())
    check(
        build(f"(float[2,3,4,4] x) => ({results}) {{ {nodes} }}", opset), [], x=normal(2, 3, 4, 4)
    )


def test_any_rank_is_served():
    shape = [1] * 8 + [4]
    text = "(float{0} x) => (float{0} y) {{ y = Softmax(x) }}"
    check(build(text.format(shape)), ["Softmax"], x=normal(*shape))


@pytest.mark.parametrize(
    ("x", "r"), [((8,), (6,)), ((8,), (3, 6)), ((8,), (1, 1)), ((2, 5, 8), ())]
)
def test_an_unknown_rank_is_served(x, r):
    text = """(float[] x, float[] r) => (float[] y) {
        n = LayerNormalization(x, g) p = MatMul(n, w) s = Add(p, r) y = Softmax(s) }"""
    model = build(text, w=W, g=normal(8))
    check(model, ["LayerNormalization", "MatMul Add", "Softmax"], x=normal(*x), r=normal(*r))


@pytest.mark.parametrize(
    ("node", "shape", "cause"),
    [
        ("MatMul(x, w)", (), r"\[\] by \[8, 6\]"),
        ("Gemm(x, w)", (2, 5, 8), r"\[2, 5, 8\] by \[8, 6\]"),
        ("LayerNormalization<axis=2>(x, w)", (8, 6), "no axis 2"),
        ("Softmax<axis=2>(x)", (8, 6), "no axis 2"),
    ],
)
def test_an_unknown_rank_that_turns_out_wrong_is_named(node, shape, cause):
    ours = session(build(f"(float[] x) => (float[] y) {{ y = {node} }}", w=W), {})
    with pytest.raises(Exception, match=f"lanewise: .*{cause}"):
        ours.run(None, {"x": normal(*shape)})


def test_bad_shapes_name_their_cause_and_leave_the_session_usable():
    text = "(float[m,k] x, float[a,b] r) => (float[m,6] y) { p = MatMul(x, w) y = Add(p, r) }"
    ours = session(build(text, w=W), {}, optimize=False)
    with pytest.raises(Exception, match=r"lanewise: gemm: .*5x7"):
        ours.run(None, {"x": normal(5, 7), "r": normal(5, 6)})
    with pytest.raises(Exception, match=r"lanewise: \[4, 6\] does not broadcast to \[5, 6\]"):
        ours.run(None, {"x": normal(5, 8), "r": normal(4, 6)})
    (y,) = ours.run(None, {"x": np.eye(8, dtype=np.float32), "r": np.zeros_like(W)})
    np.testing.assert_array_equal(y, W)
