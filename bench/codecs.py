"""Times CompressAI's models on a 768x512 photograph, stock and patched, with their peak memory.

Weights are random, and scaled so that most latents are 0 or 1 in magnitude. Stock runs in both of
PyTorch's memory orders.
"""

import copy
import ctypes
import re
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from compressai import models
from skimage import data

import lanewise as lw
from bench import timing
from support import command

MODELS: dict[str, Callable[[], Any]] = {
    "hyperprior": lambda: models.ScaleHyperprior(128, 192),
    "mean-scale": lambda: models.MeanScaleHyperprior(128, 192),
    "mbt2018": lambda: models.JointAutoregressiveHierarchicalPriors(192, 192),
    "cheng2020": lambda: models.Cheng2020Anchor(128),
}


def calibrated(name: str, image: Any) -> Any:
    torch.manual_seed(0)
    model = MODELS[name]().eval()
    *_, last = (m for m in model.g_a.modules() if isinstance(m, torch.nn.Conv2d))
    last.weight *= 0.4 / model.g_a(image[..., :256, :256]).std()
    model.update()
    return model


def _status(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


class Contestant:
    """Keeps its last stream, and how far each op last raised the resident memory."""

    def __init__(self, model: Any, image: Any) -> None:
        self.model, self.image = model, image
        self.coded = model.compress(image[..., :64, :64])
        self.peaks: dict[str, int] = {}

    def time(self, op: str) -> float:
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
        timing.wait_for_idle_threads()
        resident, start = _status("VmRSS"), time.perf_counter()
        if op == "compress":
            self.coded = self.model.compress(self.image)
        else:
            self.model.decompress(**self.coded)
        seconds = time.perf_counter() - start
        self.peaks[op] = _status("VmHWM") - resident
        return seconds


def compare(name: str, image: Any, threads: int, rounds: int, results: timing.Results) -> None:
    torch.set_num_threads(threads)
    lw.set_num_threads(threads)
    stock = calibrated(name, image)
    versions = {
        "direct": lw.compressai.patch(copy.deepcopy(stock)),
        "CompressAI": stock,
        "CompressAI, channels last": copy.deepcopy(stock).to(memory_format=torch.channels_last),
    }
    if name == "cheng2020":
        versions["winograd"] = lw.compressai.patch(copy.deepcopy(stock), winograd=True)
    field = {who: Contestant(model, image) for who, model in versions.items()}
    peers = [who for who in field if who.startswith("CompressAI")]
    for op in ("compress", "decompress"):
        times = timing.interleave({who: partial(x.time, op) for who, x in field.items()}, rounds)
        for who in sorted(field.keys() - peers):
            memory = field[who].peaks[op] / min(field[peer].peaks[op] for peer in peers)
            race = {timing.OURS: times[who]} | {peer: times[peer] for peer in peers}
            label = name if who == "direct" else f"{name},{who}"
            results.add(op, label, lw.Device().isa, threads, race, memory=memory)


def main() -> None:
    parser = timing.options(__doc__, rounds=3, threads="1,2")
    parser.add_argument("filter", nargs="?", default="", help=f"among {', '.join(MODELS)}")
    arguments = parser.parse_args()
    peers = {"PyTorch": version("torch"), "CompressAI": version("compressai")}
    results = timing.Results(arguments.json, peers)
    photograph = torch.from_numpy(data.astronaut()).permute(2, 0, 1)[None] / 255
    image = torch.cat([photograph, photograph[..., :256]], 3).contiguous()
    with torch.no_grad():
        for name in MODELS:
            for threads in arguments.threads if re.search(arguments.filter, name) else ():
                compare(name, image, threads, arguments.rounds, results)


if __name__ == "__main__":
    command.run(main)
