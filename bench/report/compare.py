"""What changed between two runs."""

import math
import sys
from dataclasses import dataclass

from .digests import by_subject
from .fields import BadFile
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


def compare(old: Run, new: Run) -> bool:
    """Prints what changed. Returns whether there is neither a regression nor a changed digest."""
    before, after = (
        {(r.name, r.isa, r.threads, r.series): r for r in run.results} for run in (old, new)
    )
    pairs = [(r, after[key]) for key, r in before.items() if key in after]
    moves = sorted(_limit_moved(*pair) for pair in pairs) or [1.0]
    drift = moves[int(DRIFT_QUANTILE * (len(moves) - 1))]
    _warn(old, new, drift)
    changes = sorted((Change(*x, drift) for x in pairs), key=lambda c: -abs(math.log(c.slowdown)))
    unsure, gains, regressions, drifted = (
        [_describe(change) for change in changes if change.verdict == verdict]
        for verdict in ("unsure", "gain", "regression", "drift")
    )
    digests = _changed_digests(old, new)
    sections = {
        f"Only in {old.path}": [_case(r) for key, r in before.items() if key not in after],
        f"Only in {new.path}": [_case(r) for key, r in after.items() if key not in before],
        "Unsure, since the machine moved as much": unsure,
        "Gains": gains,
        "Regressions": regressions,
        "Changed digests": digests,
    }
    for title, entries in sections.items():
        if entries:
            print(f"{title}:", *entries, sep="\n  ", end="\n\n")
    print(
        f"{counted(len(changes), 'case')} in both: {counted(len(regressions), 'regression')}, "
        f"{counted(len(gains), 'gain')}, {len(unsure)} unsure, "
        f"{counted(len(digests), 'changed digest')}."
    )
    if drifted:
        print(f"{counted(len(drifted), 'case')} moved in time alone: put down to the machine.")
    if not changes and not digests:
        raise BadFile(f"{old.path} and {new.path} have no case in common")
    return not regressions and not digests


def _warn(old: Run, new: Run, drift: float) -> None:
    for what, key in ("CPUs", "cpu"), ("compilers", "compiler"), ("numerics versions", "numerics"):
        if (was := getattr(old, key)) != (now := getattr(new, key)):
            print(f"warning: the {what} differ: {was} and {now}", file=sys.stderr)
    if drift > TIE:
        moved = f"the machine's limits moved by {percent(drift - 1)} between the runs"
        print(f"warning: {moved}, so smaller changes do not count", file=sys.stderr)


def _changed_digests(old: Run, new: Run) -> list[str]:
    """Bits do not depend on the ISA, so digests are compared even where no case is in both."""

    def listed(isas: dict[str, list[str]]) -> str:
        return " and ".join(f"{digest} ({', '.join(own)})" for digest, own in isas.items())

    was, now = (by_subject((r.isa, r) for r in run.results) for run in (old, new))
    changed = (x for x in was if x in now and was[x].keys() != now[x].keys())
    return [f"{subject}: {listed(was[subject])} -> {listed(now[subject])}" for subject in changed]


def _limit_moved(old: Result, new: Result) -> float:
    """The limit runs none of the library's code, so a regression cannot pass for drift here."""
    was, now = (r.seconds * r.share_of_limit for r in (old, new))
    return max(was / now, now / was) if was and now else 1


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
