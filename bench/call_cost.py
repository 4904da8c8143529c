"""Times a call on 16 elements from Python, beside NumPy's. It needs the installed package."""

import statistics
import timeit

import numpy as np

import lanewise as lw

CALLS = 20_000


def main() -> None:
    scope = {"lw": lw, "np": np, "x": np.linspace(-1, 1, 16, dtype=np.float32)}
    calls = ["np.exp(x)", "lw.exp(x)", "lw.softmax(x)"]
    rounds = [[timeit.timeit(c, globals=scope, number=CALLS) for c in calls] for _ in range(25)]
    for i, call in enumerate(calls):
        nanoseconds = statistics.median(times[i] for times in rounds) / CALLS * 1e9
        ratio = statistics.median(times[i] / times[0] for times in rounds)
        print(f"{call:16}{nanoseconds:6.0f} ns  {ratio:.2f}x NumPy's time")


if __name__ == "__main__":
    main()
