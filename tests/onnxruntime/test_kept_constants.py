"""The plug-in keeps a group's constants in place of the runtime, so each is held once."""

import numpy as np
import onnx
import pytest
from plugin import SERVES_NESTED_GRAPHS, assert_close, build, check, in_new_process, normal, session

W, X = normal(8, 8) / 4, normal(5, 8)
GROWTH = """
import sys
from pathlib import Path
from plugin import normal, session

def resident():
    return 1024 * int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0])

before = resident()
ours = session(sys.argv[1], {})
ours.run(None, {"x0": normal(2, 1024)})
print(resident() - before)
"""


@pytest.mark.parametrize("external", [False, True])
def test_weights_are_held_once_however_many_nodes_read_them(external, tmp_path):
    weights = {f"w{i}": np.full((1024, 1024), i / 1024, np.float32) for i in range(16)}
    nodes = " ".join(f"x{i + 1} = MatMul(x{i}, w{i % 16})" for i in range(32))
    model = build(f"(float[2,1024] x0) => (float[2,1024] x32) {{ {nodes} }}", **weights)
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=external)
    growth, _ = in_new_process(GROWTH, tmp_path / "model.onnx")
    assert 0.9 < int(growth) / sum(w.nbytes for w in weights.values()) < 1.4


@pytest.mark.parametrize(
    ("nodes", "groups"),
    [
        ("p = Gemm<transB=1>(x, w) y = MatMul(p, w)", ["Gemm", "MatMul"]),
        ("p = MatMul(w, w) y = MatMul(x, p)", ["MatMul"]),
        ("t = Transpose(w) p = MatMul(x, t) y = MatMul(p, w)", ["MatMul", "MatMul"]),
        ("n = Neg(w) p = MatMul(n, w) s = Add(p, w) y = MatMul(x, s)", ["MatMul"]),
        ("n = Neg(w) p = Gemm(n, w, w) y = MatMul(x, p)", ["MatMul"]),
        ("p = Softmax(w) y = MatMul(x, p)", ["MatMul"]),
    ],
)
def test_a_constant_may_be_read_in_several_ways(nodes, groups):
    check(build(f"(float[5,8] x) => (float[5,8] y) {{ {nodes} }}", w=W), groups, x=X)


def test_weights_may_be_an_output_too():
    text = "(float[5,8] x) => (float[5,8] y, float[8,8] w) { y = MatMul(x, w) }"
    check(build(text, w=W), ["MatMul"], x=X)


@pytest.mark.parametrize("shape", [(0, 8), (8, 0), (8, 1)])
@pytest.mark.parametrize("rows", [1, 15, 16, 40])
def test_weights_may_be_empty_or_one_column(shape, rows):
    model = build("(float[m,k] x) => (float[m,n] y) { y = MatMul(x, w) }", w=normal(*shape))
    check(model, ["MatMul"], x=normal(rows, shape[0]))


def test_a_single_column_has_the_same_bits_for_any_batch():
    ours = session(
        build("(float[m,600] x) => (float[m,1] y) { y = MatMul(x, w) }", w=normal(600, 1)), {}
    )
    x = normal(40, 600)
    np.testing.assert_array_equal(ours.run(None, {"x": x[:3]})[0], ours.run(None, {"x": x})[0][:3])


@pytest.mark.parametrize("optimize", [False, True])
def test_nested_graphs_keep_outer_constants_and_their_own(optimize):
    text = """(float[5,8] x, bool flag, int64 turns) => (float[5,8] y) {
        y = Loop(turns, , x) <
            body = turn (int64 i, bool go, float[5,8] a) => (bool on, float[5,8] b) {
            on = Identity(go)
            p = MatMul(a, w)
            b = If(flag) <
                then_branch = yes () => (float[5,8] t) <float[8] c = {1, 2, 3, 4, 5, 6, 7, 8}> {
                    q = MatMul(p, w) t = Add(q, c) },
                else_branch = no () => (float[5,8] e) <float[8] c = {0, 1, 0, 1, 0, 1, 0, 1}> {
                    r = Gemm<transB=1>(p, w, c) e = Mul(r, half) }> }> }"""
    model = build(text, w=W / 4, half=0.5)
    ours, stock = (session(model, provider, optimize=optimize) for provider in ({}, None))
    served = [part.ep_name for part in ours.get_provider_graph_assignment_info()].count("lanewise")
    assert served == (3 if SERVES_NESTED_GRAPHS else 0)
    for flag in True, False:
        feeds = {"x": X, "flag": np.array(flag), "turns": np.array(2)}
        assert_close(ours.run(None, feeds), stock.run(None, feeds))


def test_a_boolean_mask_is_kept():
    text = "(float[1,2,5,4] x) => (float[1,2,5,4] y) { y = Attention(x, x, x, mask) }"
    model = build(text, 23, mask=np.tri(5, dtype=bool))
    feeds = {"x": normal(1, 2, 5, 4)}
    assert_close(session(model, {}).run(None, feeds), session(model).run(None, feeds))
