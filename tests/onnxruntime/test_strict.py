"""`lanewise.onnxruntime.session`, strict mode, and the constants that lanewise evaluates."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from plugin import assert_close, build, calls, in_new_process, left, normal, session

import lanewise as lw

X = {"x": normal(1, 4, 6, 6)}
VARYING = build(
    """(float[1,4,6,6] x, bool flag) => (float[] y) {
    a = Tanh(x) [local_response] b = LRN<size=3>(a) c = Tile(b, twice)
    y = If(flag) <
        then_branch = yes () => (float[] t) { t = LpPool<kernel_shape=[2,2]>(c) },
        else_branch = no () => (float[] e) { e = Exp(c) }> }""",
    twice=np.array([1, 1, 2, 2]),
).SerializeToString()
PLAIN = build("(float[1,4,6,6] x) => (float[1,4,6,6] y) { y = Exp(x) }").SerializeToString()


def test_one_call_opens_a_model_in_a_new_process(tmp_path):
    (tmp_path / "model.onnx").write_bytes(PLAIN)
    code = """import sys, pathlib, lanewise.onnxruntime
for model in sys.argv[1], pathlib.Path(sys.argv[1]):
    ours = lanewise.onnxruntime.session(model)
    print(type(ours).__name__, ours.get_providers()[0])"""
    printed, _ = in_new_process(code, tmp_path / "model.onnx")
    assert printed == "InferenceSession lanewise\n" * 2


def test_the_options_count_and_are_left_as_they_were():
    options = ort.SessionOptions()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    for isa in "portable", None:
        ours = lw.onnxruntime.session(PLAIN, options, isa=isa, strict=True)
        assert left(ours) == []
        np.testing.assert_array_equal(ours.run(None, X)[0], lw.exp(X["x"]))
    assert left(ort.InferenceSession(PLAIN, options, ["CPUExecutionProvider"])) == ["Exp"]
    with pytest.raises(Exception, match="mmx"):
        lw.onnxruntime.session(PLAIN, isa="mmx")


def test_strict_names_every_node_that_may_vary_and_one_call_lists_them():
    with pytest.raises(Exception, match=r"(?s)depend on the machine.*LpPool t.*LRN local_response"):
        lw.onnxruntime.session(VARYING, strict=True)
    assert lw.onnxruntime.varying_nodes(VARYING) == ["LpPool t", "LRN local_response"]
    assert lw.onnxruntime.varying_nodes(PLAIN) == []
    feeds = X | {"flag": np.array(True)}
    assert_close(
        lw.onnxruntime.session(VARYING).run(None, feeds), session(VARYING).run(None, feeds)
    )


@pytest.mark.parametrize(
    ("nodes", "named"),
    [
        ("y = LRN<size=3>(x)", ["LRN y"]),
        ("c = LRN<size=3>(w) y = Add(x, c)", ["LRN c"]),  # The runtime would have folded it.
        ("d = Cast<to=11>(x) e = Exp(d) y = Cast<to=1>(e)", ["Exp e"]),
        ("h = Cast<to=10>(x) e = Mul(h, h) y = Cast<to=1>(e)", ["Mul e"]),
        ("a = Add(x, w) b = Trilu(a) y = Max(a, b)", []),
    ],
)
def test_only_nodes_that_round_as_they_like_are_named(nodes, named):
    model = build(f"(float[1,4,6,6] x) => (float[1,4,6,6] y) {{ {nodes} }}", w=X["x"])
    assert lw.onnxruntime.varying_nodes(model.SerializeToString()) == named


def test_a_models_functions_are_judged_by_their_nodes():
    text = """(float[1,4,6,6] x) => (float[1,4,6,6] y) { a = Exp(x) y = local.f(a) }
        <domain: "local", opset_import: ["": 17]> f (p) => (q) { q = Tanh(p) }"""
    (y,) = lw.onnxruntime.session(build(text).SerializeToString(), strict=True).run(None, X)
    np.testing.assert_array_equal(y, lw.tanh(lw.exp(X["x"])))


def test_strict_refuses_a_session_that_saves_its_model(tmp_path):
    options = ort.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    assert lw.onnxruntime.varying_nodes(PLAIN, options) == ["Exp y"]


def not_folding(options):
    options.add_session_config_entry("optimization.disable_specified_optimizers", "ConstantFolding")


def test_strict_refuses_a_runtime_that_folds_constants():
    with pytest.raises(Exception, match="strict needs ConstantFolding in"):
        session(PLAIN, {"strict": "1"})
    assert left(session(PLAIN, {"strict": "1"}, configure=not_folding)) == []


@pytest.mark.parametrize(("middle", "regions"), [("Transpose(e)", 1), ("Trilu(e)", 2)])
def test_lanewise_evaluates_constants_once(middle, regions):
    w, x = normal(6, 6), normal(3, 6)
    nodes = f"e = Exp(w) m = {middle} s = Sin(m) y = MatMul(x, s)"
    model = build(f"(float[3,6] x) => (float[3,6] y) {{ {nodes} }}", w=w)
    assert calls(model, configure=not_folding)[1] == [[]] * (regions - 1) + [["MatMul"]]
    ours = lw.onnxruntime.session(model.SerializeToString(), strict=True)
    weights = lw.sin(lw.exp(w).T if regions == 1 else np.triu(lw.exp(w)))
    for _ in range(2):
        np.testing.assert_array_equal(ours.run(None, {"x": x})[0], lw.gemm(x, weights))


@pytest.mark.parametrize(
    ("node", "mean", "deviation"),
    [
        ("RandomNormalLike<mean=1.0, scale=2.0, seed=3.0>(x)", 1, 2),
        ("RandomNormal<shape=[300,300]>()", 0, 1),
        ("RandomUniformLike<low=-1.0, high=5.0>(x)", 2, 3**0.5),
    ],
)
def test_random_numbers_are_the_same_in_each_session_and_new_in_each_run(node, mean, deviation):
    model = build(f"(float[300,300] x) => (float[300,300] y) {{ y = {node} }}").SerializeToString()
    one, other = (lw.onnxruntime.session(model, isa=isa, strict=True) for isa in (None, "portable"))
    first, second, again = (x.run(None, {"x": normal(300, 300)})[0] for x in (one, one, other))
    np.testing.assert_array_equal(again, first)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.02
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=0.03)


def test_random_numbers_without_a_seed_are_otherwise_the_runtimes():
    model = build("(float[3] x) => (float[3] y) { y = RandomNormalLike(x) }")
    assert left(session(model, {})) == ["RandomNormalLike"]


@pytest.mark.parametrize(
    "data", [b"", b"\x08\x0a", PLAIN[:-9], onnx.TensorProto(name="x").SerializeToString()]
)
def test_a_file_that_is_no_model_gets_the_runtimes_error(data):
    for call in lw.onnxruntime.session, lw.onnxruntime.varying_nodes:
        with pytest.raises(Exception, match=r"ONNXRuntimeError|model"):
            call(data)
