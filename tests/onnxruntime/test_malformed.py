"""A malformed model, or an input that does not fit, gets an error or a result and never a crash."""

import pickle
import warnings

import numpy as np
import onnx
import test_fused_ops
import test_quantized
from plugin import anchored, build, in_new_process, left, normal, session

NUMBERS = [0, 1, -1, 2, 3, -7, 2**31, -(2**31), 2**62, -(2**63), 2**63 - 1]
CONSTANTS = test_fused_ops.CONSTANTS | test_quantized.CONSTANTS
CONSTANTS |= {
    "k": normal(5, 5, 3, 3),
    "five": normal(5),
    "two": np.array([1, 2]),
    "one": np.array([1]),
}
CONSTANTS |= {
    "pads": np.arange(8) % 3,
    "scales": np.float32([1, 1, 2, 2]),
    "sizes": np.array([2, 5, 3, 4]),
}
CONSTANTS |= {"nibbles": np.ones((12, 1, 8), np.uint8), "bytes": np.ones((5, 5, 3, 3), np.int8)}
WINDOW = "kernel_shape=[3,3], strides=[2,2], dilations=[1,1], pads=[1,1,1,1]"
ROWS, CODES = "r = Reshape(x, rows3) ", "q = QuantizeLinear<axis=1>(x, step, middle) "
CONSTANTS["rows3"] = np.array([2, -1, 12])
NODES = [
    f"c = Conv<{WINDOW}, group=1>(x, k, five) y = Add(c, c)",
    f"y = ConvTranspose<{WINDOW}, group=1, output_padding=[1,1]>(x, k, five)",
    f"y = AveragePool<{WINDOW}, ceil_mode=1>(x)",
    'y = Resize<mode="cubic", antialias=1>(x, , scales)',
    'y = Resize<mode="linear", axes=[0,1,2,3]>(x, , , sizes)',
    'y = Pad<mode="reflect">(x, pads)',
    "y = Slice(x, two, two, two, two)",
    "y = Gather<axis=1>(x, two)",
    "a, b = Split<axis=0, num_outputs=2>(x) y = Concat<axis=1>(a, b)",
    "u = Unsqueeze(x, one) s = Squeeze(u, one) y = Transpose<perm=[0,2,1,3]>(s)",
    "c = ConstantOfShape(two) e = Expand(c, two) f = Flatten<axis=1>(e) y = Exp(f)",
    "m = ReduceMean(x, two) y = ReduceLogSumExp(m, one)",
    "n = BatchNormalization(x, five, five, five, five) y = InstanceNormalization(n, five, five)",
    "y = LayerNormalization<axis=-1>(x, gain, shift)",
    "c = Clip(x, fine, step) p = MatMul(c, w) y = Softmax<axis=1>(p)",
    ROWS
    + "y = com.microsoft.Attention<num_heads=3, qkv_hidden_sizes=[12,12,12]>"
    + "(r, qkv, biases, ends)",
    "y = com.microsoft.MatMulNBits<K=12, N=12, bits=4, block_size=16>(x, nibbles, gain)",
    CODES
    + "c = QLinearConv<group=1>(q, step, middle, bytes, five, zero, step, middle)"
    + " y = Cast<to=1>(c)",
    CODES
    + "a = DequantizeLinear(q, step, middle)"
    + " b = DequantizeLinear<axis=0>(bytes, five) y = Conv(a, b, five)",
]


def mutate(model, feeds, rng):
    """Changes an attribute, a constant's values or shape, or the input's shape."""
    graph, number = model.graph, NUMBERS[rng.integers(len(NUMBERS))]
    shape = rng.choice([0, 1, 2, 3, 5, 12], rng.integers(5))
    attributes = [a for node in graph.node for a in node.attribute if a.name != "to"]
    kind = rng.integers(4)
    if kind == 0 and attributes:
        attribute = attributes[rng.integers(len(attributes))]
        if attribute.type == attribute.INT:
            # The runtime's own shape inference divides by the groups.
            attribute.i = number or int(attribute.name == "group")
        elif attribute.ints and rng.random() < 0.8:
            attribute.ints[rng.integers(len(attribute.ints))] = number
        else:
            del attribute.ints[-1:]
    elif kind < 3:
        tensor = graph.initializer[rng.integers(len(graph.initializer))]
        values = onnx.numpy_helper.to_array(tensor).copy()
        if kind == 2 or values.size == 0:
            values = np.resize(values, shape)
        elif abs(number) != 2**31:  # That would be no fault, but hundreds of gigabytes.
            values.flat[rng.integers(values.size)] = np.array(number).astype(values.dtype)
        tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    else:
        feeds["x"] = normal(*shape) if len(shape) else np.zeros((), np.float32)


def try_all(path):
    outcomes = {"ran": 0, "refused": 0}
    for model, feeds in pickle.loads(path.read_bytes()):
        try:
            ours = session(model, {}, optimize=False)
            if not left(ours):  # The runtime's own kernels are not under test.
                ours.run(None, feeds)
                outcomes["ran"] += 1
        except Exception as error:
            outcomes["refused"] += "lanewise:" in str(error)
    print(*outcomes.values())


def test_mutated_models_do_not_crash(tmp_path):
    cases = []
    for seed in range(150 * len(NODES)):
        nodes, feeds = NODES[seed % len(NODES)], {"x": normal(2, 5, 4, 12)}
        words = set(nodes.translate(str.maketrans("(),", "   ")).split())
        constants = {name: value for name, value in CONSTANTS.items() if name in words}
        model = build(f"(float[] x) => (float[] y) {{ {nodes} }}", 19, **constants | {"fine": 0.01})
        rng = np.random.default_rng(seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for _ in range(rng.integers(1, 3)):
                mutate(model, feeds, rng)
        cases.append((anchored(model).SerializeToString(), feeds))
    (tmp_path / "cases").write_bytes(pickle.dumps(cases))
    code = "import sys, pathlib, test_malformed; test_malformed.try_all(pathlib.Path(sys.argv[1]))"
    ran, refused = map(int, in_new_process(code, tmp_path / "cases")[0].split())
    assert min(ran, refused) > len(cases) / 20
