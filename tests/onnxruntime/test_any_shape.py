"""Whatever shapes the stock provider runs, the plug-in runs too, whatever the model's notes say."""

import numpy as np
import onnx
import pytest
from plugin import MINOR_VERSION, assert_close, build, normal, session

GELU = "d = Div({0}, root) e = Erf(d) s = Add(e, one) h = Mul({0}, s) y = Mul(h, half)"
NORM = """m = ReduceMean<axes=[{}]>(a) d = Sub(a, m) s = Pow(d, two) v = ReduceMean<axes=[{}]>(s)
    e = Add(v, half) r = Sqrt(e) z = Div(d, r) g = Mul(z, vector) y = Add(g, vector)"""
ATTEND = "u = Mul(t, half) l = Add(u, c) p = Softmax<axis={}>(l)"
# The opset, the noted rank of a, b and c, and the nodes.
GRAPHS = [
    (17, 2, "y = MatMul(a, b)"),
    (17, 2, "p = MatMul(a, b) s = Add(p, c) r = Relu(s) y = Add(a, r)"),
    (17, 3, "p = MatMul(a, matrix) q = Add(c, p) " + GELU.format("q")),
    (20, 2, 'p = MatMul(a, b) g = Gelu<approximate="tanh">(p) y = Add(g, c)'),
    (17, 2, "p = MatMul(a, vector) y = Mul(p, half)"),
    (17, 2, "s = Mul(half, a) t = Transpose<perm=[1,0]>(b) p = MatMul(s, t) y = Div(p, root)"),
    (17, 2, "t = Transpose(a) y = MatMul(t, b)"),
    (17, 3, "t = Transpose<perm=[1,2,0]>(a) p = MatMul(t, b) y = Add(p, c)"),
    (17, 2, "y = Gemm<transA=1, alpha=0.5, beta=2.0>(a, b, c)"),
    (17, 2, "p = Gemm<transB=1>(a, matrix, b) y = Add(p, c)"),
    (17, 2, GELU.format("a")),
    (20, 2, "y = Gelu(a)"),
    (20, 2, "p = Add(a, vector) y = Gelu(p)"),
    (17, 2, "y = Softmax<axis=1>(a)"),
    (17, 2, "y = Softmax(a)"),
    (11, 2, "y = Softmax(a)"),
    (17, 2, "y = LayerNormalization<axis=1>(a, b, c)"),
    (17, 2, "n, mean, inverse = LayerNormalization(a, b) y = Sum(n, mean, inverse)"),
    (17, 2, NORM.format(-1, -1)),
    (17, 2, NORM.format(1, -1)),
    (17, 2, NORM.format(-1, 1)),
    (17, 3, f"t = MatMul(a, b) {ATTEND.format(-1)} y = MatMul(p, a)"),
    (17, 3, f"t = MatMul(a, b) {ATTEND.format(2)} y = MatMul(p, b)"),
    (11, 2, f"t = MatMul(a, b) {ATTEND.format(1)} y = MatMul(p, b)"),
    (
        17,
        3,
        f"""k = Transpose<perm=[1,2,0]>(b) t = MatMul(a, k) {ATTEND.format(-1)} n = IsNaN(p)
        w = Where(n, zero, p) o = MatMul(w, a) y = Transpose<perm=[2,0,1]>(o)""",
    ),
    (23, 4, "y = Attention<q_num_heads=3, kv_num_heads=3>(a, b, b)"),
]
CONSTANTS = {"root": 2**0.5, "one": 1.0, "two": 2.0, "zero": 0.0, "half": np.float32([0.5])}
CONSTANTS |= {"vector": normal(3), "matrix": normal(3, 3)}


def model_of(opset, rank, nodes):
    """Its a, b and c have the shapes of its inputs, and notes that give them `rank` axes of 3."""
    inputs = ", ".join(f"float[?] {x}_flat, int64[?] {x}_shape" for x in "abc")
    zero = "<allowzero=1>" if opset >= 14 else ""
    reshapes = " ".join(f"{x} = Reshape{zero}({x}_flat, {x}_shape)" for x in "abc")
    model = build(f"({inputs}) => (float[] y) {{ {reshapes} {nodes} }}", opset, **CONSTANTS)
    for name in "abc" if rank else "":
        note = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [3] * rank)
        model.graph.value_info.append(note)
    return model


def random_feeds(rng, rank):
    feeds = {}
    usual = rng.choice([rank, rank, 0, 1, 2, 3, 4, 5, 9])
    for name in "abc":
        axes = usual if rng.random() < 0.7 else rng.choice([0, 1, 2, 3, 9])
        shape = rng.choice([3, 1, 0], axes, p=[0.75, 0.2, 0.05])
        shape[1:-3] = 1
        feeds[f"{name}_shape"] = shape
        feeds[f"{name}_flat"] = rng.uniform(-1, 1, shape.prod()).astype(np.float32)
    return feeds


@pytest.mark.skipif(MINOR_VERSION < 32, reason="older runtimes run shapes that do not fit")
@pytest.mark.parametrize("noted", [True, False])
@pytest.mark.parametrize(("opset", "rank", "nodes"), GRAPHS, ids=range(len(GRAPHS)))
def test_any_shapes_give_the_stock_result(opset, rank, nodes, noted):
    model = model_of(opset, rank if noted else None, nodes)
    ours, stock = (session(model, each, optimize=False) for each in ({}, None))
    if noted:
        assert "lanewise" in [part.ep_name for part in ours.get_provider_graph_assignment_info()]
    compared = 0
    for seed in range(500):
        feeds = random_feeds(np.random.default_rng(seed), rank)
        try:
            want = stock.run(None, feeds)
        except Exception:  # These shapes do not fit together.
            continue
        compared += 1
        try:
            assert_close(ours.run(None, feeds), want)
        except Exception as error:
            shapes = [feeds[f"{name}_shape"].tolist() for name in "abc"]
            pytest.fail(f"seed {seed}, shapes {shapes}: {error}")
    assert compared >= 10
