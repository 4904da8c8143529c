"""Times two builds of `lanewise` on the headline cases, alternating between them case by case.

A ratio is the clang build's time over the g++ build's, so above 1 the g++ build is faster.
"""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from bench import timing


def bench(program: str, isa: str, *arguments: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "run.json")
        command = [program, "bench", "--isa", isa, "--json", str(file), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)}: {done.stderr}")
        return json.loads(file.read_text())


def seconds(program: str, isa: str, case: str) -> float:
    return float(bench(program, isa, case, "--rounds", "3")["results"][0]["seconds"])


def main() -> None:
    parser = timing.options(__doc__, rounds=5)
    parser.add_argument("gcc", help="the g++ build's lanewise")
    parser.add_argument("clang", help="the clang build's lanewise")
    parser.add_argument("isa")
    parser.add_argument("ops", nargs="*", help="by default, all")
    arguments = parser.parse_args()
    programs = {timing.OURS: arguments.gcc, "clang": arguments.clang}
    survey = bench(arguments.clang, arguments.isa, "--quick", "--rounds", "1", *arguments.ops)
    results = timing.Results(arguments.json, {"clang": survey["compiler"]})
    for row in survey["results"]:
        case = f"{row['op']}/{row['shape']}"
        timers = {name: partial(seconds, p, arguments.isa, case) for name, p in programs.items()}
        times = timing.interleave(timers, arguments.rounds)
        results.add(row["op"], row["shape"], arguments.isa, 1, times)


if __name__ == "__main__":
    main()
