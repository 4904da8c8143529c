"""What a target is, and whether a run meets it."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from statistics import geometric_mean

from bench.timing import Row

from .markdown import Cells

# It raises KeyError if the run lacks something that it needs.
Figure = Callable[[Row], float]


def over(*peers: str) -> Figure:
    """The speed-up over the fastest of these peers."""
    return lambda row: min(row["speed_ups"][peer] for peer in peers)


def over_all(*required: str) -> Figure:
    """The speed-up over the fastest of all peers, among which these must be."""
    return lambda row: over(*required, *row["speed_ups"])(row)


def rounded(figure: float, up: bool = False) -> str:
    """Against us, so that a miss never looks like the goal."""
    digits = 2 if figure < 10 else 1
    whole = (math.ceil if up else math.floor)(round(figure * 10**digits, 6))
    return f"{whole / 10**digits:.{digits}f}"


@dataclass(frozen=True)
class Target:
    label: str
    cases: str  # A regular expression for the whole of "op/shape".
    figure: Figure
    mean: float | None = None  # A floor for the geometric mean of the cases' figures.
    each: float | None = None  # A floor for every one.
    most: float | None = None  # A ceiling for every one.
    threads: tuple[int, ...] = (1, 2)
    isas: str = ""  # A regular expression that an ISA's name must hold.
    where: Callable[[Row], bool] = lambda _: True

    @property
    def goal(self) -> str:
        bounds = {"mean": self.mean, "each": self.each, "at most": self.most}
        return ", ".join(f"{name} {x:g}" for name, x in bounds.items() if x is not None)

    def judge(self, rows: list[Row], isa: str) -> Cells | None:
        """Its line of the table, unless the run did not measure it on this ISA."""
        own = [r for r in rows if r["isa"] == isa and re.fullmatch(self.cases, r["name"])]
        try:
            runs = [
                {r["name"]: self.figure(r) for r in own if r["threads"] == count and self.where(r)}
                for count in self.threads
            ]
        except KeyError:
            return None
        if not all(runs) or not re.search(self.isas, isa):
            return None
        worst_of = min if self.most is None else max
        cells = {"Target": self.label, "ISA": isa, "Goal": self.goal}
        for suffix, figures in zip(("", " on 2 threads"), runs, strict=False):
            cells[f"Worst{suffix}"] = rounded(worst_of(figures.values()), self.most is not None)
            if self.most is None and len(figures) > 1:
                cells[f"Mean{suffix}"] = rounded(geometric_mean(figures.values()))
        _, name = worst_of((x, name) for figures in runs for name, x in figures.items())
        met = all(self.holds(list(figures.values())) for figures in runs)
        return cells | {"Worst case": name, "Verdict": "met" if met else "MISS"}

    def holds(self, figures: list[float]) -> bool:
        if self.most is not None:
            return max(figures) <= self.most
        return min(figures) >= (self.each or 0) and geometric_mean(figures) >= (self.mean or 0)
