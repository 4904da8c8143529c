"""Numbers as people read them."""

from .runs import Result


def figure(value: float) -> str:
    """Three significant digits, or all of the whole part."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def times(ratio: float) -> str:
    return f"{figure(ratio)}\N{MULTIPLICATION SIGN}"


def percent(share: float) -> str:
    return f"{share:.1%}" if share < 0.095 else f"{share:.0%}"


def duration(seconds: float) -> str:
    for name, scale in ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= scale:
            return f"{figure(seconds / scale)} {name}"
    return f"{figure(seconds * 1e9)} ns"


def size(count: float) -> str:
    for name, scale in ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10):
        if count >= scale:
            return f"{count / scale:.4g} {name}"
    return f"{count:.0f} B"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def speed(result: Result) -> float:
    """In `speed_unit`."""
    return 1e-9 / result.cost if result.flops else 1e9 * result.cost


def speed_unit(result: Result) -> str:
    return rate_unit(result.unit) if result.flops else "ns/output"


def rate_unit(unit: str) -> str:
    return "GOP/s" if unit == "int8" else "GFLOP/s"
