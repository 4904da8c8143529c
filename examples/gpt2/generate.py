"""Generates text with GPT-2 in float32 and at 4 bits, and shows that the logits never vary."""

import argparse
import hashlib
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import lanewise as lw

from .model import Batch, Floats, Gpt2


def generate(model: Gpt2, prompt: list[int], count: int) -> list[int]:
    """Takes the likeliest token each time."""
    batch = Batch(model, [prompt])
    tokens = [int(batch.logits.argmax())]
    while len(tokens) < count:
        tokens.append(int(batch.feed([tokens[-1:]]).argmax()))
    return tokens


def every_way(model: Gpt2, prompt: list[int]) -> Iterator[tuple[str, Floats]]:
    yield "alone", Batch(model, [prompt]).logits[0]
    yield "in a batch", Batch(model, [[*prompt[::-1], 1, 2, 3], prompt, prompt[:1]]).logits[1]
    stepped = Batch(model, [prompt[:1]])
    for token in prompt[1:]:
        stepped.feed([[token]])
    yield "token by token", stepped.logits[0]
    for isa in lw.isas():
        yield f"on {isa}", Batch(model, [prompt], lw.Device(isa=isa, threads=3)).logits[0]


def main() -> int:
    from huggingface_hub import snapshot_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser("tools/dev gpt2", description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to learn a new language is")
    parser.add_argument("--tokens", type=int, default=24)
    parser.add_argument("--model", default="openai-community/gpt2", help="a name or a folder")
    arguments = parser.parse_args()
    folder = Path(arguments.model)
    if not folder.is_dir():
        files = ["config.json", "model.safetensors", "tokenizer.json"]
        folder = Path(snapshot_download(arguments.model, allow_patterns=files))
    config = json.loads((folder / "config.json").read_text())
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = tokenizer.encode(arguments.prompt).ids
    if (
        not prompt
        or arguments.tokens < 1
        or len(prompt) + max(arguments.tokens, 3) > config["n_positions"]
    ):
        parser.error(f"it needs a prompt and new tokens, at most {config['n_positions']} together")
    weights = load_file(folder / "model.safetensors")

    agree = True
    for bits in (None, 4):
        model = Gpt2(weights, config["n_head"], bits)
        start = time.perf_counter()
        tokens = generate(model, prompt, arguments.tokens)
        rate = len(tokens) / (time.perf_counter() - start)
        print(
            f"{bits or 32} bits, {rate:.0f} tokens a second: {tokenizer.decode(prompt + tokens)!r}"
        )
        digests = {
            way: hashlib.sha256(y.data).hexdigest()[:16] for way, y in every_way(model, prompt)
        }
        print(*(f"  {digest}  the logits {way}" for way, digest in digests.items()), sep="\n")
        agree &= len(set(digests.values())) == 1
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
