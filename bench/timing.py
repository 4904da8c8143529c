"""What the Python benchmarks share: interleaved rounds, and rows like `lanewise bench`'s."""

import argparse
import json
import random
import statistics
import time
import timeit
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from support.files import save

OURS = "lanewise"
TURN_SECONDS = 0.01
LONG_SECONDS = 0.1  # A shorter call is made once beforehand, to bring its data back into cache.
Run = Callable[[], Any]  # One call, with all set-up done. It returns its output.
Row = dict[str, Any]
# Each contestant's seconds in each round.
Times = dict[str, list[float]]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def counts(text: str) -> list[int]:
    return [positive(part) for part in text.split(",")]


def options(description: str | None, rounds: int, threads: str = "") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=positive, default=rounds, help=f"by default {rounds}")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    if threads:
        parser.add_argument("--threads", type=counts, default=threads, help="such as 1,2")
    return parser


def interleave(timers: Mapping[str, Callable[[], float]], rounds: int) -> Times:
    """Each round calls every timer once, in a new order."""
    times: Times = {name: [] for name in timers}
    for _ in range(rounds):
        for name in random.sample(list(timers), len(timers)):
            times[name].append(timers[name]())
    return times


def wait_for_idle_threads() -> None:
    """Thread pools spin for a while after a call, which would slow whoever runs next."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


def race(
    runs: Mapping[str, Run], rounds: int, threads: int = 1, empty: Mapping[str, Run] | None = None
) -> Times:
    """The time of each one's `empty` call, if it has one, is subtracted from that of its run."""
    trials = {name: min(timeit.repeat(run, number=1, repeat=2)) for name, run in runs.items()}

    def seconds(name: str) -> float:
        if threads > 1:
            wait_for_idle_threads()
        overhead = min(timeit.repeat(empty[name], number=20)) / 20 if empty else 0
        if trials[name] < LONG_SECONDS:
            trials[name] = min(trials[name], timeit.timeit(runs[name], number=1))
        calls = int(TURN_SECONDS / trials[name]) + 1
        return timeit.timeit(runs[name], number=calls) / calls - overhead

    return interleave({name: partial(seconds, name) for name in runs}, rounds)


class Results:
    """Prints each row as it comes, and keeps the file up to date."""

    def __init__(self, path: Path | None, peers: dict[str, str]) -> None:
        self.path, self.peers = path, peers
        self.rows: list[Row] = []
        for name, version in peers.items():
            print(f"peer: {name} {version}")

    def add(self, op: str, shape: str, isa: str, threads: int, times: Times, **more: Any) -> None:
        ours = times[OURS]
        peers = {
            name: {
                "seconds": statistics.median(theirs),
                "speed_up": statistics.median(a / b for a, b in zip(theirs, ours, strict=True)),
            }
            for name, theirs in times.items()
            if name != OURS
        }
        seconds = statistics.median(ours)
        ratios = (f"{peer['speed_up']:.2f}x {name}" for name, peer in peers.items())
        print(
            f"{op:18}{shape:34}{threads:2}{seconds * 1e6:13.3f} us", *ratios, sep="  ", flush=True
        )
        row = {"op": op, "shape": shape, "isa": isa, "threads": threads, "seconds": seconds}
        self.rows.append(row | {"rounds": len(ours), "peers": peers} | more)
        if self.path:
            save(self.path, json.dumps({"peers": self.peers, "results": self.rows}, indent=1))

    def print_means(self) -> None:
        for threads in sorted({row["threads"] for row in self.rows}):
            speed_ups = [
                min(peer["speed_up"] for peer in row["peers"].values())
                for row in self.rows
                if row["threads"] == threads
            ]
            mean, worst = statistics.geometric_mean(speed_ups), min(speed_ups)
            print(f"Over the fastest peer, threads={threads}: mean {mean:.2f}, worst {worst:.2f}")
