"""Quantised models: exact integers, and the runtime's results where it does not saturate."""

import numpy as np
import onnx
import pytest
from plugin import build, compare, exact, group, left, normal, run, session

RNG = np.random.default_rng(0)


def codes(dtype, *shape):
    return RNG.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape, dtype)


# Some of the runtime's kernels saturate even in its exact mode, unless weights have seven bits.
CONSTANTS = {"step": 0.05, "wide": 4.0, "fine": 0.01, "middle": np.array(120, np.uint8)}
CONSTANTS |= {"zero": np.array(0, np.int8), "steps": np.exp(normal(24)) / 200}
CONSTANTS |= {"zeros": np.zeros(24, np.int8), "matrix": codes(np.int8, 40, 24) // 2}
CONSTANTS |= {"rows": codes(np.int8, 24, 40), "filter": codes(np.int8, 24, 40, 3, 3) // 2}
CONSTANTS |= {"integers": codes(np.int16, 24).astype(np.int32), "vector": normal(24)}
CONSTANTS |= {"units": CONSTANTS["steps"] * np.float32(0.05), "flat": np.array([0, -1])}
A = "xq = QuantizeLinear(x, step, middle) a = DequantizeLinear(xq, step, middle) "
Y = " cq = QuantizeLinear(c, wide, middle) y = DequantizeLinear(cq, wide, middle)"
COLUMNS = "b = DequantizeLinear(matrix, steps, zeros) "
FILTER = "b = DequantizeLinear<axis=0>(filter, steps, zeros) "
BIAS = "i = DequantizeLinear<axis=0>(integers, units) "
Q, DQ = "QuantizeLinear", "DequantizeLinear"


@pytest.mark.parametrize("left_type", [np.uint8, np.int8])
@pytest.mark.parametrize("right_type", [np.uint8, np.int8])
def test_integer_results_are_exact_at_the_ends_of_the_range(left_type, right_type):
    def ends(dtype, *shape):
        return RNG.choice([np.iinfo(dtype).min, np.iinfo(dtype).max], shape).astype(dtype)

    x, w = ends(left_type, 1, 300, 6, 7), ends(right_type, 20, 300, 1, 1)
    text = f"""({x.dtype}[1,300,6,7] x) => (int32[1,20,6,7] y, int32[1,6,7,20] z) {{
        y = ConvInteger(x, w, xz, wz) t = Transpose<perm=[0,2,3,1]>(x)
        z = MatMulInteger(t, m, xz, wz) }}"""
    model = build(
        text, w=w, m=w[..., 0, 0].T.copy(), xz=np.array(3, left_type), wz=np.array(5, right_type)
    )
    y, z = session(model, {"strict": "1"}, optimize=False).run(None, {"x": x})
    expected = np.einsum("nchw,oc->nohw", np.int64(x) - 3, np.int64(w[..., 0, 0]) - 5)
    np.testing.assert_array_equal(y, expected)
    np.testing.assert_array_equal(z, expected.transpose(0, 2, 3, 1))


@pytest.mark.parametrize(
    ("nodes", "groups"),
    [
        (A + COLUMNS + "c = MatMul(a, b)" + Y, [Q, "MatMul"]),
        (A + COLUMNS + "p = MatMul(a, b) y = Add(p, vector)", [Q, "MatMul Add"]),
        (A + COLUMNS + "p = MatMul(a, b) c = Relu(p)" + Y, [Q, "MatMul Relu", Q]),
        (
            A + BIAS + "b = DequantizeLinear<axis=0>(rows, steps) c = Gemm<transB=1>(a, b, i)" + Y,
            [Q, "MatMul"],
        ),
        (A + COLUMNS + "c = Gemm(a, b, vector)" + Y, [Q, "MatMul", Q]),
        (A + FILTER + BIAS + "c = Conv<pads=[1,1,1,1]>(a, b, i)" + Y, [Q, "Conv"]),
        (A + FILTER + "p = Conv(a, b, vector) y = Relu(p)", [Q, "Conv Relu"]),
        (
            A
            + "t = Reshape(a, flat) u = QuantizeLinear(t, step, middle) "
            + "v = DequantizeLinear(u, step, middle) "
            + COLUMNS
            + "c = MatMul(v, b)"
            + Y,
            [Q, "MatMul"],
        ),
        (A + "c = Add(a, a)" + Y, [f"{Q} {DQ} {DQ} Add {Q}"]),
        (A + "c = Tanh(a)" + Y, [f"{Q} {DQ} Tanh {Q}"]),
        (
            """q, s, z = DynamicQuantizeLinear(x) i = MatMulInteger(q, matrix, z, zero)
            f = Cast<to=1>(i) both = Mul(s, steps) p = Mul(f, both) y = Add(p, vector)""",
            ["FindScale", Q, "Mul", "MatMul Cast Mul Add"],
        ),
    ],
)
def test_a_group_runs_on_its_codes(nodes, groups):
    x = normal(2, 40, 7, 7) if "Conv" in nodes else normal(130, 40)
    model = build(f"(float{list(x.shape)} x) => (float[] y) {{ {nodes} }}", 21, **CONSTANTS)
    (got,), ran = run(model, {"x": x}, provider={"strict": "1"})
    assert sorted(ran.elements()) == sorted(map(group, groups))
    (want,) = session(model, optimize=False).run(None, {"x": x})  # In floats, so ties may flip.
    assert np.abs(got - want).max() <= (4 if Y in nodes else 1e-4)
    assert np.mean(np.abs(got - want) > 1e-4) < 1e-3


X, W = "x, step, middle", "filter, steps, zeros"


@pytest.mark.parametrize(
    ("node", "tolerance"),
    [
        (
            f"QLinearConv<pads=[1,0,1,0], strides=[2,1]>({X}, {W}, wide, middle, integers)",
            0,
        ),
        (f"com.microsoft.QLinearConv<channels_last=1>({X}, filter, steps, zeros, wide, middle)", 0),
        (f"QLinearMatMul({X}, matrix, steps, zeros, wide, middle)", 0),
        (f"com.microsoft.QLinearAdd({X}, x, fine, middle, step, middle)", 1),
        (f"com.microsoft.QLinearMul({X}, x, fine, middle, step, middle)", 1),
        (f"com.microsoft.QLinearSigmoid({X}, fine, middle)", 1),
        (f"com.microsoft.QLinearLeakyRelu<alpha=0.3>({X}, step, middle)", 1),
        (f"com.microsoft.QLinearSoftmax<opset=13, axis=1>({X}, fine, middle)", 1),
        (f"com.microsoft.QLinearAveragePool<kernel_shape=[2,3]>({X}, step, middle)", 1),
        (f"com.microsoft.QLinearGlobalAveragePool<channels_last=1>({X}, fine, middle)", 1),
        (f"com.microsoft.QLinearConcat<axis=2>(step, middle, {X}, x, fine, middle)", 1),
        ("com.microsoft.NhwcMaxPool<kernel_shape=[2,3]>(x)", 0),
        ("MaxPool<kernel_shape=[2,3], pads=[1,1,0,0]>(x)", 0),
    ],
)
def test_an_operator_on_codes_gives_the_runtimes(node, tolerance):
    compare(
        f"y = {node}",
        constants=CONSTANTS,
        output="uint8",
        tolerance=tolerance,
        x=codes(np.uint8, 2, 40, 5, 40),
    )


@pytest.mark.parametrize(
    "nodes",
    [
        "y = com.microsoft.DynamicQuantizeMatMul(x, matrix, steps, zeros, vector)",
        """q, s, z = DynamicQuantizeLinear(x)
        y = com.microsoft.MatMulIntegerToFloat(q, matrix, s, steps, z, zeros, vector)""",
        """q = QuantizeLinear(x, step, middle)
        y = com.microsoft.QGemm<transB=1, alpha=0.5>(
        q, step, middle, rows, steps, zeros, integers)""",
    ],
)
def test_a_fused_product_of_codes_gives_the_runtimes(nodes):
    compare(nodes, constants=CONSTANTS, x=normal(9, 40))


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("level", [0, 1, 2, 3, 4])
@pytest.mark.parametrize("zeros", [None, "packed", "floats"])
@pytest.mark.parametrize(("k", "block"), [(64, 32), (100, 16), (40, 128)])
def test_matmul_n_bits_means_what_its_codes_say(bits, level, zeros, k, block):
    n, blocks, each = 20, -(-k // block), 8 // bits

    def packed(levels):
        whole = np.pad(levels, [(0, 0), (0, -levels.shape[1] % each)]).reshape(n, -1, each)
        return (whole << bits * np.arange(each)).sum(-1).astype(np.uint8)

    levels, scales = RNG.integers(2**bits, size=(n, blocks * block)), normal(n, blocks) / 2**bits
    points = (
        RNG.integers(2**bits, size=(n, blocks)) if zeros else np.full((n, blocks), 2**bits // 2)
    )
    constants = {"w": packed(levels).reshape(n, blocks, -1), "s": scales, "b": normal(n)}
    constants["z"] = np.float32(points) if zeros == "floats" else packed(points)
    text = f"""(float[2,5,{k}] x) => (float[2,5,{n}] y) {{ y = com.microsoft.MatMulNBits
        <K={k}, N={n}, bits={bits}, block_size={block}, accuracy_level={level}>
        (x, w, s, {"z" if zeros else ""}, , b) }}"""
    x = normal(2, 5, k)
    (got,), ran = run(build(text, **constants), {"x": x})
    assert ran == {group("MatMul Add"): 1}
    weights = (levels - points.repeat(block, 1)) * np.float64(scales).repeat(block, 1)
    want = x @ weights[:, :k].T + constants["b"]
    assert np.linalg.norm(got - want) < (0.01 if level == 4 else 1e-6) * np.linalg.norm(want)


@pytest.mark.parametrize("kind", ["INT4", "UINT4", "INT8", "UINT8"])
@pytest.mark.parametrize(
    ("attributes", "shape"), [("<axis=0, block_size=32>", (3, 24)), ("<axis=1>", (24,)), ("", ())]
)
@pytest.mark.parametrize("has_zeros", [False, True])
def test_dequantised_weights_stay_codes(kind, attributes, shape, has_zeros):
    nodes = f"b = DequantizeLinear{attributes}(w, s{', z' * has_zeros}) y = MatMul(x, b)"
    model = build(
        f"(float[9,71] x) => (float[9,24] y) {{ {nodes} }}", 21, s=np.asarray(normal(*shape) / 50)
    )
    for name, dims in ("w", (71, 24)), ("z", shape):
        data = RNG.bytes(-(-int(np.prod(dims)) * int(kind[-1]) // 8))
        tensor = onnx.helper.make_tensor(
            name, getattr(onnx.TensorProto, kind), dims, data, raw=True
        )
        model.graph.initializer.append(tensor)
    feeds = {"x": normal(9, 71)}
    (want,) = session(model, optimize=False).run(None, feeds)
    errors = []
    for optimize in False, True:  # Only then would the runtime round the activations.
        (got,), ran = run(model, feeds, optimize=optimize)
        assert ran == {"MatMul": 1}
        errors.append(np.linalg.norm(got - want) / np.linalg.norm(want))
    assert errors[0] < 1e-6 < errors[1] < 0.01


def test_a_group_that_is_not_served_keeps_the_runtimes_integer_kernel():
    nodes = A + "b = DequantizeLinear(w, fine, zero) c = Conv(a, b)" + Y
    model = build(
        f"(float[1,4,5,5,5] x) => (float[] y) {{ {nodes} }}",
        w=codes(np.int8, 4, 4, 2, 2, 2),
        **CONSTANTS,
    )
    ours, stock = (session(model, provider, configure=exact) for provider in ({}, None))
    assert left(ours) == left(stock)
    feeds = {"x": normal(1, 4, 5, 5, 5)}
    np.testing.assert_array_equal(ours.run(None, feeds), stock.run(None, feeds))
