"""Draws the files of `lanewise bench --json` on one page, or compares two of them."""

import argparse
import sys
from pathlib import Path

from support import command, files

from .compare import compare
from .fields import BadFile
from .page import render
from .runs import Run, load

FAILED, BAD_INPUT = 1, 2


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tools/dev report", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "-o", "--output", type=Path, default="report.html", help="the page; %(default)s by default"
    )
    mode.add_argument(
        "--compare",
        action="store_true",
        help="list what changed from the first file to the second; "
        "the exit status is 1 on a regression or a changed digest",
    )
    options = parser.parse_intermixed_args(arguments)
    if options.compare and len(options.files) != 2:
        parser.error("--compare needs two files: the old, then the new")
    try:
        runs = [load(file) for file in options.files]
        if options.compare:
            return 0 if compare(*runs) else FAILED
        return write_page(runs, options.output)
    except BadFile as error:
        print(error, file=sys.stderr)
        return BAD_INPUT


def write_page(runs: list[Run], output: Path) -> int:
    is_a_run = output.exists() and any(output.samefile(run.path) for run in runs)
    if output.suffix == ".json" or is_a_run:
        raise BadFile(f"{output}: the page is HTML, and would take the place of a run")
    try:
        files.save(output, render(runs))
    except OSError as error:
        print(f"{output}: {error.strerror}", file=sys.stderr)
        return FAILED
    print(f"Wrote {output}")
    return 0


if __name__ == "__main__":
    command.run(main)
