"""Each case's speed against its flops for each byte, under the machine's limits."""

import math

from .chart import GREY, Chart, Plot, Point, chart, nth_style
from .machines import Target, grouped
from .runs import Result
from .units import figure, percent, speed, speed_unit

Range = tuple[float, float]


def rooflines(targets: list[Target]) -> dict[Target, Plot]:
    """In the same colours, but each on its own scale, since machines differ a hundredfold."""
    cases = {t: found for t in targets if (found := _cases(t))}
    roofs = sorted({_roof(r) for results in cases.values() for r in results})
    return {t: _roofline(t, results, roofs) for t, results in cases.items()}


def _cases(target: Target) -> list[Result]:
    """A sweep's many points would hide the rest, so they appear only where there is no rest."""
    placed = [r for r in target.results if r.flops and r.bytes]
    return [r for r in placed if not r.series] or placed


def _intensity(r: Result) -> float:
    return r.flops / r.bytes


def _roof(r: Result) -> str:
    return r.unit if r.peak == 1 else f"{r.unit} look-ups"


def _peak(target: Target, r: Result) -> float:
    """In G a second; zero where it was not measured."""
    return target.limits.flops_per_second.get(r.unit, 0) * r.peak / 1e9 if target.limits else 0


def _roofline(target: Target, cases: list[Result], roofs: list[str]) -> Plot:
    # The room on the left is for the slopes' names.
    xs = min(1, *map(_intensity, cases)) / 8, max(50, *map(_intensity, cases)) * 2
    reads = target.limits.read_bytes_per_second if target.limits else {}
    slopes = {level: rate / 1e9 for level, rate in reads.items() if rate}
    top = max(_peak(target, r) for r in cases)
    heights = [*map(speed, cases), *(_peak(target, r) for r in cases)]
    ys = (
        min(filter(None, heights + [rate * xs[0] for rate in slopes.values()])) / 1.5,
        max(heights) * 1.5,
    )
    with chart(target.full_name, height=3.7) as c:
        c.log_x("operations for each byte", *xs)
        c.log_y("GFLOP/s or GOP/s", *ys)
        for roof, results in sorted(grouped(cases, _roof).items()):
            style = nth_style(roofs.index(roof), roofs.index(roof))
            peaks = sorted({_peak(target, r) for r in results} - {0})
            for peak in peaks:
                ridge = peak / max(slopes.values(), default=math.inf)
                c.axes.plot([max(ridge, xs[0]), xs[1]], [peak, peak], color=style.colour, lw=1)
            c.dots([_point(r) for r in results], style, 18, alpha=0.75)
            name = f"{roof}: peak {', '.join(map(figure, peaks))}" if peaks else roof
            c.plot.legend[name] = style
        _draw_slopes(c, slopes, top or ys[1], xs)
    return c.plot


def _point(r: Result) -> Point:
    tip = f"{r.name}: {figure(speed(r))} {speed_unit(r)}, {percent(r.share_of_limit)} of limit"
    return Point(_intensity(r), speed(r), tip)


def _draw_slopes(c: Chart, slopes: dict[str, float], top: float, xs: Range) -> None:
    for place, (level, rate) in enumerate(slopes.items()):
        start, end = xs[0], min(xs[1], top / rate)
        if start >= end:
            continue
        c.axes.plot([start, end], [start * rate, end * rate], color=GREY, lw=0.7, zorder=1)
        # Staggered, since two levels may be about as fast.
        x = start * (xs[1] / start) ** (0.015 if place % 2 else 0.17)
        c.axes.text(
            *(x, x * rate, level),
            color=GREY,
            size=8,
            va="bottom",
            rotation=math.degrees(math.atan(rate)),
            rotation_mode="anchor",
            transform_rotates_text=True,
        )
