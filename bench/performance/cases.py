"""Updates docs/performance.csv, which has a line for each case."""

import csv
import io

from bench.timing import Row

from .stages import Stage

COUNTS = ("share_of_limit", "work", "work_apart", "tasks", "even_tasks")
PEERS = ("fastest_peer", "speed_up", "its_ulp", "other_peers")
COLUMNS = ("stage", "isa", "case", "threads", "speed", "unit", *PEERS, *COUNTS)


def _line(stage: str, row: Row) -> Row:
    if row.get("flops"):
        speed, unit = row["flops"] / row["seconds"] / 1e9, "GFLOP/s"
    elif row.get("outputs"):
        speed, unit = row["seconds"] / row["outputs"] * 1e9, "ns/output"
    else:
        speed, unit = row["seconds"] * 1e6, "us"
    line = row | {"stage": stage, "case": row["name"], "speed": speed, "unit": unit}
    if row["speed_ups"]:
        (ratio, peer), *others = sorted((x, name) for name, x in row["speed_ups"].items())
        line |= {"fastest_peer": peer, "speed_up": ratio, "its_ulp": row.get("ulp", {}).get(peer)}
        line["other_peers"] = "; ".join(f"{name} {x:.3g}" for x, name in others)
    return {key: f"{float(f'{x:.3g}'):g}" if isinstance(x, float) else x for key, x in line.items()}


def with_cases(text: str, stages: dict[str, Stage]) -> str:
    fresh = {(name, isa) for name, stage in stages.items() for isa in stage.isas}
    lines = [x for x in csv.DictReader(io.StringIO(text)) if (x["stage"], x["isa"]) not in fresh]
    lines += [_line(name, row) for name, stage in stages.items() for row in stage.rows]
    result = io.StringIO()
    writer = csv.DictWriter(result, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(sorted(lines, key=lambda x: (x["stage"], x["isa"])))
    return result.getvalue()
