"""A grid of cells covers the orders to 1e5 and the arguments from 1e-8 to 1e6, a decade to a side.

SciPy is timed on `ive` and `kve` alone, without the logarithm, and also where they leave the range
of f64 and return at once.
"""

import statistics
from functools import partial

import numpy as np
from scipy import special

import lanewise as lw
from bench import timing

COUNT = 2048


def compare(rounds: int, results: timing.Results) -> None:
    device, random, out = lw.Device(threads=1), np.random.default_rng(0), np.empty(COUNT)
    for ours, theirs in (lw.log_bessel_i, special.ive), (lw.log_bessel_k, special.kve):
        cells: list[tuple[bool, timing.Times]] = []
        for order_decade in range(-1, 5):
            for decade in range(-8, 6):
                order = 10 ** (order_decade + random.random(COUNT))
                x = 10 ** (decade + random.random(COUNT))
                scaled = theirs(order, x)
                usable = (scaled > 1e-300) & (scaled < 1e300)
                runs: dict[str, timing.Run] = {
                    timing.OURS: partial(ours, order, x, out=out, device=device),
                    "SciPy": partial(theirs, order, x, out=out),
                }
                want = np.log(scaled[usable]) + x[usable] * (1 if theirs is special.ive else -1)
                np.testing.assert_allclose(runs[timing.OURS]()[usable], want, rtol=1e-9, atol=1e-9)
                cells.append((bool(usable.all()), timing.race(runs, -(-rounds // 3))))
        for shape, needs_answers in ("median", False), ("median,answered", True):
            chosen = [times for answered, times in cells if answered or not needs_answers]
            # Each cell counts as a round, so that the speed-up is their median.
            times = {name: [statistics.median(cell[name]) for cell in chosen] for name in chosen[0]}
            results.add(
                "log_bessel_i" if theirs is special.ive else "log_bessel_k",
                shape,
                device.isa,
                1,
                times,
                outputs=COUNT,
            )
