"""Real embeddings: MiniLM's, of sentences from the docstrings of Python's standard library."""

import ast
import re
import sysconfig
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
CACHE = Path(__file__).parents[2] / "build/downloads/minilm-embeddings.npy"
COUNT = 16384 + 256
Vectors = npt.NDArray[np.float32]


def sentences() -> list[str]:
    found = set()
    for path in Path(sysconfig.get_path("stdlib")).rglob("*.py"):
        if {"site-packages", "test", "tests"} & set(path.parts):
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                found |= set(
                    re.split(r"(?<=\.) ", " ".join((ast.get_docstring(node) or "").split()))
                )
    return sorted(
        (text for text in found if 12 < len(text) < 200), key=lambda text: (len(text), text)
    )[:COUNT]


def embeddings() -> Vectors:
    """Of length 1, in a random order."""
    if not CACHE.exists():
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.enable_padding()
        session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
        texts, sums = sentences(), []
        texts.sort(key=lambda text: len(tokenizer.encode(text).ids))
        for first in range(0, len(texts), 64):
            ids = np.array([each.ids for each in tokenizer.encode_batch(texts[first : first + 64])])
            mask = np.minimum(ids, 1)
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            sums.append((session.run(None, feed)[0] * mask[..., None]).sum(1))
        vectors = np.random.default_rng(0).permutation(np.concatenate(sums))
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        np.save(
            CACHE, (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        )
    result: Vectors = np.load(CACHE)
    return result
