"""Gathers the tables and plots into one HTML page."""

from pathlib import Path

import jinja2

from . import speed_ups, units
from .cliffs import CLIFF, cliffs
from .digests import checks
from .machines import Target, by_threads, grouped, machines_of, targets_of
from .roofline import rooflines
from .runs import CACHES, TIE, Result, Run
from .sweeps import sweeps


def render(runs: list[Run]) -> str:
    machines = machines_of(runs)
    targets = targets_of(machines)
    groups = by_threads(targets)
    found = {machine: cliffs(machine.run) for machine in machines}
    roofs = rooflines([t for group in groups.values() for t in group])
    every_cliff = [(machine, cliff) for machine in machines for cliff in found[machine]]
    every_cliff.sort(key=lambda pair: -pair[1].ratio)
    outside_sweeps = by_threads([t for t in targets if t.cases])
    return _template().render(
        machines=machines,
        targets=targets,
        checks=checks(targets),
        headlines={title: (group, _headlines(group)) for title, group in outside_sweeps.items()},
        best_rooflines=[plot for t, plot in roofs.items() if t.isa == t.machine.isas[0]],
        other_rooflines=[plot for t, plot in roofs.items() if t.isa != t.machine.isas[0]],
        sweeps={title: sweeps(group, found) for title, group in groups.items()},
        cliffs=[(m, c) for m, c in every_cliff if c.kind != "threads" and not c.excuse],
        excused=[(m, c) for m, c in every_cliff if c.excuse],
        slower_threads=[(m, c) for m, c in every_cliff if c.kind == "threads"],
        over_peers={title: speed_ups.over_peers(group) for title, group in groups.items()},
        between_isas=speed_ups.between_isas(targets),
        over_one_thread=speed_ups.over_one_thread(targets),
        results=_by_op(targets),
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(units=units, CACHES=CACHES, CLIFF=CLIFF, TIE=TIE)
    return environment.get_template("page.html")


def _headlines(targets: list[Target]) -> list[tuple[Result, list[Result | None]]]:
    """Cases that are marked or that the user named, with each target's result.

    For a file with none, they are each op's first.
    """
    chosen: dict[str, Result] = {}
    for target in targets:
        marked = [r for r in target.cases.values() if r.headline or r.label]
        firsts = [own[0] for own in grouped(target.cases.values(), lambda r: r.op).values()]
        for result in marked or firsts:
            chosen.setdefault(result.name, result)
    columns = [t.cases for t in targets]
    return [(case, [column.get(name) for column in columns]) for name, case in chosen.items()]


def _by_op(targets: list[Target]) -> dict[str, list[tuple[Target, Result]]]:
    """With the results of one shape together."""
    pairs = ((t, r) for t in targets for r in t.results)
    cases = grouped(pairs, lambda pair: (pair[1].name, pair[1].series))
    ordered = (pair for case in cases.values() for pair in case)
    return grouped(ordered, lambda pair: pair[1].series or pair[1].op)
