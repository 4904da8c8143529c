"""Attention, with 12 heads of 64."""

from collections.abc import Iterator

import torch

import lanewise as lw

from .case import Case, Run, uniform

HEADS, WIDTH = 12, 64


def attention(queries: int, keys: int, causal: bool = False) -> Case:
    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        lengths = (1, 1, 1) if tiny else (queries, keys, keys)
        q, k, v = (uniform((1, HEADS, n, WIDTH), 2, seed) for seed, n in enumerate(lengths))
        tensors = [torch.from_numpy(x) for x in (q, k, v)]
        theirs = torch.nn.functional.scaled_dot_product_attention
        return {
            "lanewise": lambda: lw.attention(q, k, v, causal=causal, device=device),
            "PyTorch": lambda: theirs(*tensors, is_causal=causal),
        }

    flops = (2 if causal else 4) * HEADS * queries * keys * WIDTH
    label = f"{HEADS}x{queries}x{keys}x{WIDTH}" + (",causal" if causal else "")
    return Case("attention", label, HEADS * queries * WIDTH, prepare, flops)


def cases() -> Iterator[Case]:
    yield from (attention(length, length) for length in (197, 1024, 4096))
    yield attention(1, 4096)
    yield attention(1024, 1024, causal=True)
