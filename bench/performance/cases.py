"""docs/performance.csv, with a line for each case, and performance-runs.csv, for each run."""

import csv
import io
from operator import itemgetter

from bench.timing import Row

from .stages import Stage

COUNTS = ("share_of_limit", "work", "work_apart", "tasks", "even_tasks")
PEERS = ("fastest_peer", "speed_up", "its_ulp", "other_peers")
KEY = ("cpu", "stage", "isa")  # A run replaces the lines that have its own.
RUN_COLUMNS = (*KEY, "machine", "compiler", "commit", "date", "peers")
COLUMNS = (*KEY, "case", "threads", "speed", "unit", *PEERS, *COUNTS)


def _line(row: Row) -> Row:
    if row.get("flops"):
        speed, unit = row["flops"] / row["seconds"] / 1e9, "GFLOP/s"
    elif row.get("outputs"):
        speed, unit = row["seconds"] / row["outputs"] * 1e9, "ns/output"
    else:
        speed, unit = row["seconds"] * 1e6, "us"
    line = row | {"case": row["name"], "speed": speed, "unit": unit}
    if row["speed_ups"]:
        (ratio, peer), *others = sorted((x, name) for name, x in row["speed_ups"].items())
        line |= {"fastest_peer": peer, "speed_up": ratio, "its_ulp": row.get("ulp", {}).get(peer)}
        line["other_peers"] = "; ".join(f"{name} {x:.3g}" for x, name in others)
    return {key: f"{float(f'{x:.3g}'):g}" if isinstance(x, float) else x for key, x in line.items()}


def _merge(text: str, columns: tuple[str, ...], fresh: list[Row]) -> str:
    key = itemgetter(*KEY)
    replaced = set(map(key, fresh))
    lines = [x for x in csv.DictReader(io.StringIO(text)) if key(x) not in replaced]
    result = io.StringIO()
    writer = csv.DictWriter(result, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(sorted(lines + fresh, key=key))
    return result.getvalue()


def with_cases(text: str, stages: dict[str, Stage]) -> str:
    fresh = [
        _line(row) | {"cpu": stage.run["cpu"], "stage": name}
        for name, stage in stages.items()
        for row in stage.rows
    ]
    return _merge(text, COLUMNS, fresh)


def with_runs(text: str, stages: dict[str, Stage]) -> str:
    fresh: list[Row] = []
    for name, stage in stages.items():
        raced = {peer for row in stage.rows for peer in row["speed_ups"]} & stage.peers.keys()
        peers = "; ".join(f"{peer} {stage.peers[peer]}" for peer in sorted(raced, key=str.lower))
        fresh += [stage.run | {"stage": name, "isa": isa, "peers": peers} for isa in stage.isas]
    return _merge(text, RUN_COLUMNS, fresh)


def read(text: str) -> list[Row]:
    """The cases on one thread, each with its "speed_ups" again."""
    rows: list[Row] = []
    for line in csv.DictReader(io.StringIO(text)):
        if line["threads"] == "1" and line["fastest_peer"]:
            others = (peer.rsplit(" ", 1) for peer in line["other_peers"].split("; ") if peer)
            pairs = [[line["fastest_peer"], line["speed_up"]], *others]
            rows.append(line | {"speed_ups": {peer: float(x) for peer, x in pairs}})
    return rows
