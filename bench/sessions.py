"""Times whole models in ONNX Runtime, on the plug-in and on the stock CPU provider.

Each round times the two in a shuffled order. Workers spin within a run, as they do by default, but
stop at its end, so that the idle session takes no time from the other.
"""

import multiprocessing
import re
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

import lanewise as lw
from bench import onnx_models, timing
from support import command

STOCK = "ONNX Runtime"
TEXTS = [(1, 128), (1, 16), (1, 512), (8, 64)]
IMAGE = [(224,)]
# Each model's sizes, and how far apart the results may be: their difference's root mean square over
# the stock one's. Where activations are rounded to 8 bits, one flipped code leads to others.
CASES: dict[str, tuple[list[Any], float]] = {
    "resnet50": (IMAGE, 1e-5),
    "resnet18": (IMAGE, 1e-5),
    "minilm": (TEXTS, 1e-5),
    "dinov2": (IMAGE, 1e-5),
    "whisper-encoder": ([(3000,)], 1e-4),
    "minilm-4bit": (TEXTS[:2], 0.05),
    "minilm-4bit-f32": (TEXTS[:2], 1e-5),
    "minilm-int8": (TEXTS[:2], 0.2),
    "resnet50-int8": (IMAGE, 0.01),
    "piper": ([(60,)], 1e-3),
    "minilm-qdq": (TEXTS[:1], 0.2),
    "whisper-decoder": ([(20,)], 1e-5),
    "mobilenet-v2": (IMAGE, 1e-5),
    "efficientnet-b0": (IMAGE, 1e-5),
    "convnext-atto": (IMAGE, 1e-5),
}


def open_session(who: str, model: Path, threads: int) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.x64quantprecision", "1")  # Its exact mode.
    if who == STOCK:
        return ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lw.onnxruntime.session(model, options, strict=True)


def footprint(who: str, model: Path, feeds: onnx_models.Feeds) -> tuple[float, int]:
    """For a new process: the seconds to open a session, and the peak resident size after a run."""
    start = time.perf_counter()
    session = open_session(who, model, 1)
    seconds = time.perf_counter() - start
    session.run(None, feeds)
    return seconds, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def costs(model: Path, feeds: onnx_models.Feeds) -> dict[str, float]:
    ratios = []
    for _ in range(3):
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            ours, stock = (pool.apply(footprint, (x, model, feeds)) for x in (timing.OURS, STOCK))
        ratios.append((ours[0] / stock[0], ours[1] / stock[1]))
    opening, memory = (statistics.median(column) for column in zip(*ratios, strict=True))
    return {"opening": opening, "memory": memory}


def main() -> None:
    parser = timing.options(__doc__, rounds=11, threads="1,2")
    parser.add_argument("pattern", nargs="?", default="", help="which models, as a regex")
    arguments = parser.parse_args()
    results = timing.Results(arguments.json, {STOCK: ort.__version__})
    models = {name: onnx_models.path(name) for name in CASES if re.search(arguments.pattern, name)}
    for name, model in models.items():
        sizes, tolerance = CASES[name]
        more = costs(model, onnx_models.feeds(name, *sizes[0]))
        for threads in arguments.threads:
            sessions = {who: open_session(who, model, threads) for who in (STOCK, timing.OURS)}
            for size in sizes:
                feeds = onnx_models.feeds(name, *size)
                runs = {who: partial(x.run, None, feeds) for who, x in sessions.items()}
                stock, ours = (run()[0].astype(np.float64) for run in runs.values())
                if not (error := np.linalg.norm(ours - stock) / np.linalg.norm(stock)) < tolerance:
                    raise SystemExit(f"{name}: the results differ by {error:.1e}")
                times = timing.race(runs, arguments.rounds)
                results.add(name, "x".join(map(str, size)), lw.isas()[0], threads, times, **more)
        print(f"{name}: {more['opening']:.2f}x the time to open, {more['memory']:.2f}x the memory")


if __name__ == "__main__":
    command.run(main)
