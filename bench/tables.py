"""Prints the docs' speed tables from the JSON files of `tools/dev bench`, one for each ISA."""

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


def print_ops(runs: list[list[Row]]) -> None:
    def cell(row: Row) -> str:
        seconds = row["seconds"]
        if row["flops"]:
            speed = f"{row['flops'] / seconds / 1e9:.0f}"
        else:
            speed = f"{seconds / row['outputs'] * 1e9:.2f}"
        return f"{speed} | {against(row, fastest(row)):.2f} {fastest(row).split()[0]}"

    tables = [[row for row in run if not row["ulp"]] for run in runs]
    head = [f"{run[0]['isa']} | Fastest peer" for run in runs]
    print(line(["Op | Shape | Threads", *head]), line(["---"] * (3 + 2 * len(runs))), sep="\n")
    for rows in zip(*tables, strict=True):
        print(line([rows[0]["op"], rows[0]["shape"], str(rows[0]["threads"]), *map(cell, rows)]))
    print()


def print_math(runs: list[list[Row]]) -> None:
    for kind, shape in IN_CACHE.items():
        tables = [[r for r in run if r["shape"] == shape and r["threads"] == 1] for run in runs]
        if not tables[0]:
            continue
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
    results = [json.loads(Path(path).read_text())["results"] for path in sys.argv[1:]]
    print_ops(results)
    print_math(results)
