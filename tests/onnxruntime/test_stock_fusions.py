"""The plug-in takes no node that the runtime would have fused into something faster."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from plugin import assert_close, build, check, normal, session

RNG = np.random.default_rng(0)
CONSTANTS = {
    "step": 0.05,
    "middle": np.array(128, np.uint8),
    "zero": np.array(0, np.int8),
    "codes": RNG.integers(-64, 64, (64, 64), np.int8),
    "integers": RNG.integers(-64, 64, 64, np.int32),
    "bias_step": 0.05 * 0.05,
    "steps": normal(2, 64) / 50,
    "half_steps": (normal(2, 64) / 50).astype(np.float16),
    "square": np.array([64, 64]),
    "w": normal(64, 64) / 8,
    "vector": normal(64),
}
A = "xq = QuantizeLinear(x, step, middle) a = DequantizeLinear(xq, step, middle) "
B = "b = DequantizeLinear(codes, step, zero) "
Y = " cq = QuantizeLinear(c, step, middle) y = DequantizeLinear(cq, step, middle)"
NIBBLES = "b = DequantizeLinear<axis=0, block_size=32>(nibbles, {}) "


def model_of(nodes):
    model = build(f"(float[64,64] x) => (float[64,64] y) {{ {nodes} }}", 21, **CONSTANTS)
    data = np.random.default_rng(1).bytes(2048)
    nibbles = onnx.helper.make_tensor("nibbles", onnx.TensorProto.INT4, (64, 64), data, raw=True)
    model.graph.initializer.append(nibbles)
    return model


def kernels(model, provider, folder):
    """The outputs, and a count of the kernels that ran after all of the runtime's fusions."""
    each = session(model, provider, profile=folder / "profile")
    outputs = each.run(None, {"x": normal(64, 64)})
    events = [event.get("args", {}) for event in json.loads(Path(each.end_profiling()).read_text())]
    names = (e["op_name"].partition("_")[0] for e in events if "provider" in e)
    return outputs, Counter(names)


@pytest.mark.parametrize(
    "nodes",
    [
        A + B + "c = MatMul(a, b)" + Y,
        A + B + "y = MatMul(a, b)",
        A + B + "p = MatMul(a, b) c = Relu(p)" + Y,
        A + B + "t = Transpose<perm=[1,0]>(b) c = MatMul(a, t)" + Y,
        A + B + "i = DequantizeLinear(integers, bias_step) c = Gemm<transB=1>(a, b, i)" + Y,
        A + "c = Gemm(a, w, vector)" + Y,
        A + "c = Softmax(a)" + Y,
        A + "c = Gelu(a)" + Y,
        A + "c = LayerNormalization(a, vector)" + Y,
        B + "y = MatMul(x, b)",
        B + "r = Reshape(b, square) t = Transpose<perm=[1,0]>(r) y = MatMul(x, t)",
        NIBBLES.format("steps") + "y = MatMul(x, b)",
        NIBBLES.format("steps") + "p = MatMul(x, b) y = Add(p, vector)",
        NIBBLES.format("half_steps") + "f = Cast<to=1>(b) y = MatMul(x, f)",
        """q, s, z = DynamicQuantizeLinear(x) i = MatMulInteger(q, codes, z, zero)
        f = Cast<to=1>(i) both = Mul(s, step) p = Mul(f, both) y = Add(p, vector)""",
        "t = Transpose<perm=[1,0]>(x) p = MatMul(w, t) q = MatMul(t, w) y = Max(p, q)",
    ],
)
def test_the_runtime_runs_its_own_kernels(nodes, tmp_path):
    model = model_of(nodes)
    (ours, our_kernels), (stock, its_kernels) = (kernels(model, p, tmp_path) for p in ({}, None))
    assert our_kernels == its_kernels
    np.testing.assert_array_equal(ours, stock)


def test_float_nodes_beside_quantised_ones_are_still_served(tmp_path):
    model = model_of(NIBBLES.format("steps") + "p = MatMul(x, b) g = Softmax(p) y = MatMul(g, w)")
    ours, ran = kernels(model, {}, tmp_path)
    assert ran == {"MatMulNBits": 1, "lanewise": 2}
    assert_close(ours, kernels(model, None, tmp_path)[0])


@pytest.mark.parametrize(
    "gelu",
    [
        "y = Gelu(c)",
        "s = Add(c, shift) y = Gelu(s)",
        "d = Div(c, root) e = Erf(d) s = Add(e, one) h = Mul(c, s) y = Mul(h, half)",
    ],
)
def test_the_gelu_of_a_convolution_stays_in_the_runtimes_layout(gelu):
    text = f"(float[1,8,5,5] x) => (float[1,8,5,5] y) {{ c = Conv(x, w) {gelu} }}"
    constants = {"w": normal(8, 8, 1, 1), "shift": normal(8, 1, 1)}
    model = build(text, 20, root=2**0.5, one=1.0, half=0.5, **constants)
    check(model, [], optimize=True, x=normal(1, 8, 5, 5))


def test_a_gelu_leaves_its_bias_to_a_quantised_product():
    nodes = NIBBLES.format("steps") + "p = MatMul(x, b) s = Add(p, vector) y = Gelu(s)"
    ours = session(model_of(nodes), {})
    (part,) = (p for p in ours.get_provider_graph_assignment_info() if p.ep_name == "lanewise")
    assert [node.op_type for node in part.get_nodes()] == ["Gelu"]


def test_a_product_leaves_the_scaling_that_ends_a_gelu():
    text = """(float[5,8] x) => (float[5,6] y) {
        d = Div(x, root) e = Erf(d) s = Add(e, one) h = Mul(x, s) g = Mul(h, half)
        y = MatMul(g, w) }"""
    model = build(text, root=2**0.5, one=1.0, half=0.5, w=normal(8, 6))
    check(model, ["Div Erf Add Mul Mul", "MatMul"], x=normal(5, 8))


def test_constant_matrices_around_a_softmax_stay_packed_products():
    text = "(float[5,8] x) => (float[5,8] y) { t = MatMul(x, w) p = Softmax(t) y = MatMul(p, w) }"
    check(build(text, w=normal(8, 8) / 4), ["MatMul", "Softmax", "MatMul"], x=normal(5, 8))


def test_a_product_folds_a_transpose_in_the_default_order():
    text = """(float[5,8] a, float[6,8] b) => (float[5,6] y) {
        s = Mul(b, half) t = Transpose(s) y = MatMul(a, t) }"""
    check(build(text, half=0.5), ["Mul Transpose MatMul"], a=normal(5, 8), b=normal(6, 8))


@pytest.mark.parametrize("perm", [[0, 1, 3, 2], [1, 2, 0, 3], [1, 2, 3, 0]])
def test_a_product_folds_the_transposes_and_scalings_that_the_runtime_would(perm):
    text = f"""(float[3,3,3,3] a, float[3,3,3,3] b) => (float[3,3,3,3] y) {{
        at = Transpose<perm={perm}>(a) bt = Transpose<perm={perm}>(b) s = Mul(bt, half)
        p = MatMul(at, s) y = Div(p, three) }}"""
    a = normal(3, 3, 3, 3)
    check(build(text, half=0.5, three=3.0), ["Transpose Transpose Mul MatMul Div"], a=a, b=a + 1)
