"""The README's figures and its plot, from the tables of docs/performance.md."""

import textwrap
from collections import Counter

from bench.report import chart
from bench.report.machines import grouped

from . import markdown
from .page import sections
from .targets import TARGETS

README_PART = "tools/dev performance writes what is between these two comments."
TITLE = "Speed-up over the fastest peer, by family"


def _speed_ups(page: str) -> list[chart.Spec]:
    rows = []
    for section, stages in sections(page).items():
        names = {target.label: target.headline for stage in stages for target in TARGETS[stage]}
        for x in markdown.read_table(page, section):
            if (name := names[x["Target"]]) and x.get("ISA"):
                mean = x.get("Mean") or x["Worst"]
                ratios = {"x": float(mean), "best": float(mean), "worst": float(x["Worst"])}
                rows.append({"name": x["ISA"], "op": name, "tip": f"{name} {mean}"} | ratios)
    return rows


def plot(page: str) -> str:
    rows = _speed_ups(page)
    span = [1, *(row[key] for row in rows for key in ("worst", "x"))]
    axis = chart.log_axis("x", "mean speed-up over the fastest peer, and the worst", span)
    return f"{chart.ranges(TITLE, rows, axis).svg}\n"


def with_figures(readme: str, page: str) -> str:
    counts = Counter(x["Verdict"] for s in sections(page) for x in markdown.read_table(page, s))
    text = "Geometric means of the speed-up over each shape's fastest peer."
    for isa, rows in sorted(grouped(_speed_ups(page), lambda row: row["name"]).items()):
        text += f" On one `{isa}` core: {', '.join(row['tip'] for row in rows)}."
    text += (
        f" Of the timed targets in [docs/performance.md](docs/performance.md), {counts['met']} are"
        f" met, {counts['**miss**']} are missed and {counts['unmeasured']} are unmeasured."
    )
    text = textwrap.fill(text, 100, break_on_hyphens=False)
    return markdown.replace(readme, README_PART, f"{text}\n\n![{TITLE}](docs/speed.svg)\n")
