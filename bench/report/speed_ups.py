"""Each op's speed-up over its peers, over a slower ISA, and over one thread."""

from itertools import pairwise
from statistics import geometric_mean
from typing import NamedTuple

from .chart import Plot, Spec, log_axis, ranges
from .machines import Target, grouped
from .units import counted, times

OPS_PER_PLOT = 12


class Ratio(NamedTuple):
    name: str  # In the legend.
    op: str
    case: str
    value: float


def over_peers(targets: list[Target]) -> list[Plot]:
    ratios = [
        Ratio(t.short_name, r.op, f"{r.shape} against {peer[0]}", peer[1].speed_up)
        for t in targets
        for r in t.cases.values()
        if (peer := r.fastest_peer)
    ]
    return _plots("over the fastest peer", ratios)


def between_isas(targets: list[Target]) -> list[Plot]:
    ratios = []
    for machine, own in grouped(targets, lambda t: t.machine).items():
        for fast, slow in pairwise(t for t in own if t.threads == machine.threads[0]):
            name, base = f"{fast.short_name} over {slow.isa}", slow.cases
            both = ((r, base[case]) for case, r in fast.cases.items() if case in base)
            ratios += [Ratio(name, r.op, r.shape, other.seconds / r.seconds) for r, other in both]
    return _plots("over the next ISA", ratios)


def over_one_thread(targets: list[Target]) -> list[Plot]:
    ratios = [
        Ratio(t.full_name, r.op, r.shape, r.over_one_thread)
        for t in targets
        if t.threads == t.machine.threads[-1]
        for r in t.cases.values()
        if r.over_one_thread
    ]
    return _plots("over one thread", ratios)


def _plots(base: str, ratios: list[Ratio]) -> list[Plot]:
    """Many ops are shared among several plots, on the same scale."""
    x = log_axis("x", f"speed-up {base}", [1, *(ratio.value for ratio in ratios)])
    means = [_mean(own) for own in grouped(ratios, lambda ratio: (ratio.name, ratio.op)).values()]
    ops = list(dict.fromkeys(ratio.op for ratio in ratios))
    plots = []
    for part in (ops[first : first + OPS_PER_PLOT] for first in range(0, len(ops), OPS_PER_PLOT)):
        rows = [mean for mean in means if mean["op"] in part]
        plots.append(ranges(part[0] if len(part) == 1 else f"{part[0]} to {part[-1]}", rows, x))
    return plots


def _mean(ratios: list[Ratio]) -> Spec:
    values = [ratio.value for ratio in ratios]
    mean, (name, op, case, worst) = geometric_mean(values), ratios[values.index(min(values))]
    tip = (
        f"{name}, {op}: {times(mean)} over {counted(len(ratios), 'shape')}; "
        f"at worst {times(worst)}, for {case}"
    )
    return {"name": name, "op": op, "x": mean, "worst": worst, "best": max(values), "tip": tip}
