"""Whether every machine, ISA and thread count gave the same bits."""

from collections.abc import Iterable
from dataclasses import dataclass

from .machines import Item, Target, grouped
from .runs import Result


@dataclass(frozen=True)
class Check:
    """One op's or one timed output's digests, with who gave each."""

    subject: str
    givers: dict[str, list[Target]]

    @property
    def agrees(self) -> bool:
        return len(self.givers) == 1

    @property
    def spans_machines(self) -> bool:
        return len({t.machine for targets in self.givers.values() for t in targets}) > 1

    def names(self, digest: str) -> list[str]:
        """Thread counts are named only where they are what disagrees."""
        others = {t.name for d, targets in self.givers.items() if d != digest for t in targets}
        names = (t.full_name if t.name in others else t.name for t in self.givers[digest])
        return list(dict.fromkeys(names))


def by_subject(results: Iterable[tuple[Item, Result]]) -> dict[str, dict[str, list[Item]]]:
    """For each op and each timed output, its digests, with who gave each."""
    found: dict[str, dict[str, list[Item]]] = {}
    for giver, r in results:
        for subject, digest in (f"op {r.op}", r.digest), (f"output of {r.name}", r.output_digest):
            if digest and giver not in found.setdefault(subject, {}).setdefault(digest, []):
                found[subject][digest].append(giver)
    return found


def checks(targets: list[Target]) -> list[Check]:
    """Leaves out what was computed only once. Numerics versions differ by design."""
    return [
        Check(subject, givers)
        for alike in grouped(targets, lambda t: t.machine.run.numerics).values()
        for subject, givers in by_subject((t, r) for t in alike for r in t.results).items()
        if sum(map(len, givers.values())) > 1
    ]
