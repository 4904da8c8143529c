"""Prints loops and their figures."""

from .faults import scalar_fallbacks, spills
from .flow import Loop
from .measure import Row

COLUMNS = "{:<26} {:<12} {:>12} {:>6} {:>6}  {}"


def print_rows(rows: list[Row]) -> None:
    """One line for each loop and ISA."""
    lines: dict[tuple[str, str, int, int, int], list[str]] = {}
    for r in rows:
        counts = (f"{r.family} {r.loop}", r.isa, r.instructions, r.spills, r.scalar)
        models = lines.setdefault(counts, [])
        if r.core:
            models.append(f"{r.core.split('-')[-1]:>4} {r.cycles:6.1f} {r.share_of_limit:4.0%}")
        if r.loads_per_product is not None:
            models.append(f"{r.loads_per_product:g} loaded for each product")
    heading = "modelled: core, cycles, share of its limit"
    print(COLUMNS.format("loop", "isa", "instructions", "spills", "scalar", heading))
    for counts, models in lines.items():
        print(COLUMNS.format(*counts, "  ".join(models)).rstrip())


def print_listing(title: str, loop: Loop) -> None:
    notes = dict.fromkeys(spills(loop), "spill") | dict.fromkeys(scalar_fallbacks(loop), "scalar")
    print(f"{title}:")
    for instruction in loop.body:
        print(f"{notes.get(instruction, ''):>6} {instruction.address:6x}  {instruction.text}")
    print()
