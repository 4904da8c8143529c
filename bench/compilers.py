"""Times two builds of `lanewise` on the headline cases. In each round, each build runs them all.

A ratio is the clang build's time over the g++ build's, so above 1 the g++ build is faster.
"""

import json
import subprocess
from collections import defaultdict

from bench import timing


def main() -> None:
    parser = timing.options(__doc__, rounds=9)
    parser.add_argument("gcc", help="the g++ build's lanewise")
    parser.add_argument("clang", help="the clang build's lanewise")
    parser.add_argument("isa")
    arguments = parser.parse_args()
    builds = [(timing.OURS, arguments.gcc), ("clang", arguments.clang)]
    times: dict[tuple[str, str], timing.Times] = defaultdict(lambda: defaultdict(list))
    compilers = {}
    for turn in range(arguments.rounds):
        print(f"round {turn + 1} of {arguments.rounds}", flush=True)
        for name, program in reversed(builds) if turn % 2 else builds:
            flags = ["--quick", "--isa", arguments.isa, "--json", "/dev/stdout"]
            printed = subprocess.check_output([program, "bench", *flags], text=True)
            run = json.loads(printed[printed.index("{") :])
            compilers[name] = run["compiler"]
            for row in run["results"]:
                times[row["op"], row["shape"]][name].append(row["seconds"])
    results = timing.Results(arguments.json, {"clang": compilers["clang"]})
    for (op, shape), both in times.items():
        results.add(op, shape, arguments.isa, 1, both)


if __name__ == "__main__":
    main()
