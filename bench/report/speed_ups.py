"""Each op's speed-up over its peers, over a slower ISA, and over one thread."""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import geometric_mean

from .chart import GREY, Plot, Point, chart, style_of
from .machines import Target, grouped
from .units import counted, times

OPS_PER_PLOT = 12
LONGEST_LABEL = 22


@dataclass(frozen=True)
class Ratio:
    op: str
    case: str
    value: float


@dataclass(frozen=True)
class Line:
    name: str
    target: Target
    ratios: list[Ratio]


def over_peers(targets: list[Target]) -> list[Plot]:
    def ratios(target: Target) -> list[Ratio]:
        return [
            Ratio(r.op, f"{r.shape} against {r.fastest_peer[0]}", r.fastest_peer[1].speed_up)
            for r in target.cases.values()
            if r.fastest_peer
        ]

    return _plots("over the fastest peer", [Line(t.short_name, t, ratios(t)) for t in targets])


def between_isas(targets: list[Target]) -> list[Plot]:
    lines = []
    for machine, own in grouped(targets, lambda t: t.machine).items():
        for fast, slow in pairwise(t for t in own if t.threads == machine.threads[0]):
            base = slow.cases
            ratios = [
                Ratio(r.op, r.shape, base[name].seconds / r.seconds)
                for name, r in fast.cases.items()
                if name in base
            ]
            lines.append(Line(f"{fast.short_name} over {slow.isa}", fast, ratios))
    return _plots("over the next ISA", lines)


def over_one_thread(targets: list[Target]) -> list[Plot]:
    def ratios(target: Target) -> list[Ratio]:
        cases = target.cases.values()
        return [Ratio(r.op, r.shape, r.over_one_thread) for r in cases if r.over_one_thread]

    most = [t for t in targets if t.threads == t.machine.threads[-1]]
    return _plots("over one thread", [Line(t.full_name, t, ratios(t)) for t in most])


def _plots(base: str, lines: list[Line]) -> list[Plot]:
    """Many ops are shared evenly among several plots, on the same scale."""
    ops = list(dict.fromkeys(ratio.op for line in lines for ratio in line.ratios))
    if not ops:
        return []
    values = [1, *(ratio.value for line in lines for ratio in line.ratios)]
    low, high = min(values) / 1.25, max(values) * 1.25
    each = math.ceil(len(ops) / math.ceil(len(ops) / OPS_PER_PLOT))
    parts = [ops[first : first + each] for first in range(0, len(ops), each)]
    return [_plot(base, part, lines, low, high) for part in parts]


def _plot(base: str, ops: list[str], lines: list[Line], low: float, high: float) -> Plot:
    lines = [line for line in lines if any(ratio.op in ops for ratio in line.ratios)]
    labels = [op if len(op) <= LONGEST_LABEL else op[: LONGEST_LABEL - 1] + "…" for op in ops]
    height = 0.55 + len(ops) * (0.13 + 0.06 * len(lines))
    title = ops[0] if len(ops) == 1 else f"{ops[0]} to {ops[-1]}"
    with chart(title, height, left=0.2 + 0.075 * max(map(len, labels))) as c:
        c.log_x(f"speed-up {base}", low, high)
        c.axes.set_yticks(range(len(ops)), labels)
        c.axes.set_ylim(len(ops) - 0.5, -0.5)
        c.axes.grid(False, axis="y")
        stripes = range(0, len(ops), 2)
        c.axes.barh(stripes, high - low, height=1, left=low, color="#f5f6f8", zorder=0)
        c.axes.axvline(1, color=GREY, lw=1)
        for place, line in enumerate(lines):
            style = c.plot.legend[line.name] = style_of(line.target)
            shift = (place + 1) / (len(lines) + 1) - 0.5
            by_op = grouped((x for x in line.ratios if x.op in ops), lambda x: x.op)
            means = [_mean(line, own, ops.index(op) + shift) for op, own in by_op.items()]
            c.axes.hlines(
                [mean.y for mean in means],
                [min(x.value for x in own) for own in by_op.values()],
                [max(x.value for x in own) for own in by_op.values()],
                color=style.colour,
                lw=1,
            )
            c.dots(means, style, 22)
    return c.plot


def _mean(line: Line, ratios: list[Ratio], y: float) -> Point:
    mean = geometric_mean(ratio.value for ratio in ratios)
    worst = min(ratios, key=lambda ratio: ratio.value)
    tip = (
        f"{line.name}, {worst.op}: {times(mean)} over {counted(len(ratios), 'shape')}; "
        f"at worst {times(worst.value)}, for {worst.case}"
    )
    return Point(mean, y, tip)
