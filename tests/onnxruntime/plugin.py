"""Sessions on the package's plug-in, by the route that C and C++ take, and what ran in them."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort

import lanewise as lw

LIBRARY = lw.onnxruntime.library_path()
ort.register_execution_provider_library("lanewise", LIBRARY)
DEVICES = [device for device in ort.get_ep_devices() if device.ep_name == "lanewise"]
MINOR_VERSION = int(ort.__version__.split(".")[1])
# Older runtimes keep an Attention node that is masked or causal.
SERVES_MASKED_ATTENTION = MINOR_VERSION >= 28
SERVES_NESTED_GRAPHS = MINOR_VERSION >= 25
VIEWS = {"AlongChannels", "Flatten", "MoveAxis", "Reshape", "Shape", "Split", "Transpose"}


def session(
    model, provider=None, *, threads=1, optimize=True, profile=None, configure=None, log=None
):
    """`provider` holds the plug-in's options. None gives the stock CPU provider."""
    options = ort.SessionOptions()
    options.log_severity_level = 4 if log is None else log
    if configure:
        configure(options)
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    # So that a thread's CPU time is work.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimize:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
    if provider is not None:
        options.add_provider_for_devices(DEVICES, provider)
    if isinstance(model, onnx.ModelProto):
        model = model.SerializeToString()
    return ort.InferenceSession(model, options, enable_fallback=False)


def in_new_process(code, *arguments):
    """What a script prints on each stream. It may import this module."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout, result.stderr


def group(ops):
    return " ".join(sorted(ops.split()))


@contextlib.contextmanager
def logged():
    """Gives a list, which at the end holds what was written to the standard error."""
    texts, original = [], os.dup(2)
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), 2)
        try:
            yield texts
        finally:
            os.dup2(original, 2)
            os.close(original)
        file.seek(0)
        texts.append(file.read())


def calls(model, **options):
    """A session, and the ops of each of its calls, in one list for each region."""
    with logged() as log:
        ours = session(model, options.pop("provider", {}), log=1, **options)
    lines = re.findall(r"lanewise: calls = ([\w.+ ]*)", log[0])
    return ours, [line.replace("lanewise.", "").split() for line in lines]


def run(model, feeds, *, optimize=False, **options):
    """The outputs, and a count of the groups of operators that ran as one call, but for views."""
    ours, regions = calls(model, optimize=optimize, **options)
    groups = (group(x.replace("+", " ")) for each in regions for x in each if x not in VIEWS)
    return ours.run(None, feeds), Counter(groups)


def left(ours):
    """The ops that the runtime's own provider runs."""
    parts = [x for x in ours.get_provider_graph_assignment_info() if x.ep_name != "lanewise"]
    return sorted(node.op_type for part in parts for node in part.get_nodes())


def build(text, opset=17, **constants):
    """A model from a graph in ONNX's text format, with initializers."""
    opsets = f'"": {opset}, "com.microsoft": 1, "local": 1'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> model {text}")
    for name, value in constants.items():
        array = np.float32(value) if isinstance(value, float) else value
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def normal(*shape):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape, np.float32)


def assert_close(outputs, expected):
    for got, want in zip(outputs, expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=2e-6)


def check(model, groups, *, optimize=False, configure=None, **feeds):
    """Exactly these groups run on lanewise, and the outputs are the stock provider's."""
    outputs, ran = run(model, feeds, optimize=optimize, configure=configure)
    assert ran == Counter(map(group, groups))
    assert_close(outputs, session(model, optimize=optimize, configure=configure).run(None, feeds))


def compare(nodes, opset=17, *, tolerance=1e-5, constants=None, output="float", **feeds):
    """The plug-in serves all of the nodes, which make y, and gives the stock provider's result."""
    types = {name: onnx.helper.np_dtype_to_tensor_dtype(x.dtype) for name, x in feeds.items()}
    model = build(f"() => ({output}[] y) {{ {nodes} }}", opset, **constants or {})
    for name, value in feeds.items():
        shape = [None] * value.ndim
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, types[name], shape))
    ours = session(anchored(model), {"strict": "1"}, optimize=False, threads=2)
    assert left(ours) == []
    (got,), (want,) = ours.run(["y"], feeds), session(model, configure=exact).run(None, feeds)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), nodes
    slack = tolerance * (np.abs(want).max(initial=1) if output == "float" else 1)
    np.testing.assert_allclose(np.float64(got), np.float64(want), 0, slack, err_msg=nodes)
    return got


def exact(options):
    """Without this, the runtime's products of codes saturate on AVX2."""
    options.add_session_config_entry("session.x64quantprecision", "1")


def anchored(model):
    """A copy with more outputs, which keep even a lone Reshape from being left to the runtime."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    make, graph = onnx.helper, copy.graph
    graph.node.extend(
        [
            make.make_node("Shape", [graph.output[0].name], ["_shape"]),
            make.make_node("Cast", ["_shape"], ["_extents"], to=onnx.TensorProto.FLOAT),
            make.make_node("Tanh", ["_extents"], ["_anchor"]),
        ]
    )
    graph.output.append(make.make_tensor_value_info("_anchor", onnx.TensorProto.FLOAT, None))
    if all(each.domain for each in copy.opset_import):
        copy.opset_import.append(make.make_opsetid("", 17))
    return copy
