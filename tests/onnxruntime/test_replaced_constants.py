"""Every constant that a pattern reads can be replaced, in each way that the runtime offers."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from plugin import MINOR_VERSION, SERVES_NESTED_GRAPHS, assert_close, build, normal, run, session

BLOCK = """(float[2,5,8] x) => (float[2,5,8] y) {
    m = ReduceMean<axes=[-1]>(x) d = Sub(x, m) s = Pow(d, two) v = ReduceMean<axes=[-1]>(s)
    e = Add(v, eps) r = Sqrt(e) z = Div(d, r) g = Mul(z, gain) n = Add(g, shift)
    k = Transpose<perm=[0,2,1]>(n) t = MatMul(n, k) u = Div(t, scale) l = Add(u, mask)
    p = Softmax(l) nan = IsNaN(p) weights = Where(nan, zero, p) a = MatMul(weights, x)
    h = MatMul(a, w) hs = Mul(h, alpha) b = Add(hs, bias)
    b1 = Div(b, root) b2 = Erf(b1) b3 = Add(b2, one) b4 = Mul(b, b3) b5 = Mul(b4, half)
    o = Add(b5, residual) f = LayerNormalization(o, gamma, beta)
    f1 = Mul(f, inverse) f2 = Erf(f1) f3 = Add(f2, unit) f4 = Mul(f, f3) f5 = Mul(f4, halve)
    flat = Flatten<axis=2>(f5) j = Gemm<transB=1, beta=0.5>(flat, w2, c)
    shape = Shape(x) y = Reshape(j, shape) }"""
MASK = np.triu(np.full((5, 5), -np.inf, np.float32))  # It hides all of the first row.
SCALARS = {"two": 2, "eps": 0.1, "scale": 3, "zero": 0, "alpha": 0.75, "root": 2**0.5, "one": 1}
SCALARS |= {"half": 0.5, "inverse": 0.5**0.5, "unit": 1, "halve": 0.5}
CONSTANTS = {name: np.array(value, np.float32) for name, value in SCALARS.items()}
CONSTANTS |= {"w": normal(8, 8) / 4, "w2": normal(8, 8).T / 8, "mask": MASK}
for place, vector in enumerate(["gain", "shift", "bias", "residual", "gamma", "beta", "c"]):
    CONSTANTS[vector] = np.roll(normal(8), place) / 2
FEEDS = {"x": normal(2, 5, 8)}


def other(name):
    if name == "mask":
        return MASK.T.copy()
    return np.array(CONSTANTS[name] * 1.5 + 1, order="C")  # The exponent becomes 4.


def expected(**changes):
    outputs = session(build(BLOCK, **CONSTANTS | changes), optimize=False).run(None, FEEDS)
    assert np.isfinite(outputs).all()
    return outputs


def assert_replaced(outputs, name):
    want = expected(**{name: other(name)})
    assert not np.allclose(want, expected(), atol=1e-4)
    np.testing.assert_allclose(outputs, want, atol=1e-5)


@pytest.mark.parametrize("name", CONSTANTS)
def test_an_added_initializer_counts(name):
    value = ort.OrtValue.ortvalue_from_numpy(other(name))
    outputs, groups = run(
        build(BLOCK, **CONSTANTS), FEEDS, configure=lambda o: o.add_initializer(name, value)
    )
    assert groups.total() == 6 or name in SCALARS  # A formula is found only with its own numbers.
    assert_replaced(outputs, name)


@pytest.mark.parametrize("name", CONSTANTS)
def test_an_external_initializer_counts(name):
    model = build(BLOCK, **CONSTANTS)
    (tensor,) = (tensor for tensor in model.graph.initializer if tensor.name == name)
    onnx.external_data_helper.set_external_data(tensor, "absent.bin")
    tensor.ClearField("raw_data")
    value = ort.OrtValue.ortvalue_from_numpy(other(name))
    outputs, groups = run(
        model, FEEDS, configure=lambda o: o.add_external_initializers([name], [value])
    )
    assert groups
    assert_replaced(outputs, name)


@pytest.mark.parametrize("name", CONSTANTS)
def test_an_input_may_override_an_initializer_in_some_runs(name):
    model = build(BLOCK, **CONSTANTS)
    shape = CONSTANTS[name].shape
    model.graph.input.append(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
    )
    # The runtime's own layer norm fusion takes no notice of overridden scalars.
    ours = session(model, {}, optimize=name not in ("two", "eps"))
    np.testing.assert_allclose(ours.run(None, FEEDS), expected(), atol=1e-5)
    assert_replaced(ours.run(None, FEEDS | {name: other(name)}), name)


@pytest.mark.parametrize(
    "changes",
    [{"w": normal(8, 3)}, {"w": normal(2, 8, 6)}, {"w": normal(8)}, {"scale": normal(5, 1)}],
)
def test_an_added_initializer_may_have_another_shape(changes):
    text = "(float[] x) => (float[] y) { p = MatMul(x, w) s = Mul(p, scale) y = Add(s, bias) }"
    model = build(text, w=normal(8, 6), scale=2.0, bias=normal(1))
    ((name, array),) = changes.items()
    value = ort.OrtValue.ortvalue_from_numpy(array)
    ours, stock = (
        session(model, provider, optimize=False, configure=lambda o: o.add_initializer(name, value))
        for provider in ({}, None)
    )
    assert_close(ours.run(None, FEEDS), stock.run(None, FEEDS))


@pytest.mark.parametrize("route", ["policy", "name"])
def test_an_added_initializer_counts_however_the_provider_is_chosen(route):
    if route == "name" and MINOR_VERSION < 32:
        pytest.skip("older runtimes may not find a plug-in by its name")
    value = ort.OrtValue.ortvalue_from_numpy(other("w"))
    options = ort.SessionOptions()
    if route == "policy":
        options.set_provider_selection_policy(ort.OrtExecutionProviderDevicePolicy.PREFER_CPU)
    options.add_initializer("w", value)
    model = build(BLOCK, **CONSTANTS).SerializeToString()
    providers = ["lanewise"] if route == "name" else None
    ours = ort.InferenceSession(model, options, providers, enable_fallback=False)
    assert ours.get_providers()[0] == "lanewise"
    assert_replaced(ours.run(None, FEEDS), "w")


def test_weights_are_read_in_each_run_if_prepacking_is_off():
    weights = normal(8, 6)
    value = ort.OrtValue.ortvalue_from_numpy(weights)

    def configure(options):
        options.add_initializer("w", value)
        options.add_session_config_entry("session.disable_prepacking", "1")

    model = build("(float[8,8] x) => (float[8,6] y) { y = MatMul(x, w) }", w=0 * weights)
    ours = session(model, {}, configure=configure)
    for _ in range(2):
        weights += 1
        np.testing.assert_array_equal(ours.run(None, {"x": np.eye(8, dtype=np.float32)}), [weights])


def test_a_nested_graph_sees_added_weights():
    text = """(float[2,5,8] x, bool flag) => (float[2,5,8] y) { y = If(flag) <
        then_branch = a () => (float[2,5,8] t) { p = MatMul(x, w) t = Mul(p, alpha) },
        else_branch = b () => (float[2,5,8] e) { e = Neg(x) }> }"""
    values = {name: ort.OrtValue.ortvalue_from_numpy(other(name)) for name in ("w", "alpha")}

    def configure(options):
        for name, value in values.items():
            options.add_initializer(name, value)

    model = build(text, **{name: CONSTANTS[name] for name in values})
    (y,), groups = run(model, FEEDS | {"flag": np.array(True)}, configure=configure)
    assert groups == ({"MatMul": 1, "Mul": 1} if SERVES_NESTED_GRAPHS else {})
    np.testing.assert_allclose(y, FEEDS["x"] @ other("w") * other("alpha"), atol=1e-5)
