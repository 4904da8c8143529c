"""Convolution, pooling, resizing and norms, beside the stock provider and f64."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from plugin import build, calls, check, compare, normal, session

PADDED = "(float[n,c,h,v] x) => (float[n,m,h,v] y) { y = Conv<pads=[1,1,1,1]>(x, w) }"


def attributes(**values):
    texts = (
        f'{k}="{v}"' if isinstance(v, str) else f"{k}={np.array(v).tolist()}"
        for k, v in values.items()
    )
    return f"<{', '.join(texts)}>"


def window(rng, kernel):
    """A stride and a dilation, and padding in one of its forms."""
    found = {"strides": rng.integers(1, 4, len(kernel))}
    if rng.random() < 0.3:
        return found | {"auto_pad": rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"]).item()}
    return found | {
        "dilations": rng.integers(1, 3, len(kernel)),
        "pads": rng.integers(0, [*kernel, *kernel]),
    }


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("constant", [False, True])
def test_convolutions_with_any_attributes(op, constant):
    for seed in range(80):
        rng = np.random.default_rng(seed)
        kernel = rng.integers(1, 5, rng.integers(1, 3)).tolist()
        groups, inputs, outputs = (
            rng.choice(x).item() for x in ([1, 1, 2, 8], [1, 3, 16], [1, 5, 16])
        )
        given = window(rng, kernel) | {"group": groups}
        channels = (groups * outputs, inputs) if op == "Conv" else (groups * inputs, outputs)
        if op == "ConvTranspose" and "pads" in given:
            given["output_padding"] = rng.integers(0, given["strides"])
        weights = {"w": normal(*channels, *kernel), "b": normal(groups * outputs)}
        x = normal(rng.integers(1, 3), groups * inputs, *rng.integers(8, 14, len(kernel)))
        nodes = f"y = {op}{attributes(**given)}(x, w, b)"
        compare(nodes, x=x, **({"constants": weights} if constant else weights))


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_pooling_with_any_attributes(op):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        kernel = rng.integers(3, 5, rng.integers(1, 3)).tolist()
        given = window(rng, kernel) | {"kernel_shape": kernel, "ceil_mode": rng.integers(2)}
        if op == "AveragePool":
            given["count_include_pad"] = rng.integers(2)
        compare(
            f"y = {op}{attributes(**given)}(x)",
            22,
            x=normal(2, 5, *rng.integers(8, 14, len(kernel))),
        )


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("source", ["Identity(x)", "Conv(x, w)"])
def test_resizing_with_any_attributes(mode, source):
    coordinates = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    for seed in range(60):
        rng = np.random.default_rng(seed)
        given = {"mode": mode, "coordinate_transformation_mode": rng.choice(coordinates).item()}
        given["nearest_mode"] = rng.choice(
            ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
        ).item()
        if seed % 2:
            target, inputs = np.float32([1, 1, *rng.choice([0.5, 0.7, 1.5, 2, 3], 2)]), "t"
        else:
            target, inputs = np.array([2, 3, *rng.integers(1, 20, 2)]), ", t"
        nodes = f"c = {source} y = Resize{attributes(**given)}(c, , {inputs})"
        compare(nodes, 19, constants={"t": target, "w": normal(3, 3, 1, 1)}, x=normal(2, 3, 6, 9))


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (9, 'Upsample<mode="linear">(c, scales)'),
        (10, "Resize(c, scales)"),
        (10, "Slice(c, starts, ends)"),
        (9, "Slice<starts=[1], ends=[-1], axes=[2]>(c)"),
        (10, "Pad<pads=[0,0,1,2,0,1,-1,0], value=1.5>(c)"),
        (17, 'Pad<mode="reflect">(c, pads)'),
        (17, 'Pad<mode="edge">(c, pads)'),
        (10, "Clip<min=0.0, max=0.5>(c)"),
        (17, "Concat<axis=1>(c, x, c)"),
        (17, "Flatten(c)"),
        (17, "Softmax<axis=1>(c)"),
        (11, "LogSoftmax<axis=1>(c)"),
        (17, "InstanceNormalization(c, gain, shift)"),
        (21, "GroupNormalization<num_groups=2>(c, gain, shift)"),
        (17, "BatchNormalization(c, gain, shift, shift, spread)"),
        (17, "LayerNormalization<axis=-2>(c, row)"),
        (17, "ReduceL2<axes=[1,3], keepdims=0>(c)"),
        (17, "ReduceLogSumExp<axes=[1,2]>(c)"),
        (17, "GlobalMaxPool(c)"),
        (17, "Gather<axis=1>(c, starts)"),
    ],
)
def test_a_node_reads_an_image_whose_channels_are_last(opset, node):
    constants = {"w": normal(6, 6, 1, 1), "gain": normal(6), "shift": -normal(6), "row": normal(7)}
    constants |= {"spread": np.exp(normal(6)), "scales": np.float32([1, 1, 2, 1.5])}
    constants |= {
        "starts": np.array([0, -4]),
        "ends": np.array([1, 99]),
        "pads": np.array([0, 0, 2, 1, 0, 0, 1, 3]),
    }
    compare(
        f"p = Conv(x, w) c = Neg(p) y = {node}", opset, constants=constants, x=normal(2, 6, 5, 7)
    )


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize(
    ("ending", "ops"),
    [
        ("y = Relu(c)", "Relu"),
        ("y = Clip(c, low, high)", "Clip"),
        ("y = LeakyRelu<alpha=0.2>(c)", "PRelu"),
        ("s = Sigmoid(c) y = Mul(c, s)", "Silu"),
        ("s = Add(x, c) y = Gelu(s)", "Add Gelu"),
        ("n = BatchNormalization(c, b, b, b, v) s = Add(n, x) y = Relu(s)", "Add Relu"),
    ],
)
def test_a_convolution_takes_its_ending(op, ending, ops):
    text = f"(float[2,8,5,5] x) => (float[2,8,5,5] y) {{ c = {op}(x, w, b) {ending} }}"
    constants = {"w": normal(8, 8, 1, 1) / 4, "b": normal(8), "v": np.exp(normal(8))}
    check(build(text, 20, low=0.0, high=0.5, **constants), [f"{op} {ops}"], x=normal(2, 8, 5, 5))


def test_a_residual_may_broadcast_the_convolution():
    compare(
        "c = Conv(x, w) y = Add(c, r)",
        x=normal(1, 4, 1, 1),
        w=normal(4, 4, 1, 1),
        r=normal(2, 4, 3, 3),
    )


def test_a_network_is_one_region_and_moves_no_channels():
    text = """(float[1,3,h,v] x) => (float[1,16] y) {
        a = Conv(x, first) b = MaxPool<kernel_shape=[2,2]>(a) c = Conv<pads=[1,1,1,1]>(b, w)
        d = Add(c, b) e = Resize(d, , scales) f = HardSwish(e) g = GlobalAveragePool(f)
        i = Flatten(g) y = Softmax(i) }"""
    model = build(
        text, first=normal(16, 3, 1, 1), w=normal(16, 16, 3, 3), scales=np.float32([1, 1, 2, 2])
    )
    expected = "Conv MaxPool Conv+Add Resize Mul+Add+Clip+Mul GlobalAveragePool Flatten Softmax"
    assert calls(model, optimize=False)[1] == [expected.split()]


@pytest.mark.parametrize("channels", [16, 64, 128, 256, 512])
@pytest.mark.parametrize("floor", [-np.inf, 0])
def test_winograds_error_is_within_three_times_the_runtimes(channels, floor):
    w, x = normal(64, channels, 3, 3), np.maximum(normal(1, channels, 14, 14), floor)
    windows = sliding_window_view(np.pad(np.float64(x), [(0,), (0,), (1,), (1,)]), (3, 3), (2, 3))
    truth = np.einsum("nchwij,ocij->nohw", windows, np.float64(w), optimize=True)
    tiled, direct, stock = (
        session(build(PADDED, w=w), provider).run(None, {"x": x})[0] - truth
        for provider in ({}, {"winograd": "0"}, None)
    )
    assert not np.array_equal(tiled, direct)
    assert tiled.std() < 3 * stock.std()


@pytest.mark.parametrize("bad", [np.nan, np.inf, 3e38])
def test_a_tile_that_is_not_finite_is_done_directly(bad):
    x = normal(1, 16, 9, 9)
    x[0, 3, 4, 4] = x[0, 3, 4, 5] = bad
    model = build(PADDED, w=normal(16, 16, 3, 3) / 8)
    tiled, direct = (session(model, p).run(None, {"x": x})[0] for p in ({}, {"winograd": "0"}))
    np.testing.assert_array_equal(np.isfinite(tiled), np.isfinite(direct))
    np.testing.assert_array_equal(np.isnan(tiled), np.isnan(direct))


def test_a_convolutions_bits_do_not_depend_on_how_its_weights_arrive():
    w, x = normal(16, 16, 3, 3), normal(2, 16, 9, 9)
    (expected,) = session(build(PADDED, w=w), {}).run(None, {"x": x})
    fed = build(PADDED.replace(" x)", " x, float[16,16,3,3] w)"))
    np.testing.assert_array_equal(
        session(fed, {"isa": "portable"}).run(None, {"x": x, "w": w})[0], expected
    )

    def unpacked(options):
        options.add_session_config_entry("session.disable_prepacking", "1")

    (last,) = session(build(PADDED, w=w), {}, configure=unpacked).run(None, {"x": x[1:]})
    np.testing.assert_array_equal(last, expected[1:])
