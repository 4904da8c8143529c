"""Times all-MiniLM-L6-v2 in ONNX Runtime, on the plug-in and on the stock CPU provider.

Each round times the two in a shuffled order. Workers spin within a run, as they do by default, but
stop at its end, so that the idle session takes no time from the other.
"""

from functools import partial
from typing import Any

import numpy as np
import onnxruntime as ort
from huggingface_hub import hf_hub_download

from bench import timing
from support import command

STOCK = "ONNX Runtime"
SHAPES = [(1, 16), (1, 128), (1, 512), (8, 64)]


def session(model: str, threads: int, devices: list[Any], isa: str) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if devices:
        options.add_provider_for_devices(devices, {"isa": isa})
    return ort.InferenceSession(model, options, enable_fallback=False)


def checked_runs(sessions: dict[str, Any], shape: tuple[int, int]) -> dict[str, timing.Run]:
    ids = np.random.default_rng(0).integers(2000, 30000, shape)
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    runs: dict[str, timing.Run] = {n: partial(x.run, None, feeds) for n, x in sessions.items()}
    means = np.array([run()[0].mean(1, np.float64) for run in runs.values()])
    embeddings = means / np.linalg.norm(means, axis=-1, keepdims=True)
    if not (difference := np.abs(embeddings[0] - embeddings[1]).max()) < 1e-6:
        raise SystemExit(f"the sentence embeddings differ by {difference:.1e}")
    return runs


def main() -> None:
    parser = timing.options(__doc__, rounds=15, threads="1,2")
    parser.add_argument("plugin", help="the path of liblanewise_onnxruntime.so")
    parser.add_argument("isa", help="the CPU's best, since the stock provider uses that")
    arguments = parser.parse_args()

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    ort.register_execution_provider_library("lanewise", arguments.plugin)
    devices = [device for device in ort.get_ep_devices() if device.ep_name == "lanewise"]
    if not devices:
        raise SystemExit("ONNX Runtime found no CPU for the plug-in")
    results = timing.Results(arguments.json, {STOCK: ort.__version__})
    for threads in arguments.threads:
        providers = {STOCK: [], timing.OURS: devices}
        sessions = {n: session(model, threads, d, arguments.isa) for n, d in providers.items()}
        for batch, tokens in SHAPES:
            times = timing.race(checked_runs(sessions, (batch, tokens)), arguments.rounds)
            results.add("minilm", f"{batch}x{tokens}", arguments.isa, threads, times)


if __name__ == "__main__":
    command.run(main)
