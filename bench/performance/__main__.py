"""Puts the stages' results into the docs. The figures of the stages that have none stay."""

import argparse
from pathlib import Path

from bench.report.fields import BadFile
from support import command, files

from . import cases, headlines, page, stages


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev performance write", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the stages' files are")
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[2], help="the tree")
    arguments = parser.parse_args()
    try:
        found = stages.load(arguments.folder)
    except BadFile as error:
        raise SystemExit(str(error)) from None

    def old(name: str) -> str:
        return str((arguments.root / name).read_text(encoding="utf-8"))

    text = page.with_runs(page.with_targets(old("docs/performance.md"), found), found)
    texts = {
        "docs/performance.md": text,
        "docs/performance.csv": cases.with_cases(old("docs/performance.csv"), found),
        "docs/speed.svg": headlines.plot(text),
        "README.md": headlines.with_figures(old("README.md"), text),
    }
    for name, new in texts.items():
        files.save(arguments.root / name, new)
    print(f"Wrote {', '.join(texts)}, with new figures for: {', '.join(found) or 'no stage'}")


if __name__ == "__main__":
    command.run(main)
