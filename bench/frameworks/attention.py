"""Attention, with 12 heads."""

from collections.abc import Iterator

import torch

import lanewise as lw

from .case import Case, Run, uniform

HEADS = 12


def attention(queries: int, keys: int, width: int = 64, causal: bool = False) -> Case:
    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        lengths = (1, 1, 1) if tiny else (queries, keys, keys)
        q, k, v = (uniform((1, HEADS, n, width), 2, seed) for seed, n in enumerate(lengths))
        tensors = [torch.from_numpy(x) for x in (q, k, v)]
        theirs = torch.nn.functional.scaled_dot_product_attention
        return {
            "lanewise": lambda: lw.attention(q, k, v, causal=causal, device=device),
            "PyTorch": lambda: theirs(*tensors, is_causal=causal),
        }

    flops = (2 if causal else 4) * HEADS * queries * keys * width
    label = f"{HEADS}x{queries}x{keys}x{width}" + (",causal" if causal else "")
    return Case("attention", label, HEADS * queries * width, prepare, flops)


def cases() -> Iterator[Case]:
    yield from (attention(length, length) for length in (197, 1024, 4096))
    yield attention(1, 4096)
    for width in (8, 16, 40, 128, 256):
        yield from (attention(512, 512, width), attention(1, 4096, width))
    yield attention(1024, 1024, causal=True)
