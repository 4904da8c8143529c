"""Whether every machine, ISA and thread count gave the same bits."""

from dataclasses import dataclass

from .machines import Target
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


def digests_of(result: Result) -> dict[str, str]:
    """By what they are digests of. Two results with the same subject should have the same."""
    both = {f"op {result.op}": result.digest, f"output of {result.name}": result.output_digest}
    return {subject: digest for subject, digest in both.items() if digest}


def checks(targets: list[Target]) -> list[Check]:
    """Leaves out what was computed only once. Numerics versions differ by design."""
    found: dict[tuple[int, str], dict[str, list[Target]]] = {}
    for target in targets:
        for subject, digest in dict.fromkeys(
            pair for result in target.results for pair in digests_of(result).items()
        ):
            givers = found.setdefault((target.machine.run.numerics, subject), {})
            givers.setdefault(digest, []).append(target)
    return [
        Check(subject, givers)
        for (_, subject), givers in found.items()
        if sum(map(len, givers.values())) > 1
    ]
