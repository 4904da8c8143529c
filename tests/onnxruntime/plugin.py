"""Sessions on the plug-in that LANEWISE_ONNXRUNTIME_PLUGIN names, and what ran in them."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest

if "LANEWISE_ONNXRUNTIME_PLUGIN" not in os.environ:
    pytest.skip("LANEWISE_ONNXRUNTIME_PLUGIN is not set", allow_module_level=True)
LIBRARY = os.environ["LANEWISE_ONNXRUNTIME_PLUGIN"]
ort.register_execution_provider_library("lanewise", LIBRARY)
DEVICES = [device for device in ort.get_ep_devices() if device.ep_name == "lanewise"]
MINOR_VERSION = int(ort.__version__.split(".")[1])
# Older runtimes keep an Attention node that is masked or causal.
SERVES_MASKED_ATTENTION = MINOR_VERSION >= 28
SERVES_NESTED_GRAPHS = MINOR_VERSION >= 25


def session(model, provider=None, *, threads=1, optimize=True, profile=None, configure=None):
    """`provider` holds the plug-in's options. None gives the stock CPU provider."""
    options = ort.SessionOptions()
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


def run(model, feeds, *, optimize=False, configure=None):
    """The outputs, and a count of the groups of operators that ran as one lanewise call."""
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        ours = session(model, {}, optimize=optimize, profile=profile, configure=configure)
        outputs = ours.run(None, feeds)
        events = json.loads(Path(ours.end_profiling()).read_text())
    groups = Counter(
        group(" ".join(node.op_type for node in part.get_nodes()))
        for part in ours.get_provider_graph_assignment_info()
        if part.ep_name == "lanewise"
    )
    ran = {e["name"] for e in events if e.get("args", {}).get("provider") == "lanewise"}
    assert len(ran) == groups.total()
    return outputs, groups


def build(text, opset=17, **constants):
    """A model from a graph in ONNX's text format, with initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> model {text}')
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
