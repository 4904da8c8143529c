"""What the loops are held to. docs/loops.md gives the reason for each exception."""

from .measure import Row

# Each loop of GEMM, or of small matrices, reaches this share of a core's peak, but for these.
SHARE_OF_PEAK = 0.85
LEAST_SHARE = {
    ("f16", "neon"): 0.65,
    ("f16", "sve"): 0.59,
    ("f16", "rvv"): 0.48,
    ("bf16", "rvv"): 0.84,
    ("int8", "rvv"): 0.76,
    ("f16", "rvv_zvfh"): 0.83,
    ("bf16", "rvv_zvfh"): 0.84,
    ("slabs", "neon_i8mm"): 0.37,
    ("slabs", "sve_i8mm"): 0.43,
}


def broken_targets(row: Row) -> list[str]:
    broken = []
    if row.scalar > 0:
        broken.append(f"{row.scalar} scalar instructions")
    if (row.loads_per_product or 0) > 1:
        broken.append(f"{row.loads_per_product:g} loads for each product")
    if row.family in ("gemm", "outer"):
        if row.spills > 0:
            broken.append(f"{row.spills} spills")
        least = LEAST_SHARE.get((row.loop, row.isa), SHARE_OF_PEAK)
        if row.share_of_limit is not None and row.share_of_limit < least:
            broken.append(f"{row.share_of_limit:.1%} of peak on {row.core}, below {least:.0%}")
    return [f"{row.family} {row.loop} {row.isa}: {fault}" for fault in broken]
