"""Reads what the stages of `tools/dev performance` wrote."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.report.fields import read
from bench.timing import Row


@dataclass
class Stage:
    run: dict[str, str]  # The CPU's family, the machine, the compiler, the commit and the date.
    peers: dict[str, str] = field(default_factory=dict)  # Their versions.
    # Results as in `lanewise bench --json`, with "name" for "op/shape". "speed_ups" has each peer's
    # time over ours, and "plain" is the same case without its last option, if that was timed.
    rows: list[Row] = field(default_factory=list)

    @property
    def isas(self) -> list[str]:
        return sorted({row["isa"] for row in self.rows})


def load(folder: Path) -> dict[str, Stage]:
    """By name. A stage writes its .run file last, so one that failed is left out."""
    stages = {}
    for path in sorted(folder.glob("*.run")):
        stage = stages[path.stem] = Stage(
            dict(line.split(None, 1) for line in path.read_text().splitlines())
        )
        rows: dict[Any, Row] = {}
        # Where two files have one case, it keeps the first's time and the peers of both.
        for file in map(read, sorted(folder.glob(f"{path.stem}.*.json"))):
            # OpenBLAS's version is followed by its settings.
            stage.peers |= {
                n: re.sub(r"^([\d.]+) .*", r"\1", v) for n, v in file.get("peers", {}).items()
            }
            for new in file["results"]:
                name = f"{new['op']}/{new['shape']}"
                key = name, new["isa"], new["threads"]
                row = rows.setdefault(key, new | {"name": name, "speed_ups": {}})
                row["speed_ups"] |= {n: p["speed_up"] for n, p in new.get("peers", {}).items()}
                row["plain"] = rows.get((name.rpartition(",")[0], *key[1:]), {})
        stage.rows = list(rows.values())
    return stages
