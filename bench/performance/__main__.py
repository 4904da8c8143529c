"""Puts the stages' results into the docs. The figures of the stages that have none stay."""

import argparse
from pathlib import Path

from bench.report.fields import BadFile
from support import command, files

from . import cases, markdown, page, stages
from .families import FAMILIES
from .targets import TARGETS

FIGURES = ("Mean", "Worst", "Mean on 2 threads", "Worst on 2 threads")
HEADINGS = ("Target", "ISA", "Goal", *FIGURES, "Worst case", "Verdict")


def print_verdicts(found: dict[str, stages.Stage]) -> None:
    for name, stage in found.items():
        lines = (target.judge(stage.rows, isa) for target in TARGETS[name] for isa in stage.isas)
        print(f"{name}\n\n{markdown.table(HEADINGS, list(filter(None, lines)))}")


def write(root: Path, found: dict[str, stages.Stage]) -> None:
    def old(name: str) -> str:
        return (root / name).read_text(encoding="utf-8")

    every_case = cases.with_cases(old("docs/performance.csv"), found)
    rows = cases.read(every_case)
    texts = {
        "docs/performance.md": page.with_table(old("docs/performance.md"), FAMILIES, rows),
        "docs/performance.csv": every_case,
        "docs/performance-runs.csv": cases.with_runs(old("docs/performance-runs.csv"), found),
        "docs/speed.svg": page.plot(rows),
        "README.md": page.with_table(old("README.md"), page.HEADLINES, rows),
    }
    for name, new in texts.items():
        files.save(root / name, new)
    print(f"Wrote {', '.join(texts)}, with new figures for: {', '.join(found) or 'no stage'}")


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev performance write", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the stages' files are")
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[2], help="the tree")
    parser.add_argument("--targets", action="store_true", help="judge them, and write nothing")
    arguments = parser.parse_args()
    try:
        found = stages.load(arguments.folder)
    except BadFile as error:
        raise SystemExit(str(error)) from None
    if arguments.targets:
        print_verdicts(found)
    else:
        write(arguments.root, found)


if __name__ == "__main__":
    command.run(main)
