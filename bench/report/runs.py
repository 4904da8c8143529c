"""What one `lanewise bench --json` file holds."""

from pathlib import Path

from pydantic import AliasChoices, Field, field_validator, model_validator

from .fields import Count, Model, Number, Positive, Text, Whole, read_as

FORMAT = 1
CACHES = ("L1", "L2", "L3")
TIE = 1.05  # Times within this ratio count as equal.


class Limits(Model):
    isa: Text
    threads: Count
    flops_per_second: dict[Text, Number]  # By unit.
    read_bytes_per_second: dict[Text, Number]  # By cache, and "memory".


class Peer(Model):
    seconds: Positive
    spread: Number
    speed_up: Positive  # Its time over ours.


class Result(Model):
    op: Text
    shape: Text
    label: Text
    isa: Text
    threads: Count
    headline: bool
    flops: Number  # Zero where speed is given in time for each output.
    unit: Text  # Which peak bounds it.
    peak: Positive  # The multiple of that peak which it can reach.
    bytes: Number
    outputs: Count
    seconds: Positive
    best_seconds: Positive = Field(validation_alias=AliasChoices("best_seconds", "seconds"))
    spread: Number  # The interquartile range over the median.
    rounds: Count
    share_of_limit: Number
    over_one_thread: Positive | None = None
    scratch_bytes: Whole
    digest: Text  # The op's, from `lanewise verify`.
    output_digest: Text  # Empty where the bits may differ by design.
    ulp: dict[Text, Number | None] = Field(default_factory=dict)
    peers: dict[Text, Peer] = Field(default_factory=dict)
    series: Text = ""  # Empty but for a sweep's points.
    size: Whole = 0

    @model_validator(mode="after")
    def _has_a_size(self) -> "Result":
        if self.series and not self.size:
            raise ValueError("should have a size, since it is in a sweep")
        return self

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


class Run(Model):
    format: Count
    version: Text
    numerics: Whole
    commit: Text
    compiler: Text
    cpu: Text
    date: Text
    cache_bytes: list[Whole] = Field(min_length=3, max_length=3)  # As CACHES; zero where unknown.
    peers: dict[Text, Text] = Field(default_factory=dict)  # Their versions.
    limits: list[Limits]
    results: list[Result]
    _path: Path

    @field_validator("format")
    @classmethod
    def _is_known(cls, found: int) -> int:
        if found > FORMAT:
            raise ValueError(f"needs a newer lanewise: this one reads {FORMAT}")
        return found

    @property
    def path(self) -> Path:
        return self._path


def load(path: Path) -> Run:
    """Raises `fields.BadFile`."""
    run = read_as(Run, path)
    run._path = path
    return run
