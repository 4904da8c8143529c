"""What changed between two runs."""

import math
from dataclasses import dataclass

from .digests import digests_of
from .runs import TIE, Result, Run
from .units import counted, duration, percent

# The standard error of the median of n normal samples is this, times their IQR, over sqrt(n).
ERROR_PER_SPREAD = 0.93
STANDARD_ERRORS = 3  # A file has hundreds of cases, so two would raise false alarms.
DRIFT_QUANTILE = 0.9


@dataclass(frozen=True)
class Change:
    old: Result
    new: Result
    drift: float  # The machine's, between the runs; a ratio, 1 or more.

    @property
    def slowdown(self) -> float:
        return self.new.seconds / self.old.seconds

    @property
    def noise(self) -> float:
        """The largest ratio that counts as no change."""
        errors = (ERROR_PER_SPREAD * r.spread / math.sqrt(r.rounds) for r in (self.old, self.new))
        return max(TIE, 1 + STANDARD_ERRORS * math.hypot(*errors))

    @property
    def verdict(self) -> str:
        """The share of the limit cancels much of a machine's drift, but not all.

        A busy neighbour slows a kernel more than it slows the limit's simple loop. So a change that
        is no larger than the drift may be either's doing.
        """
        ratios = [self.slowdown]
        if self.old.share_of_limit and self.new.share_of_limit:
            ratios.append(self.old.share_of_limit / self.new.share_of_limit)
        sure = max(self.noise, self.drift, _limit_moved(self.old, self.new))
        if min(ratios) > self.noise:
            return "regression" if min(ratios) > sure else "unsure"
        if max(ratios) < 1 / self.noise:
            return "gain" if max(ratios) < 1 / sure else "unsure"
        return "same" if 1 / self.noise <= self.slowdown <= self.noise else "drift"


@dataclass(frozen=True)
class Comparison:
    old: Run
    new: Run
    changes: list[Change]  # Every case that both have.
    drift: float
    changed_digests: list[str]
    only_old: list[Result]
    only_new: list[Result]

    def having(self, verdict: str) -> list[Change]:
        found = (change for change in self.changes if change.verdict == verdict)
        return sorted(found, key=lambda change: -abs(math.log(change.slowdown)))

    @property
    def failed(self) -> bool:
        return bool(self.having("regression") or self.changed_digests)

    def warnings(self) -> list[str]:
        pairs = {
            "CPUs": (self.old.cpu, self.new.cpu),
            "compilers": (self.old.compiler, self.new.compiler),
            "numerics versions": (self.old.numerics, self.new.numerics),
        }
        found = [f"the {what} differ: {a} and {b}" for what, (a, b) in pairs.items() if a != b]
        if self.drift > TIE:
            found.append(
                f"the machine's limits moved by {percent(self.drift - 1)} between the runs, "
                "so smaller changes do not count"
            )
        return found

    def lines(self) -> list[str]:
        regressions, gains = self.having("regression"), self.having("gain")
        sections = {
            f"Only in {self.old.path}": [_case(r) for r in self.only_old],
            f"Only in {self.new.path}": [_case(r) for r in self.only_new],
            "Unsure, since the machine moved as much": [
                _describe(c) for c in self.having("unsure")
            ],
            "Gains": [_describe(change) for change in gains],
            "Regressions": [_describe(change) for change in regressions],
            "Changed digests": self.changed_digests,
        }
        lines = []
        for title, entries in sections.items():
            if entries:
                lines += [f"{title}:", *(f"  {entry}" for entry in entries), ""]
        lines.append(
            f"{counted(len(self.changes), 'case')} in both: "
            f"{counted(len(regressions), 'regression')}, {counted(len(gains), 'gain')}, "
            f"{len(self.having('unsure'))} unsure, "
            f"{counted(len(self.changed_digests), 'changed digest')}."
        )
        if drifted := self.having("drift"):
            lines.append(
                f"{counted(len(drifted), 'case')} moved in time without the share of the limit "
                "agreeing, which is put down to the machine."
            )
        return lines


def compare(old: Run, new: Run) -> Comparison:
    before, after = (
        {(r.name, r.isa, r.threads, r.series): r for r in run.results} for run in (old, new)
    )
    pairs = [(r, after[key]) for key, r in before.items() if key in after]
    moves = sorted(_limit_moved(*pair) for pair in pairs) or [1.0]
    drift = moves[int(DRIFT_QUANTILE * (len(moves) - 1))]
    # Bits do not depend on the ISA, so digests are compared even where no case is in both.
    was, now = _digests(old), _digests(new)
    return Comparison(
        old,
        new,
        changes=[Change(*pair, drift) for pair in pairs],
        drift=drift,
        changed_digests=[
            f"{subject}: {_list(was[subject])} -> {_list(now[subject])}"
            for subject in was
            if subject in now and was[subject].keys() != now[subject].keys()
        ],
        only_old=[r for key, r in before.items() if key not in after],
        only_new=[r for key, r in after.items() if key not in before],
    )


def _limit_moved(old: Result, new: Result) -> float:
    """The limit runs none of the library's code, so a regression cannot pass for drift here."""
    was, now = (r.seconds * r.share_of_limit for r in (old, new))
    return max(was / now, now / was) if was and now else 1


def _digests(run: Run) -> dict[str, dict[str, set[str]]]:
    """For each subject, the ISAs that gave each digest."""
    found: dict[str, dict[str, set[str]]] = {}
    for result in run.results:
        for subject, digest in digests_of(result).items():
            found.setdefault(subject, {}).setdefault(digest, set()).add(result.isa)
    return found


def _list(digests: dict[str, set[str]]) -> str:
    return " and ".join(f"{digest} ({', '.join(sorted(isas))})" for digest, isas in digests.items())


def _case(r: Result) -> str:
    label = f" ({r.label})" if r.label else f" (in {r.series})" if r.series else ""
    return f"{r.name}{label}, {r.isa}, {counted(r.threads, 'thread')}"


def _describe(change: Change) -> str:
    old, new = change.old, change.new
    return (
        f"{change.slowdown - 1:+5.0%}  {_case(new)}: "
        f"{duration(old.seconds)} -> {duration(new.seconds)}, "
        f"{percent(old.share_of_limit)} -> {percent(new.share_of_limit)} of limit, "
        f"noise {percent(change.noise - 1)}"
    )
