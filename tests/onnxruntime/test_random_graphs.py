"""Patterns that overlap, share values and leak them give the stock provider's results."""

import itertools

import numpy as np
import pytest
from plugin import build, normal, session

# In these, a and b stand for earlier values, and each capital for a new one.
PIECES = [
    "A = MatMul(a, b)",
    "A = MatMul(a, w) B = Add(A, vector)",
    "A = Gemm<transB=1>(a, w, b)",
    "A = Add(a, b)",
    "A = Relu(a)",
    "A = Mul(half, a)",
    "A = Div(a, root)",
    "A = Transpose<perm=[1,0]>(a)",
    "A = Softmax(a)",
    "A = Gelu(a)",
    "A = LayerNormalization(a, vector)",
    "A = Div(a, root) B = Erf(A) C = Add(B, one) D = Mul(a, C) E = Mul(D, half)",
    "A = MatMul(a, b) B = Mul(A, half) C = Add(B, w) D = Softmax(C) E = MatMul(D, b)",
    "A = Softmax(a) B = IsNaN(A) C = Where(B, zero, A) D = MatMul(C, b)",
    """A = ReduceMean<axes=[-1]>(a) B = Sub(a, A) C = Pow(B, two) D = ReduceMean<axes=[-1]>(C)
    E = Add(D, half) F = Sqrt(E) G = Div(B, F) H = Mul(G, vector)""",
    "A = Reshape(a, image) B = Conv(A, filter, vector) C = Relu(B) D = Reshape(C, square)",
    """A = Reshape(a, image) B = Reshape(b, image) C = Conv(A, filter) D = Add(C, B)
    E = ConvTranspose(D, filter) F = Add(E, D) G = Reshape(F, square)""",
    "A = Concat<axis=1>(a, b) B = Slice(A, first, end, first, steps)",
    "A = Slice(a, end, never, first, back) B = Tanh(A)",
    "A = ReduceSum(a, first) B = Expand(A, square) C = Sub(B, b)",
    "A = Shape(a) B = Reshape(b, A) C = Sigmoid(B) D = Mul(B, C)",
    "A = Trilu(a)",  # The runtime's own, which cuts regions.
    "A = Identity(a)",
]
CONSTANTS = {"half": 0.5, "root": 2**0.5, "one": 1.0, "two": 2.0, "zero": 0.0}
CONSTANTS |= {"w": normal(4, 4) / 2, "vector": normal(4), "filter": normal(4, 4, 1, 1) / 2}
LISTS = {"image": [1, 4, 2, 2], "square": [4, 4], "first": [1], "end": [8], "steps": [2]}
LISTS |= {"never": [-9], "back": [-1]}
CONSTANTS |= {name: np.array(value) for name, value in LISTS.items()}
# Their inner values have other shapes or types.
WHOLE = ("ReduceMean", "Conv", "Concat", "ReduceSum", "Shape")


def random_model(rng):
    opset = rng.choice([17, 20])
    pieces = [piece for piece in PIECES if ("Gelu" if opset == 17 else "ReduceMean") not in piece]
    model = build("(float[4,4] x) => (float[4,4] y) { y = Neg(x) }", opset, **CONSTANTS)
    values, counter = ["x", "y"], itertools.count()
    for piece in rng.choice(pieces, 9):
        names = {key: values[-1] if rng.random() < 0.6 else rng.choice(values) for key in "ab"}
        is_whole = any(op in piece for op in WHOLE)
        for node in build(f"() => () {{ {piece} }}").graph.node:
            names[node.output[0]] = f"v{next(counter)}"
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[0] = names[node.output[0]]
            model.graph.node.append(node)
            if node.op_type != "IsNaN" and not is_whole:
                values.append(node.output[0])
        if is_whole:
            values.append(node.output[0])
    for name in {values[-1], *rng.choice(values[2:], rng.integers(3))}:
        model.graph.output.add().CopyFrom(model.graph.output[0])
        model.graph.output[-1].name = name
    return model


@pytest.mark.parametrize("optimize", [False, True])
def test_random_graphs_give_the_stock_results(optimize):
    feeds, groups = {"x": normal(4, 4) / 2}, 0
    for seed in range(500):
        model = random_model(np.random.default_rng(seed))
        ours, stock = (session(model, p, optimize=optimize) for p in ({}, None))
        groups += sum(p.ep_name == "lanewise" for p in ours.get_provider_graph_assignment_info())
        for got, want in zip(ours.run(None, feeds), stock.run(None, feeds), strict=True):
            slack = 1e-4 * max(1, np.abs(want).max())
            np.testing.assert_allclose(got, want, atol=slack, err_msg=f"seed {seed}")
    assert groups > 500
