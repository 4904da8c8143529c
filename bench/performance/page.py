"""Updates docs/performance.md. A line stays until its target is measured again on its ISA."""

import re

from . import markdown
from .markdown import Cells
from .stages import Stage
from .targets import TARGETS

FIGURES = ("Mean", "Worst", "Mean on 2 threads", "Worst on 2 threads")
HEADINGS = ("Target", "ISA", "Goal", *FIGURES, "Worst case", "Verdict")
RUN_HEADINGS = ("Stages", "ISA", "CPU", "Compiler", "Commit", "Date")


def sections(page: str) -> dict[str, list[str]]:
    """The name of each table of targets, with the stages that it shows."""
    return {found[1]: found[2].split() for found in re.finditer(r"<!-- (Targets: (.*)) -->", page)}


def with_targets(page: str, stages: dict[str, Stage]) -> str:
    for section, names in sections(page).items():
        old, lines = markdown.read_table(page, section), []
        for name, target in [(n, t) for n in names for t in TARGETS[n]]:
            stage = stages.get(name, Stage({}))
            own = [x for x in old if x["Target"] == target.label and x.get("ISA")]
            own = [x for x in own if x["ISA"] not in stage.isas]
            own += filter(None, (target.judge(stage.rows, isa) for isa in stage.isas))
            unmeasured = {"Target": target.label, "Goal": target.goal, "Verdict": "unmeasured"}
            lines += sorted(own, key=lambda x: x["ISA"]) or [unmeasured]
        page = markdown.replace(page, section, markdown.table(HEADINGS, lines))
    return page


def with_runs(page: str, stages: dict[str, Stage]) -> str:
    """The table of where and when each stage last ran on each ISA, and that of the peers."""
    old = markdown.read_table(page, "Runs")
    runs = {(name, x["ISA"]): x for x in old for name in x["Stages"].split(", ")}
    versions = {x["Peer"]: x["Version"] for x in markdown.read_table(page, "Peers")}
    for name, stage in stages.items():
        runs |= {(name, isa): stage.run | {"ISA": isa} for isa in stage.isas}
        raced = {peer for row in stage.rows for peer in row["speed_ups"]}
        versions |= {peer: stage.peers[peer] for peer in raced & stage.peers.keys()}
    alike: dict[tuple[str, ...], list[str]] = {}
    for (name, _), run in sorted(runs.items()):
        alike.setdefault(tuple(run[heading] for heading in RUN_HEADINGS[1:]), []).append(name)
    lines = [dict(zip(RUN_HEADINGS, (", ".join(x), *run), strict=True)) for run, x in alike.items()]
    page = markdown.replace(page, "Runs", markdown.table(RUN_HEADINGS, lines))
    peers: list[Cells] = [
        {"Peer": n, "Version": versions[n]} for n in sorted(versions, key=str.lower)
    ]
    return markdown.replace(page, "Peers", markdown.table(("Peer", "Version"), peers))
