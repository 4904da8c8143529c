"""Reports each hot loop's spills, scalar fallbacks and modelled speed, and checks the targets."""

import argparse
import json
import platform
import re
import sys
from dataclasses import asdict
from pathlib import Path

from support import command, files

from .llvm import LoopsError
from .measure import Row, find_loops, measure, title
from .objects import ISAS
from .report import print_listing, print_rows
from .table import TABLE
from .targets import broken_targets


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev loops", description=__doc__)
    parser.add_argument(
        "filter", nargs="?", default="", type=pattern, help="a pattern for 'FAMILY LOOP ISA'"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures here too")
    parser.add_argument("--show", action="store_true", help="list each loop's instructions")
    parser.add_argument(
        "--build",
        type=Path,
        default=Path(__file__).parents[2] / "build",
        metavar="FOLDER",
        help="read the presets' objects from here, without building them",
    )
    return parser.parse_args()


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def main() -> int:
    arguments = parse_arguments()
    rows: list[Row] = []
    for isa in ISAS:
        if isa.preset == "default" and platform.machine() != "x86_64":
            continue
        entries = [entry for entry in TABLE if arguments.filter.search(title(entry, isa))]
        loops = find_loops(arguments.build, isa, entries)
        if arguments.show:
            for entry, loop in loops.items():
                print_listing(title(entry, isa), loop)
        rows += measure(isa, loops)
    if not rows:
        raise LoopsError(f"no loop matches '{arguments.filter.pattern}'")

    order = [(entry.family, entry.name) for entry in TABLE]
    rows.sort(key=lambda row: order.index((row.family, row.loop)))
    print_rows(rows)
    if arguments.json:
        files.save(arguments.json, json.dumps({"loops": list(map(asdict, rows))}, indent=1) + "\n")

    broken = dict.fromkeys(fault for row in rows for fault in broken_targets(row))
    for fault in broken:
        print(f"FAILED {fault}", file=sys.stderr)
    return 1 if broken else 0


if __name__ == "__main__":
    try:
        command.run(main)
    except LoopsError as error:
        sys.exit(f"tools/dev loops: {error}")
