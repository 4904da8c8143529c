"""A session that works on the stock provider works with the plug-in, whatever its options."""

from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
from plugin import DEVICES, assert_close, build, check, normal, run, session

MODEL = build(
    """(float[5,8] x) => (float[5,8] y) {
        p = MatMul(x, w) s = Add(p, b) r = Relu(s) y = Softmax(r) }""",
    w=normal(8, 8),
    b=normal(8),
)
FEEDS = {"x": normal(5, 8)}


def saving(path, level=ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED):
    def configure(options):
        options.optimized_model_filepath, options.graph_optimization_level = str(path), level

    return configure


@pytest.mark.parametrize("threads", [0, 1, 2])
@pytest.mark.parametrize("name", ["saved.onnx", "saved.ort", '"a name".onnx'])
def test_it_saves_a_model_that_needs_no_plugin(name, threads, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    ours = session(MODEL, {}, threads=threads, configure=saving(name), log=2)
    assert "serves no node of this session, since it sets optimized_model" in capfd.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == [name]
    expected = session(MODEL).run(None, FEEDS)
    for each in ours, session(name), session(name, {}):
        assert_close(each.run(None, FEEDS), expected)


def test_a_model_in_the_runtimes_format_can_be_saved_again(tmp_path):
    first, second = tmp_path / "first.ort", tmp_path / "second.ort"
    session(MODEL, configure=saving(first))
    ours = session(first, {}, configure=saving(second))
    assert_close(ours.run(None, FEEDS), session(MODEL).run(None, FEEDS))


@pytest.mark.parametrize("name", ["saved.onnx", "saved.ort"])
def test_a_model_saved_at_the_basic_level_is_served_with_the_same_bits(name, tmp_path):
    path = tmp_path / name
    session(MODEL, {}, configure=saving(path, ort.GraphOptimizationLevel.ORT_ENABLE_BASIC))
    ours = session(path, {}, profile=tmp_path / "profile")
    np.testing.assert_array_equal(ours.run(None, FEEDS), session(MODEL, {}).run(None, FEEDS))
    assert "CPUExecutionProvider" not in Path(ours.end_profiling()).read_text()


@pytest.mark.parametrize(
    "key", ["ep.context_enable", "session.disable_model_compile", "ep.enable_weightless_mode"]
)
@pytest.mark.parametrize(("value", "groups"), [("0", ["Gemm Relu", "Softmax"]), ("1", [])])
def test_it_stands_aside_where_compiled_nodes_are_refused(key, value, groups, tmp_path):
    def configure(options):
        options.add_session_config_entry(key, value)
        options.add_session_config_entry("ep.context_file_path", str(tmp_path / "context.onnx"))

    check(MODEL, groups, optimize=True, configure=configure, **FEEDS)


def test_the_model_compiler_gives_a_model_that_is_still_served():
    options = ort.SessionOptions()
    options.add_provider_for_devices(DEVICES, {})
    compiled = ort.ModelCompiler(options, MODEL.SerializeToString()).compile_to_bytes()
    outputs, groups = run(compiled, FEEDS)
    assert groups.total() == 2
    assert_close(outputs, session(MODEL).run(None, FEEDS))


@pytest.mark.parametrize("threads", [1, 2])
def test_reading_the_options_leaves_no_file_and_logs_nothing(threads, tmp_path, capfd):
    def configure(options):
        options.execution_mode = ort.ExecutionMode.ORT_PARALLEL

    session(
        MODEL, {}, threads=threads, profile=tmp_path / "p", configure=configure, log=2
    ).end_profiling()
    assert len(list(tmp_path.iterdir())) == 1
    assert not capfd.readouterr().err
