"""What a target is, and whether a run meets it."""

import math
import statistics
from dataclasses import dataclass
from typing import Literal

from .data import Measurements, Unmeasured, View, column_of
from .measures import Measure

AVX2 = ("avx2", "avx2_vnni")
BF16 = ("avx512_bf16",)
VNNI = ("avx512_vnni", *BF16)
AVX512 = ("avx512", *VNNI)
Sense = Literal["at least", "above", "at most", "under"]
Status = Literal["met", "miss", "unmeasured"]


@dataclass(frozen=True)
class Goal:
    """Bounds on the cases' geometric mean, on every case, or on both."""

    mean: float | None = None
    each: float | None = None
    sense: Sense = "at least"
    unit: str = ""
    digits: int = 2

    def __str__(self) -> str:
        if self.mean is not None:
            return f"mean {self.mean:g}" + (f", each {self.each:g}" if self.each else "")
        if self.each == 0:
            return "none"
        return f"{self.sense} {self.each:g}{self.unit}".removeprefix("at least ")

    @property
    def is_floor(self) -> bool:
        return self.sense in ("at least", "above")

    def worst(self, figures: list[float]) -> float:
        return min(figures) if self.is_floor else max(figures)

    def holds(self, figures: list[float]) -> bool:
        def within(figure: float, bound: float) -> bool:
            if figure == bound:
                return self.sense.startswith("at ")
            return (figure > bound) == self.is_floor

        if self.mean is not None and not within(statistics.geometric_mean(figures), self.mean):
            return False
        return self.each is None or within(self.worst(figures), self.each)

    def show(self, figures: list[float]) -> str:
        def rounded(figure: float) -> str:
            """Against us, so that a miss never looks like the goal."""
            scaled = round(figure * 10**self.digits, 6)
            whole = math.floor(scaled) if self.is_floor else math.ceil(scaled)
            return f"{whole / 10**self.digits:.{self.digits}f}"

        worst = rounded(self.worst(figures))
        if self.mean is None:
            return worst
        return f"{rounded(statistics.geometric_mean(figures))} ({worst})"


@dataclass(frozen=True)
class Tested(Goal):
    """For a target that tests hold. Its figure is how many of them fail."""

    each: float | None = 0
    sense: Sense = "at most"

    def __str__(self) -> str:
        return "its tests pass"

    def show(self, figures: list[float]) -> str:
        return ""


@dataclass(frozen=True)
class Target:
    label: str
    measure: Measure
    goal: Goal
    threads: tuple[int, ...] = (1,)
    isas: tuple[str, ...] = (*AVX2, *AVX512)  # Empty where no x86 ISA matters.
    limit: str = ""  # What is known to hold it back; shown beside a miss.
    note: str = ""  # Shown always.

    @property
    def columns(self) -> list[str]:
        return sorted({column_of(isa) for isa in self.isas}) or [""]


@dataclass(frozen=True)
class Verdict:
    status: Status
    figures: str = ""


def judge(target: Target, run: Measurements, column: str) -> Verdict:
    try:
        found = [target.measure(View(run, column, n, target.isas)) for n in target.threads]
    except Unmeasured:
        return Verdict("unmeasured")
    status: Status = "met" if all(map(target.goal.holds, found)) else "miss"
    return Verdict(status, " / ".join(map(target.goal.show, found)))
