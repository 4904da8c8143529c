"""Times all-MiniLM-L6-v2 in ONNX Runtime, on the plug-in and on the stock CPU provider.

Each round times the two in a shuffled order. Workers spin within a run, as they do by default, but
stop at its end, so that the idle session takes no time from the other.
"""

import argparse
import functools
import random
import statistics
import timeit
from typing import Any

import numpy as np
import onnxruntime as ort
from huggingface_hub import hf_hub_download

SHAPES = [(1, 16), (1, 128), (1, 512), (8, 64)]
TURN_SECONDS = 0.03


def session(model: str, threads: int, devices: list[Any]) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if devices:
        options.add_provider_for_devices(devices, {})
    return ort.InferenceSession(model, options, enable_fallback=False)


def compare(sessions: list[Any], shape: tuple[int, int], rounds: int) -> str:
    """A row of the table, for the stock session and ours."""
    ids = np.random.default_rng(0).integers(2000, 30000, shape)
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    calls = [functools.partial(each.run, None, feeds) for each in sessions]
    means = np.array([call()[0].mean(1, np.float64) for call in calls])
    embeddings = means / np.linalg.norm(means, axis=-1, keepdims=True)
    repeats = max(1, round(TURN_SECONDS / timeit.timeit(calls[0], number=1)))

    times: list[list[float]] = [[], []]
    for _ in range(rounds):
        for i in random.sample(range(2), 2):
            times[i].append(1e3 * timeit.timeit(calls[i], number=repeats) / repeats)
    low, middle, high = statistics.quantiles(a / b for a, b in zip(*times, strict=True))
    return (
        f"{shape[0]} x {shape[1]} | {statistics.median(times[0]):.2f} | "
        f"{statistics.median(times[1]):.2f} | {middle:.2f} ({low:.2f} to {high:.2f}) | "
        f"{np.abs(embeddings[0] - embeddings[1]).max():.0e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", help="the path of liblanewise_onnxruntime.so")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    ort.register_execution_provider_library("lanewise", arguments.plugin)
    devices = [device for device in ort.get_ep_devices() if device.ep_name == "lanewise"]
    if not devices:
        raise SystemExit("ONNX Runtime found no CPU for the plug-in")
    print(f"ONNX Runtime {ort.__version__}\n")
    print("| Threads | Batch x tokens | Stock, ms | lanewise, ms | Speed-up | Difference |")
    print("|---|---|---|---|---|---|")
    for threads in arguments.threads:
        sessions = [session(model, threads, []), session(model, threads, devices)]
        for shape in SHAPES:
            print(f"| {threads} | {compare(sessions, shape, arguments.rounds)} |", flush=True)


if __name__ == "__main__":
    main()
