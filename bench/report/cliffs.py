"""Finds the sizes, alignments and thread counts at which an op is out of line with itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from .machines import grouped
from .runs import CACHES, TIE, Result, Run

CLIFF = 1.5
TINY_SECONDS = 1e-6
TINY_SIZE = 16  # The floats in the widest vector.
# A cache's effect sets in gradually: it holds other data too, and it evicts imperfectly.
NEAR_CACHE = 2
GROWTH = 1.1


@dataclass(frozen=True)
class Cliff:
    kind: Literal["size", "alignment", "threads"]
    slow: Result
    fast: Result | None  # None for "threads", where it is the same case on one thread.
    ratio: float  # Of their times for each unit of work; above 1.
    excuse: str  # "tiny size", "L2 boundary" and the like; empty where there is none.

    @property
    def against(self) -> str:
        return self.fast.shape if self.fast else "one thread"


def cliffs(run: Run) -> list[Cliff]:
    """The unexcused come first, and the steepest of those."""
    # A busy machine slows some rounds by half, so of thousands of medians some would mislead.
    points = (r.model_copy(update={"seconds": r.best_seconds}) for r in run.results if r.series)
    sweeps = grouped(sorted(points, key=lambda r: r.size), lambda r: (r.series, r.isa, r.threads))
    found = [cliff for sweep in sweeps.values() for cliff in _in_sweep(sweep, run.cache_bytes)]
    alone = {(r.name, r.isa): r.best_seconds for r in run.results if r.threads == 1}
    found += [
        Cliff("threads", r, None, 1 / r.over_one_thread, "")
        for r in run.results
        if r.over_one_thread and r.over_one_thread * TIE < 1
        if r.best_seconds > TIE * alone.get((r.name, r.isa), 0)
    ]
    return sorted(found, key=lambda cliff: (bool(cliff.excuse), -cliff.ratio))


def _in_sweep(points: list[Result], caches: list[int]) -> Iterator[Cliff]:
    aligned = {r.size: r for r in points if not r.unaligned}
    unaligned = {r.size: r for r in points if r.unaligned}
    seen = set()  # A step that both alignments have is one cliff.
    for line in aligned, unaligned:
        for small, large in pairwise(line.values()):
            if (step := _step(small, large)) and (small.size, large.size) not in seen:
                seen.add((small.size, large.size))
                slow, fast, ratio = step
                excuse = _tiny(slow) or _shared_out(small, large) or _cache(small, large, caches)
                yield Cliff("size", slow, fast, ratio, excuse)
    for size, point in unaligned.items():
        if size in aligned and (step := _step(aligned[size], point)):
            slow, fast, ratio = step
            yield Cliff("alignment", slow, fast, ratio, _tiny(slow))


def _step(a: Result, b: Result) -> tuple[Result, Result, float] | None:
    slow, fast = (a, b) if a.cost > b.cost else (b, a)
    ratio = slow.cost / fast.cost
    return (slow, fast, ratio) if ratio > CLIFF else None


def _tiny(slow: Result) -> str:
    return "tiny size" if slow.seconds < TINY_SECONDS or slow.size < TINY_SIZE else ""


def _shared_out(small: Result, large: Result) -> str:
    """A fixed cost weighs less on more work, but it cannot make the smaller call much longer."""
    cheaper = large.cost <= small.cost and small.seconds <= CLIFF * large.seconds
    return "tiny size" if cheaper and large.size >= CLIFF * small.size else ""


def _cache(small: Result, large: Result, caches: list[int]) -> str:
    """Data that hardly grows is no excuse, unless it is what crosses the cache's size."""
    if large.cost < small.cost:
        return ""
    near = NEAR_CACHE if large.bytes >= GROWTH * small.bytes else 1
    for name, size in zip(CACHES, caches, strict=True):
        # Threads may each hold all of the data, or a part each. They share the last cache.
        rooms = {size} if name == CACHES[-1] else {size, size * large.threads}
        if size and any(small.bytes / near <= room <= large.bytes * near for room in rooms):
            return f"{name} boundary"
    return ""
