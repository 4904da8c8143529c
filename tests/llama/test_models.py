"""Whole made-up models in an unchanged llama.cpp."""

import re

import made_up
import numpy as np
import pytest
from llama_host import VARIES, decode, distance, logits

TOKENS = 400  # Beyond a block of keys, and far enough beyond the window to move its first block.
FEW = 24


@pytest.fixture(scope="module", params=made_up.MODELS)
def model(request, tmp_path_factory):
    return made_up.write(tmp_path_factory.mktemp("model") / f"{request.param}.gguf", request.param)


@pytest.fixture(scope="module")
def usual(model):
    return logits(model, TOKENS)


def test_is_as_close_to_the_exact_weights_as_stock(model, usual, tmp_path):
    wide = made_up.write(tmp_path / "wide.gguf", model.stem, widened=True)
    exact, stock = logits(wide, FEW, ours=False), logits(model, FEW, ours=False)
    assert distance(logits(wide, FEW), exact) < 2e-3  # Stock rounds its queries to f16.

    # Rounding may change a token's experts, so this takes the median token.
    def typical(got):
        return np.median([distance(*pair) for pair in zip(got, exact, strict=True)])

    assert typical(usual[:FEW]) < 1.2 * typical(stock) + 1e-3


@pytest.mark.parametrize(
    ("history", "batch", "threads"),
    [
        ("alone", 1, 1),
        ("alone", 130, 3),
        ("streams", 37, 2),
        ("crowded", 13, 2),
        ("restored", 29, 1),
    ],
)
def test_has_the_same_bits_whatever_else_happens(model, usual, history, batch, threads):
    assert logits(model, TOKENS, history, batch, threads).tobytes() == usual.tobytes()


def test_has_the_same_bits_on_the_plainest_isa(model, usual):
    assert logits(model, FEW, isa="portable").tobytes() == usual[:FEW].tobytes()


def test_has_the_same_bits_with_a_cache_in_q8_0(model, usual):
    alone = logits(model, TOKENS, cache="q8_0")
    assert 0 < distance(alone, usual) < 0.15
    assert logits(model, TOKENS, "restored", 29, 2, "q8_0").tobytes() == alone.tobytes()


def test_runs_each_graph_whole(model):
    assert set(re.findall(rb"splits = (\d+)", decode(model, 2).stderr)) == {b"1"}


def test_holds_tied_weights_once(tmp_path):
    path = made_up.write(tmp_path / "model.gguf", "gemma3")
    sizes = re.findall(rb"(\S+) model buffer size = +(\S+) MiB", decode(path, 2).stderr)
    assert [name for name, _ in sizes] == [b"LANEWISE"]
    assert float(sizes[0][1]) < 1.03 * path.stat().st_size / 2**20


@pytest.mark.parametrize(
    ("types", "cache", "cause"),
    [("Q4_0 TQ1_0", "f16", "MUL_MAT on tq1_0"), ("Q4_0", "no-flash", "without flash attention")],
)
def test_says_once_what_voids_the_promise(tmp_path, types, cache, cause):
    path = made_up.write(tmp_path / "model.gguf", "llama", types)
    result = decode(path, FEW, batch=5, cache=cache)
    (line,) = (line for line in result.stderr.decode().splitlines() if VARIES in line)
    assert cause in line
    got = np.frombuffer(result.stdout, np.float32).reshape(FEW, -1)
    assert distance(got, logits(path, FEW, ours=False)) < 0.1


@pytest.mark.parametrize("tensor", ["blk.0.ffn_up.weight", "blk.1.attn_k.weight"])
def test_names_a_damaged_tensor_and_fails(tmp_path, tensor):
    result = decode(made_up.write(tmp_path / "model.gguf", "llama", "Q4_0", damaged=tensor), 2)
    assert (result.returncode, result.stdout) == (1, b"")
    assert re.search(f"{tensor}: .* a scale is not finite", result.stderr.decode())


def test_refuses_a_short_file(tmp_path):
    path = made_up.write(tmp_path / "model.gguf", "llama")
    path.write_bytes(path.read_bytes()[:-5000])
    result = decode(path, 2)
    assert result.returncode == 1
    assert b"loading the model failed" in result.stderr
