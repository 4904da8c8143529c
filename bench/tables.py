"""Prints the docs' speed tables from the JSON of `tools/dev bench` and `tools/dev frameworks`."""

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


def load(paths: list[str]) -> list[list[Row]]:
    """Each ISA's rows. A case that two files hold gets the peers of both."""
    runs: dict[str, dict[tuple[str, str, int], Row]] = {}
    for path in paths:
        for row in json.loads(Path(path).read_text())["results"]:
            key = row["op"], row["shape"], row["threads"]
            runs.setdefault(row["isa"], {}).setdefault(key, row)["peers"].update(row["peers"])
    return [list(run.values()) for run in runs.values()]


def print_ops(runs: list[list[Row]]) -> None:
    def cell(row: Row | None) -> str:
        if row is None:
            return " | "
        seconds = row["seconds"]
        if row["flops"]:
            speed = f"{row['flops'] / seconds / 1e9:.0f}"
        else:
            speed = f"{seconds / row['outputs'] * 1e9:.2f}"
        if not row["peers"]:
            return f"{speed} | "
        return f"{speed} | {against(row, fastest(row)):.2f} {fastest(row).removesuffix(' BLAS')}"

    ops: dict[str, dict[str, dict[str, Row]]] = {}
    for row in (row for run in runs for row in run if not row["ulp"]):
        column = f"{row['isa']}, {row['threads']} thread{'s' * (row['threads'] > 1)}"
        ops.setdefault(row["op"], {}).setdefault(column, {})[row["shape"]] = row
    for op, columns in ops.items():
        print(line([op, *(f"{column} | Fastest peer" for column in columns)]))
        print(line(["---"] * (1 + 2 * len(columns))))
        for shape in dict.fromkeys(shape for rows in columns.values() for shape in rows):
            print(line([shape, *(cell(rows.get(shape)) for rows in columns.values())]))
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
    results = load(sys.argv[1:])
    print_ops(results)
    print_math(results)
