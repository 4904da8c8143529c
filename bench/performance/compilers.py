"""Times two builds of `lanewise` on the headline cases. In each round, each build runs them all.

A ratio is the clang build's time over the g++ build's, so above 1 the g++ build is faster.
"""

import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from bench import timing
from bench.report import runs


def bench(program: str, isa: str, ops: list[str]) -> runs.Run:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "run.json")
        command = [program, "bench", "--quick", "--isa", isa, "--json", str(file), *ops]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return runs.load(file)


def main() -> None:
    parser = timing.options(__doc__, rounds=9)
    parser.add_argument("gcc", help="the g++ build's lanewise")
    parser.add_argument("clang", help="the clang build's lanewise")
    parser.add_argument("isa")
    parser.add_argument("ops", nargs="*", help="each an OP or an OP/SHAPE; by default, all")
    arguments = parser.parse_args()
    builds = [(timing.OURS, arguments.gcc), ("clang", arguments.clang)]
    times: dict[tuple[str, str], timing.Times] = defaultdict(lambda: defaultdict(list))
    compilers = {}
    for turn in range(arguments.rounds):
        print(f"round {turn + 1} of {arguments.rounds}", flush=True)
        for name, program in reversed(builds) if turn % 2 else builds:
            run = bench(program, arguments.isa, arguments.ops)
            compilers[name] = run.compiler
            for result in run.results:
                times[result.op, result.shape][name].append(result.seconds)
    print(f"lanewise: {compilers.pop(timing.OURS)}")
    results = timing.Results(arguments.json, compilers)
    for (op, shape), both in times.items():
        results.add(op, shape, arguments.isa, 1, both, every_op=not arguments.ops)


if __name__ == "__main__":
    main()
