"""Times the Python package beside PyTorch and ONNX Runtime, in interleaved rounds.

Each library's cost of a call on one element is timed in the same round and subtracted, which leaves
the kernels. Neither peer has a way to be held to a lower ISA in full, so this runs the CPU's best.
"""

import argparse
import json
import random
import re
import statistics
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

import lanewise as lw

from . import attention, low_bit, quantize, rows
from .case import Case, Run

SECONDS_PER_RUN = 0.01


def wait_for_idle_threads() -> None:
    """Thread pools spin for a while after a call, which would slow whoever runs next."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


def check(case: Case, runs: dict[str, Run]) -> None:
    def output(run: Run) -> Any:
        result = run()
        if isinstance(result, torch.Tensor) and result.is_quantized:
            result = result.int_repr().permute(0, 2, 3, 1)
        array = result.float().numpy() if isinstance(result, torch.Tensor) else result
        return array.astype(np.float32)

    want = output(runs["lanewise"])
    for name, run in runs.items():
        if not np.abs(output(run) - want).sum() <= 0.1 * np.abs(want).sum():
            raise SystemExit(f"{name} disagrees on {case.op} {case.shape}")


def measure(case: Case, threads: int, rounds: int) -> dict[str, Any]:
    torch.set_num_threads(threads)
    device = lw.Device(threads=threads)
    runs, empty = case.prepare(device, False), case.prepare(device, True)
    check(case, runs)
    calls = {n: int(SECONDS_PER_RUN / min(timeit.repeat(r, number=1))) + 1 for n, r in runs.items()}
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name in random.sample(list(runs), len(runs)):
            if threads > 1:
                wait_for_idle_threads()
            overhead = min(timeit.repeat(empty[name], number=20)) / 20
            runs[name]()
            times[name].append(
                timeit.timeit(runs[name], number=calls[name]) / calls[name] - overhead
            )
    ours = times.pop("lanewise")
    peers = {
        name: {
            "seconds": statistics.median(theirs),
            "speed_up": statistics.median(a / b for a, b in zip(theirs, ours, strict=True)),
        }
        for name, theirs in times.items()
    }
    return {
        "op": case.op,
        "shape": case.shape,
        "isa": device.isa.split("_")[0],
        "threads": threads,
        "flops": case.flops,
        "outputs": case.outputs,
        "seconds": statistics.median(ours),
        "ulp": {},
        "peers": peers,
    }


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev frameworks", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for op/shape")
    parser.add_argument("--threads", default="1", help="thread counts, such as 1,2")
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    arguments = parser.parse_args()
    versions = {"PyTorch": torch.__version__, "ONNX Runtime": onnxruntime.__version__}
    print(*(f"peer: {name} {version}" for name, version in versions.items()), sep="\n")
    results = []
    for case in (*rows.cases(), *quantize.cases(), *low_bit.cases(), *attention.cases()):
        if not re.search(arguments.filter, f"{case.op}/{case.shape}"):
            continue
        for threads in map(int, arguments.threads.split(",")):
            row = measure(case, threads, arguments.rounds)
            ratios = "  ".join(f"{p['speed_up']:.2f}x {name}" for name, p in row["peers"].items())
            microseconds = row["seconds"] * 1e6
            print(
                f"{case.op:19}{case.shape:26}{threads:2}{microseconds:11.1f} us  {ratios}",
                flush=True,
            )
            results.append(row)
    if arguments.json:
        arguments.json.write_text(json.dumps({"peers": versions, "results": results}, indent=2))


if __name__ == "__main__":
    main()
