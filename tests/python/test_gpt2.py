"""The GPT-2 example, on a small model with random weights."""

import importlib
from pathlib import Path

import numpy as np
import pytest

WIDTH, HEADS = 32, 2
PROMPT = [5, 9, 2, 40, 7, 7, 31]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return importlib.import_module("examples.gpt2.generate")


def random_weights():
    shapes = {"wte.weight": (50, WIDTH), "wpe.weight": (20, WIDTH)}
    shapes |= {"ln_f.weight": (WIDTH,), "ln_f.bias": (WIDTH,)}
    parts = {
        "ln_1": [1],
        "ln_2": [1],
        "attn.c_attn": [1, 3],
        "attn.c_proj": [1, 1],
        "mlp.c_fc": [1, 4],
        "mlp.c_proj": [4, 1],
    }
    for layer in range(2):
        for part, sides in parts.items():
            shapes[f"h.{layer}.{part}.weight"] = [WIDTH * side for side in sides]
            shapes[f"h.{layer}.{part}.bias"] = (WIDTH * sides[-1],)
    rng = np.random.default_rng(0)
    return {name: rng.standard_normal(shape, np.float32) / 4 for name, shape in shapes.items()}


def reference(w):
    def norm(name, x):
        z = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return z * w[name + ".weight"] + w[name + ".bias"]

    def linear(name, x):
        return x @ w[name + ".weight"] + w[name + ".bias"]

    n = len(PROMPT)
    x = w["wte.weight"][PROMPT].astype(float) + w["wpe.weight"][:n]
    for name in ("h.0.", "h.1."):
        q, k, v = (
            linear(name + "attn.c_attn", norm(name + "ln_1", x))
            .reshape(n, 3, HEADS, -1)
            .transpose(1, 2, 0, 3)
        )
        terms = np.tril(np.exp(q @ k.transpose(0, 2, 1) / 4))
        mixed = terms / terms.sum(-1, keepdims=True) @ v
        x = x + linear(name + "attn.c_proj", mixed.transpose(1, 0, 2).reshape(n, -1))
        h = linear(name + "mlp.c_fc", norm(name + "ln_2", x))
        x = x + linear(
            name + "mlp.c_proj", h / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3)))
        )
    return norm("ln_f", x)[-1] @ w["wte.weight"].T


@pytest.mark.parametrize(("bits", "tolerance"), [(None, 1e-5), (4, 0.3)])
def test_logits_are_right_and_never_vary(example, bits, tolerance):
    weights = random_weights()
    model = example.Gpt2(weights, HEADS, bits)
    logits = dict(example.every_way(model, PROMPT))
    assert len({y.tobytes() for y in logits.values()}) == 1
    np.testing.assert_allclose(logits["alone"], reference(weights), atol=tolerance)
    tokens = example.generate(model, PROMPT, 3)
    assert tokens[-1] == example.Batch(model, [PROMPT + tokens[:-1]]).logits.argmax()
