"""Prints docs/math.md's speed tables from the JSON files of `tools/dev bench`, one for each ISA."""

import json
import math
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Row = dict[str, Any]
IN_CACHE = {"f32": "f32x2048", "f64": "f64x1024"}
COMMONEST = ("exp", "log", "sin", "cos", "tanh", "erf")


def against(row: Row, peer: str) -> float:
    return float(row["peers"][peer]["speed_up"])


def fastest(row: Row) -> str:
    return min(map(str, row["peers"]), key=lambda peer: against(row, peer))


def cells(row: Row) -> list[str]:
    best = fastest(row)
    ulp = row["ulp"][best]  # JSON has no infinity.
    return [
        f"{row['seconds'] / row['outputs'] * 1e9:.2f}",
        f"{against(row, 'SLEEF'):.2f}" if "SLEEF" in row["peers"] else "",
        f"{against(row, best):.2f} {best} ({math.inf if ulp is None else ulp:.2g})",
    ]


def line(items: Iterable[str]) -> str:
    return "| " + " | ".join(items) + " |"


def main(paths: list[str]) -> None:
    runs = [json.loads(Path(path).read_text())["results"] for path in paths]
    for kind, shape in IN_CACHE.items():
        tables = [[r for r in run if r["shape"] == shape and r["threads"] == 1] for run in runs]
        head = [f"{rows[0]['isa']}: ns | SLEEF | Fastest peer (its ULP)" for rows in tables]
        print(line([kind, *head]), line(["---"] * (1 + 3 * len(tables))), sep="\n")
        for rows in zip(*tables, strict=True):
            print(line([rows[0]["op"], *(cell for row in rows for cell in cells(row))]))
        print()
        for table in tables:
            ratios = [against(row, "SLEEF") for row in table if "SLEEF" in row["peers"]]
            common = [against(row, fastest(row)) for row in table if row["op"] in COMMONEST]
            print(
                f"{table[0]['isa']} {kind}: {statistics.geometric_mean(ratios):.2f}x SLEEF, "
                f"at least {min(ratios):.2f}x; the six commonest are "
                f"{statistics.geometric_mean(common):.2f}x the fastest peer\n"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
