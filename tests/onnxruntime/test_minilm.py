"""all-MiniLM-L6-v2, whose export spells out layer norm, GELU and attention."""

import numpy as np
import onnxruntime as ort
import pytest
from huggingface_hub import hf_hub_download
from plugin import group, run, session

import lanewise as lw


@pytest.fixture(scope="module")
def model():
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def tokens(*lengths):
    """A padded batch of seeded word pieces, each sentence between [CLS] and [SEP]."""
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    ids = np.random.default_rng(0).integers(2000, 30000, mask.shape)
    ids[:, 0], ids[np.arange(len(lengths)), np.array(lengths) - 1] = 101, 102
    return {"input_ids": ids * mask, "attention_mask": mask, "token_type_ids": 0 * mask}


def embeddings(states, feeds):
    """The model's sentence embeddings: the mean over tokens, at unit length."""
    sums = (states.astype(np.float64) * feeds["attention_mask"][..., None]).sum(1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


@pytest.mark.parametrize("optimize", [True, False])
def test_every_layer_runs_on_lanewise_with_the_stock_embeddings(model, optimize):
    feeds = tokens(140, 2, 17, 64)
    (states,), groups = run(model, feeds, optimize=optimize)
    layers = {
        group("MatMul Add"): 18,
        group("MatMul Add Add"): 12,
        group("MatMul Add Gelu"): 6,
        group("MatMul Div Add Softmax MatMul"): 6,
        group("ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add"): 13,
    }
    assert layers.items() <= groups.items()
    (stock,) = session(model).run(None, feeds)
    assert np.abs(embeddings(states, feeds) - embeddings(stock, feeds)).max() < 1e-5
    # States at padding are ill-conditioned: there the stock provider is itself 1e-4 from f64.
    assert np.abs(states - stock)[feeds["attention_mask"] == 1].max() < 1e-5


def test_the_bits_depend_on_no_isa_thread_count_or_batch(model):
    feeds = tokens(9, 5)
    ours = session(model, {})
    (states,) = ours.run(None, feeds)
    for other in session(model, {"isa": "portable"}), session(model, {"threads": "3"}, threads=2):
        np.testing.assert_array_equal(other.run(None, feeds)[0], states)
    (alone,) = ours.run(None, {name: value[1:, :5].copy() for name, value in feeds.items()})
    np.testing.assert_array_equal(alone, states[1:, :5])


def test_it_is_strict_and_keeps_its_bits_when_saved_with_the_runtimes_fusions(model, tmp_path):
    options = ort.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    assert b"FusedMatMul" in (tmp_path / "saved.onnx").read_bytes()
    original, saved = (
        lw.onnxruntime.session(each, strict=True).run(None, tokens(9, 5))
        for each in (model, tmp_path / "saved.onnx")
    )
    np.testing.assert_array_equal(saved, original)
