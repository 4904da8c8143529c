"""What one `lanewise bench --json` file holds."""

import os
from dataclasses import dataclass
from pathlib import Path

from .fields import Field, read

FORMAT = 1
CACHES = ("L1", "L2", "L3")
TIE = 1.05  # Times within this ratio count as equal.


@dataclass(frozen=True)
class Limits:
    isa: str
    threads: int
    flops_per_second: dict[str, float]  # By unit.
    read_bytes_per_second: dict[str, float]  # By cache, and "memory".


@dataclass(frozen=True)
class Peer:
    seconds: float
    spread: float
    speed_up: float  # Its time over ours.


@dataclass(frozen=True)
class Result:
    op: str
    shape: str
    label: str
    isa: str
    threads: int
    headline: bool
    flops: float  # Zero where speed is given in time for each output.
    unit: str  # Which peak bounds it.
    peak: float  # The multiple of that peak which it can reach.
    bytes: float
    outputs: int
    best_seconds: float
    seconds: float
    spread: float  # The interquartile range over the median.
    rounds: int
    share_of_limit: float
    over_one_thread: float | None
    scratch_bytes: int
    digest: str  # The op's, from `lanewise verify`.
    output_digest: str  # Empty where the bits may differ by design.
    ulp: dict[str, float | None]
    peers: dict[str, Peer]
    series: str  # Empty but for a sweep's points.
    size: int

    @property
    def name(self) -> str:
        return f"{self.op}/{self.shape}"

    @property
    def unaligned(self) -> bool:
        return self.shape.endswith(",unaligned")

    @property
    def work(self) -> float:
        return self.flops or self.outputs

    @property
    def cost(self) -> float:
        """Seconds for each unit of work."""
        return self.seconds / self.work

    @property
    def fastest_peer(self) -> tuple[str, Peer] | None:
        return min(self.peers.items(), key=lambda item: item[1].speed_up, default=None)


@dataclass(frozen=True)
class Run:
    path: Path
    version: str
    numerics: int
    commit: str
    compiler: str
    cpu: str
    date: str
    cache_bytes: list[int]  # In the order of CACHES; zero where unknown.
    peers: dict[str, str]  # Their versions.
    limits: list[Limits]
    results: list[Result]

    def sweeps(self) -> dict[tuple[str, str, int], list[Result]]:
        """The points of each series, ISA and thread count, by size."""
        found: dict[tuple[str, str, int], list[Result]] = {}
        for r in self.results:
            if r.series:
                found.setdefault((r.series, r.isa, r.threads), []).append(r)
        return {key: sorted(points, key=lambda r: r.size) for key, points in found.items()}


def load(path: str | os.PathLike[str]) -> Run:
    """Raises `fields.BadFile`. Unknown fields are ignored."""
    top = read(Path(path))
    if (found := top["format"].integer(1)) > FORMAT:
        top["format"].fail(f"is {found}, and this lanewise reads only {FORMAT}: use a newer one")
    caches = [size.integer() for size in top["cache_bytes"].elements()]
    if len(caches) != len(CACHES):
        top["cache_bytes"].fail(f"should have {len(CACHES)} sizes")
    return Run(
        path=Path(path),
        version=top["version"].text(),
        numerics=top["numerics"].integer(),
        commit=top["commit"].text(),
        compiler=top["compiler"].text(),
        cpu=top["cpu"].text(),
        date=top["date"].text(),
        cache_bytes=caches,
        peers={name: version.text() for name, version in _entries(top, "peers").items()},
        limits=[_limits(field) for field in top["limits"].elements()],
        results=[_result(field) for field in top["results"].elements()],
    )


def _entries(field: Field, key: str) -> dict[str, Field]:
    found = field.get(key)
    return found.entries() if found else {}


def _limits(field: Field) -> Limits:
    def rates(key: str) -> dict[str, float]:
        return {name: rate.number() for name, rate in field[key].entries().items()}

    return Limits(
        isa=field["isa"].text(),
        threads=field["threads"].integer(1),
        flops_per_second=rates("flops_per_second"),
        read_bytes_per_second=rates("read_bytes_per_second"),
    )


def _peer(field: Field) -> Peer:
    return Peer(field["seconds"].positive(), field["spread"].number(), field["speed_up"].positive())


def _result(field: Field) -> Result:
    over_one_thread = field.get("over_one_thread")
    series = field.get("series")
    errors = _entries(field, "ulp")
    return Result(
        op=field["op"].text(),
        shape=field["shape"].text(),
        label=field["label"].text(),
        isa=field["isa"].text(),
        threads=field["threads"].integer(1),
        headline=field["headline"].flag(),
        flops=field["flops"].number(),
        unit=field["unit"].text(),
        peak=field["peak"].positive(),
        bytes=field["bytes"].number(),
        outputs=field["outputs"].integer(1),
        seconds=field["seconds"].positive(),
        best_seconds=(field.get("best_seconds") or field["seconds"]).positive(),
        spread=field["spread"].number(),
        rounds=field["rounds"].integer(1),
        share_of_limit=field["share_of_limit"].number(),
        over_one_thread=over_one_thread.positive() if over_one_thread else None,
        scratch_bytes=field["scratch_bytes"].integer(),
        digest=field["digest"].text(),
        output_digest=field["output_digest"].text(),
        ulp={name: None if e.value is None else e.number() for name, e in errors.items()},
        peers={name: _peer(peer) for name, peer in _entries(field, "peers").items()},
        series=series.text() if series else "",
        size=field["size"].integer(1) if series else 0,
    )
