"""Times calls on 16 elements: from Python beside NumPy's exp, and from C."""

import json
import subprocess
from functools import partial

import numpy as np

import lanewise as lw
from bench import timing
from support import command


def from_c(program: str, rounds: int) -> dict[str, list[float]]:
    flags = "filter=^call_cost/", "format=json", "min_time=0.01", "enable_random_interleaving=true"
    command = [program, *(f"--benchmark_{flag}" for flag in (*flags, f"repetitions={rounds}"))]
    times: dict[str, list[float]] = {}
    for run in json.loads(subprocess.check_output(command))["benchmarks"]:
        if run.get("error_occurred"):
            raise SystemExit(f"{run['name']}: {run['error_message']}")
        if run["run_type"] == "iteration":
            times.setdefault(run["name"].split("/")[1], []).append(run["real_time"] * 1e-9)
    return dict(sorted(times.items()))


def main() -> None:
    parser = timing.options(__doc__, rounds=25)
    parser.add_argument("program", help="the path of lanewise_benchmarks")
    arguments = parser.parse_args()
    results, isa = timing.Results(arguments.json, {"NumPy": np.__version__}), lw.Device().isa
    for op, seconds in from_c(arguments.program, arguments.rounds).items():
        results.add(op, "16,C", isa, 1, {timing.OURS: seconds})
    x = np.linspace(-1, 1, 16, dtype=np.float32)
    for op in ("exp", "softmax"):
        calls = {timing.OURS: partial(getattr(lw, op), x), "NumPy": partial(np.exp, x)}
        results.add(op, "16,Python", isa, 1, timing.race(calls, arguments.rounds))


if __name__ == "__main__":
    command.run(main)
