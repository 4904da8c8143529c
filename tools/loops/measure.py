"""Puts the table's loops through the checks and the models."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .faults import scalar_fallbacks, spills, vectors_loaded
from .flow import Loop
from .llvm import LoopsError
from .model import Timing, simulate
from .objects import Isa, find_object, functions_of
from .syntax import Work
from .table import Entry


@dataclass(frozen=True)
class Row:
    family: str
    loop: str
    isa: str
    core: str | None
    instructions: int
    spills: int
    scalar: int
    cycles: float | None
    share_of_limit: float | None
    loads_per_product: float | None = None
    """For units that no core's model has."""


def title(entry: Entry, isa: Isa) -> str:
    return f"{entry.family} {entry.name} {isa.name}"


def find_loops(build: Path, isa: Isa, entries: list[Entry]) -> dict[Entry, Loop]:
    loops = {}
    for entry in entries:
        if entry.isas and isa.name not in entry.isas:
            continue
        if path := find_object(build, entry.op, isa):
            try:
                loops[entry] = entry.find(functions_of(path), isa.syntax)
            except LoopsError as error:
                raise LoopsError(f"{title(entry, isa)}: {error}") from None
    return loops


def make_row(entry: Entry, loop: Loop, isa: Isa, core: str | None, timing: Timing | None) -> Row:
    cycles = share = None
    if timing:
        busy = timing.busiest_pipe / timing.cycles
        share = round(timing.share_of_peak(loop, entry.work) if entry.has_peak else busy, 3)
        cycles = round(timing.cycles, 1)
    counts = len(loop.body), len(spills(loop)), len(scalar_fallbacks(loop))
    loads = None
    if entry.work is Work.MATRIX and not timing:
        loads = vectors_loaded(loop) / loop.count(Work.MATRIX)
    return Row(entry.family, entry.name, isa.name, core, *counts, cycles, share, loads)


def measure(isa: Isa, loops: dict[Entry, Loop]) -> list[Row]:
    if not isa.cores or not loops:
        return [make_row(entry, loop, isa, None, None) for entry, loop in loops.items()]
    with ThreadPoolExecutor() as pool:
        timings = pool.map(partial(simulate, list(loops.values())), isa.cores)
    return [
        make_row(entry, loop, isa, core, timing)
        for core, of_core in zip(isa.cores, timings, strict=True)
        for (entry, loop), timing in zip(loops.items(), of_core, strict=True)
    ]
