"""Speed against size, with the cliffs ringed."""

from .chart import RED, Chart, Plot, Point, Style, chart, style_of
from .cliffs import Cliff
from .machines import Machine, Target, grouped
from .runs import Result
from .units import figure, speed, speed_unit, times


def sweeps(targets: list[Target], cliffs: dict[Machine, list[Cliff]]) -> list[Plot]:
    points = ((t, r) for t in targets for r in t.results if r.series)
    by_series = grouped(points, lambda pair: (pair[1].series, speed_unit(pair[1])))
    return [_sweep(series, unit, pairs, cliffs) for (series, unit), pairs in by_series.items()]


def _sweep(
    series: str, unit: str, pairs: list[tuple[Target, Result]], cliffs: dict[Machine, list[Cliff]]
) -> Plot:
    sizes = [r.size for _, r in pairs]
    speeds = [speed(r) for _, r in pairs]
    speeds += [s for _, r in pairs if (s := _peer_speed(r)) and not r.unaligned]
    with chart(series) as c:
        c.log_x("size", min(sizes) / 1.2, max(sizes) * 1.2)
        better = "higher" if pairs[0][1].flops else "lower"
        c.log_y(f"{unit} ({better} is faster)", min(speeds) / 1.3, max(speeds) * 1.3)
        for target, own in grouped(pairs, lambda pair: pair[0]).items():
            results = sorted((r for _, r in own), key=lambda r: r.size)
            _draw_lines(c, target, results)
            rings = [
                Point(x.slow.size, speed(x.slow), _tip(target, x.slow) + _cliff_tip(x))
                for x in cliffs[target.machine]
                if x.slow.series == series and not x.excuse and x.kind != "threads"
                if x.slow in results
            ]
            if rings:
                c.dots(rings, Style("none"), 80, edgecolors=RED, linewidths=1.1)
    return c.plot


def _draw_lines(c: Chart, target: Target, results: list[Result]) -> None:
    style = style_of(target)
    c.plot.legend[target.short_name] = style
    aligned = [r for r in results if not r.unaligned]
    lines = {
        "solid": [(r.size, speed(r)) for r in aligned],
        "dashed": [(r.size, speed(r)) for r in results if r.unaligned],
        "dotted": [(r.size, s) for r in aligned if (s := _peer_speed(r))],
    }
    for dashes, line in lines.items():
        if line:
            width = 1.3 if dashes == "solid" else 0.8
            c.axes.plot(*zip(*line, strict=True), color=style.colour, ls=dashes, lw=width)
    c.dots([Point(r.size, speed(r), _tip(target, r)) for r in aligned or results], style, 12)


def _peer_speed(r: Result) -> float | None:
    if not r.fastest_peer:
        return None
    ratio = r.fastest_peer[1].speed_up
    return speed(r) / ratio if r.flops else speed(r) * ratio


def _tip(target: Target, r: Result) -> str:
    return f"{target.full_name}, {r.name}: {figure(speed(r))} {speed_unit(r)}"


def _cliff_tip(cliff: Cliff) -> str:
    return f"; {times(cliff.ratio)} the cost of {cliff.against}"
