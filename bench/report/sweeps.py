"""Speed against size, with the cliffs ringed."""

from .chart import NAME, Plot, Spec, dots, layer, log_axis, plot
from .cliffs import Cliff
from .machines import Machine, Target, grouped
from .runs import Result
from .units import figure, speed, speed_unit, times

_RING = {"type": "point", "filled": False, "color": "#c81e1e", "size": 110, "strokeWidth": 1}
_DASHES = {"domain": ["aligned", "unaligned"], "range": [[1, 0], [5, 3]]}


def sweeps(targets: list[Target], cliffs: dict[Machine, list[Cliff]]) -> list[Plot]:
    points = ((t, r) for t in targets for r in t.results if r.series)
    by_series = grouped(points, lambda pair: (pair[1].series, speed_unit(pair[1])))
    return [_sweep(series, unit, pairs, cliffs) for (series, unit), pairs in by_series.items()]


def _sweep(
    series: str, unit: str, pairs: list[tuple[Target, Result]], cliffs: dict[Machine, list[Cliff]]
) -> Plot:
    ours = [_point(target, r) for target, r in pairs]
    rings = [
        _point(target, x.slow, f"; {times(x.ratio)} the cost of {x.against}")
        for target in dict(pairs)
        for x in cliffs[target.machine]
        if (x.slow.series, x.slow.isa, x.slow.threads) == (series, target.isa, target.threads)
        if not x.excuse and x.kind != "threads"
    ]
    dashes = {"field": "line", "scale": _DASHES, "legend": None}
    better = "higher" if pairs[0][1].flops else "lower"
    return plot(
        series,
        [
            layer({"type": "line", "strokeWidth": 1}, ours, color=NAME, strokeDash=dashes),
            dots([point for point in ours if point["line"] == "aligned"] or ours),
            layer(_RING, rings, description="tip"),
        ],
        x=log_axis("x", "size", (point["x"] for point in ours)),
        y=log_axis("y", f"{unit} ({better} is faster)", (p["y"] for p in ours + rings)),
    )


def _point(target: Target, r: Result, remark: str = "") -> Spec:
    tip = f"{target.full_name}, {r.name}: {figure(speed(r))} {speed_unit(r)}{remark}"
    line = "unaligned" if r.unaligned else "aligned"
    return {"x": r.size, "y": speed(r), "name": target.short_name, "line": line, "tip": tip}
