"""The table of docs/performance.md, the README's shorter one and their chart, from the cases."""

import re
from collections.abc import Iterable
from statistics import geometric_mean

from bench.report import chart
from bench.report.runs import TIE
from bench.timing import Row

from . import markdown
from .families import FAMILIES, Family
from .verdicts import rounded

PART = "tools/dev performance writes what is between these two comments."
TITLE = "Speed-up over the peers"
HEADLINES = [family for family in FAMILIES if family.is_headline]
CPUS = {"zen3": "Zen 3", "zen4": "Zen 4", "zen5": "Zen 5", "icelake": "Ice Lake"}


def _columns(rows: list[Row]) -> dict[str, list[Row]]:
    """Each CPU family's cases by their heading, the most measured first. AVX2 stands in only where
    there is nothing wider."""
    columns = {}
    for cpu in sorted({row["cpu"] for row in rows}):
        own = [row for row in rows if row["cpu"] == cpu]
        isa = max(sorted({row["isa"] for row in own}), key=lambda name: name != "avx2")
        width = "AVX-512" if isa.startswith("avx512") else isa.upper()
        columns[f"{CPUS.get(cpu, cpu)}, {width}"] = [row for row in own if row["isa"] == isa]
    return dict(sorted(columns.items(), key=lambda column: -len(column[1])))


def _figures(family: Family, rows: list[Row]) -> list[float]:
    """None at all if a case lacks one of the family's peers."""
    own = [r for r in rows if r["stage"] == family.stage and re.fullmatch(family.cases, r["case"])]
    try:
        return list(map(family.figure, own))
    except KeyError:
        return []


def _cell(figures: list[float]) -> str:
    if not figures:
        return ""
    mean = geometric_mean(figures)
    return f"**{rounded(mean)}**" if mean * TIE < 1 else rounded(mean)


def with_table(page: str, families: Iterable[Family], rows: list[Row]) -> str:
    columns = _columns(rows)
    lines = [
        {"Work": family.label, "Beside": family.peers}
        | {heading: _cell(_figures(family, own)) for heading, own in columns.items()}
        for family in families
    ]
    return markdown.replace(page, PART, markdown.table(("Work", "Beside", *columns), lines))


def plot(rows: list[Row]) -> str:
    columns = _columns(rows)
    marks: list[chart.Spec] = []
    for family in HEADLINES:
        for heading, own in columns.items():
            if figures := _figures(family, own):
                mean = geometric_mean(figures)
                names: chart.Spec = {
                    "name": heading,
                    "op": family.label,
                    "tip": f"{family.label} {rounded(mean)}",
                }
                marks.append(names | {"x": mean, "worst": min(figures), "best": max(figures)})
    span = [1, *(mark[key] for mark in marks for key in ("worst", "best"))]
    axis = chart.log_axis("x", "speed-up: the mean, from the worst case to the best", span)
    return f"{chart.ranges(TITLE, marks, axis).svg}\n"
