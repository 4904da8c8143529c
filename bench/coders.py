"""Times single Gaussians beside constriction and CompressAI, all called from Python on one thread.

Each gets its inputs in the form that it wants, made beforehand: for CompressAI, lists of symbols
and of indexes into its 64 usual tables.
"""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import constriction
import numpy as np
import numpy.typing as npt
import torch
from compressai import ans
from compressai.entropy_models import GaussianConditional
from compressai.models.base import get_scale_table

import lanewise as lw
from bench import timing
from support import command

COUNT = 294912
Symbols = npt.NDArray[np.int32]
Scales = npt.NDArray[np.float32]
# How to encode, and how to decode what that gives.
Coder = tuple[Callable[[], Any], Callable[[Any], Any]]


def coders(symbols: Symbols, scales: Scales) -> dict[str, Coder]:
    device, means = lw.Device(threads=1), np.zeros_like(scales)
    family = constriction.stream.model.QuantizedGaussian(int(symbols.min()), int(symbols.max()))
    wide = means.astype(np.float64), scales.astype(np.float64)

    def constrict() -> Any:
        coder = constriction.stream.stack.AnsCoder()
        coder.encode_reverse(symbols, family, *wide)
        return coder.get_compressed()

    model = GaussianConditional(None)
    model.update_scale_table(get_scale_table())
    listed, indexes = symbols.tolist(), model.build_indexes(torch.from_numpy(scales)).tolist()
    tables = model.quantized_cdf.tolist(), model.cdf_length.tolist(), model.offset.tolist()
    return {
        "lanewise": (
            lambda: lw.rans.encode(symbols, means, scales, states=16, device=device),
            lambda data: lw.rans.decode(data, means, scales, device=device),
        ),
        "constriction": (
            constrict,
            lambda data: constriction.stream.stack.AnsCoder(data).decode(family, *wide),
        ),
        "CompressAI": (
            lambda: ans.RansEncoder().encode_with_indexes(listed, indexes, *tables),
            lambda data: ans.RansDecoder().decode_with_indexes(data, indexes, *tables),
        ),
    }


def compare(rate: str, scales: Scales, rounds: int, results: timing.Results) -> None:
    symbols = np.rint(np.random.default_rng(1).normal(0, scales)).astype(np.int32)
    encoders: dict[str, timing.Run] = {}
    decoders: dict[str, timing.Run] = {}
    for name, (encode, decode) in coders(symbols, scales).items():
        data = encode()
        if not np.array_equal(decode(data), symbols):
            raise SystemExit(f"{name} does not round-trip")
        encoders[name], decoders[name] = encode, partial(decode, data)
    for op, runs in (("rans_encode", encoders), ("rans_decode", decoders)):
        times = timing.race(runs, rounds)
        results.add(op, f"{COUNT}x1,{rate},Python", lw.Device().isa, 1, times, outputs=COUNT)


def main() -> None:
    arguments = timing.options(__doc__, rounds=15).parse_args()
    versions = {name: version(name) for name in ("constriction", "CompressAI")}
    results = timing.Results(arguments.json, versions)
    spread = np.random.default_rng(0).random(COUNT, np.float32)
    low = 0.11 * 20 ** np.maximum(5 * spread - 4, 0)
    for rate, scales in ("low", low), ("high", np.power(20, spread)):
        compare(rate, scales.astype(np.float32), arguments.rounds, results)


if __name__ == "__main__":
    command.run(main)
