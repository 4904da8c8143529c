"""Times the Python package beside NumPy, PyTorch, ONNX Runtime and ncnn, in interleaved rounds.

The group "everyday" times whole calls on awkward shapes and layouts. The others have models'
shapes, and subtract each library's cost of a call on one element, which is timed in the same round.
No peer can be held to a lower ISA in full, so this runs the CPU's best.
"""

import re
from typing import Any

import ncnn
import numpy as np
import onnxruntime
import torch
from threadpoolctl import threadpool_limits

import lanewise as lw
from bench import timing
from support import command

from . import attention, everyday, images, low_bit, rows
from .case import Case, Run


def check(case: Case, runs: dict[str, Run]) -> None:
    def output(run: Run) -> Any:
        result = run()
        if isinstance(result, torch.Tensor) and result.is_quantized:
            result = result.int_repr()
        array = result.float().numpy() if isinstance(result, torch.Tensor) else result
        return np.array(array, np.float32)

    want = output(runs["lanewise"])
    size = np.abs(want)
    allowed = 1 if case.rounds_to_codes else 10 * case.tolerance * (size + size.mean())
    for name, run in runs.items():
        errors = np.abs(output(run) - want)
        if not (errors.sum() <= case.tolerance * size.sum() and np.all(errors <= allowed)):
            raise SystemExit(
                f"{name} differs by up to {errors.max():.1e} on {case.op}/{case.shape}"
            )


def measure(case: Case, device: lw.Device, rounds: int) -> timing.Times:
    threadpool_limits(device.threads, "blas")
    torch.set_num_threads(device.threads)
    runs = case.prepare(device, False)
    empty = {} if case.whole_call else case.prepare(device, True)
    check(case, runs)
    return timing.race(runs, rounds, device.threads, empty)


def main() -> None:
    parser = timing.options(__doc__, rounds=9, threads="1")
    parser.prog = "tools/dev frameworks"
    parser.add_argument(
        "filter", nargs="?", default="", help="a regular expression for group/op/shape"
    )
    arguments = parser.parse_args()
    groups = {
        "rows": rows.cases(),
        "low-bit": low_bit.cases(),
        "attention": attention.cases(),
        "images": images.cases(),
        "everyday": everyday.cases(),
    }
    chosen = [
        case
        for group, cases in groups.items()
        for case in cases
        if re.search(arguments.filter, f"{group}/{case.op}/{case.shape}")
    ]
    if not chosen:
        parser.error(f"no case matches {arguments.filter}; the groups are {', '.join(groups)}")
    peers = {"NumPy": np, "PyTorch": torch, "ONNX Runtime": onnxruntime, "ncnn": ncnn}
    results = timing.Results(arguments.json, {name: x.__version__ for name, x in peers.items()})
    for case in chosen:
        for threads in arguments.threads:
            device = lw.Device(threads=threads)
            times = measure(case, device, arguments.rounds)
            work = {"flops": case.flops, "outputs": case.outputs}
            results.add(case.op, case.shape, device.isa, threads, times, **work)
    results.print_means()


if __name__ == "__main__":
    command.run(main)
