"""What the loops are held to."""

from .measure import Row

SHARE_OF_PEAK = 0.85

# GEMM loops that miss that share, by loop and ISA, and the share that they must keep instead.
# docs/loops.md names what limits each.
SHORT_OF_PEAK: dict[tuple[str, str], float] = {}


def broken_targets(row: Row) -> list[str]:
    broken = []
    if row.scalar:
        broken.append(f"{row.scalar} scalar instructions")
    if row.family == "gemm":
        if row.spills:
            broken.append(f"{row.spills} spills")
        least = SHORT_OF_PEAK.get((row.loop, row.isa), SHARE_OF_PEAK)
        if row.share_of_limit is not None and row.share_of_limit < least:
            broken.append(f"{row.share_of_limit:.1%} of peak on {row.core}, below {least:.0%}")
    return [f"{row.family} {row.loop} {row.isa}: {fault}" for fault in broken]
