"""The page's tables, in Markdown. One that would have no figures is an empty string."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from . import cases as c
from .data import Case, Measurements, Unmeasured, View
from .measures import compiler_gap, unexcused_cliffs
from .targets import BY_ISA, OTHERS
from .verdicts import Target, Verdict, judge

ISA_NAMES = {"avx2": "AVX2", "avx512": "AVX-512"}
INITIALS = {"oneDNN": "D", "oneDNN BLAS": "D", "OpenBLAS": "O", "BLIS": "B"}
MOST_LISTED = 12
Cell = Callable[[Case], str]


def markdown(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]]) if lines[1:] else ""


def compact(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Leaves out the rows and columns that have no figures."""
    full = [row for row in rows if any(row[1:])]
    kept = [i for i in range(len(head)) if any(row[i] for row in full)]
    return markdown([head[i] for i in kept], ([row[i] for i in kept] for row in full))


def cell(view: View, name: str, show: Cell) -> str:
    try:
        return show(view[name])
    except Unmeasured:
        return ""


def figure(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def gflops(case: Case) -> str:
    return f"{case['flops'] / case.seconds / 1e9:.0f}"


def nanoseconds(case: Case) -> str:
    return figure(case.seconds / case["outputs"] * 1e9)


def milliseconds(case: Case) -> str:
    return figure(case.seconds * 1e3)


def fastest(case: Case) -> str:
    return f"{figure(case.over())} {case.fastest_peer()}"


def over(peer: str) -> Cell:
    return lambda case: figure(case.over(peer))


def _target_row(target: Target, run: Measurements, columns: Iterable[str]) -> list[str]:
    def show(verdict: Verdict) -> str:
        status = "**miss**" if verdict.status == "miss" else verdict.status
        return f"{verdict.figures} {status}".strip()

    verdicts = {column: judge(target, run, column) for column in target.columns}
    missed = any(verdict.status == "miss" for verdict in verdicts.values())
    shown = [show(verdicts[column]) if column in verdicts else "" for column in columns]
    remark = target.note or ((target.limit or "Not established") if missed else "")
    return [target.label, str(target.goal), *shown, remark]


def targets_by_isa(run: Measurements) -> str:
    rows = []
    for group, targets in BY_ISA.items():
        rows.append([f"**{group}**", *[""] * (len(ISA_NAMES) + 2)])
        rows += [_target_row(target, run, ISA_NAMES) for target in targets]
    return markdown(["Target", "Goal", *ISA_NAMES.values(), "Known limit"], rows)


def other_targets(run: Measurements) -> str:
    rows = [_target_row(target, run, [""])[:3] for target in OTHERS]
    return markdown(["Target", "Goal", "Result"], rows)


def by_threads(view: View, ops: str, speed: Cell) -> str:
    """Every case of these ops that has a peer, on one thread and on two."""
    views = [replace(view, threads=threads) for threads in (1, 2)]
    names = [
        name
        for op in ops.split()
        for name, case in view.cases.items()
        if name.startswith(f"{op}/") and case.speed_ups and not name.endswith(",Python")
    ]
    rows = ([n, *(cell(v, n, show) for v in views for show in (speed, fastest))] for n in names)
    return compact(["Case", "1 thread", "Fastest peer", "2 threads", "Fastest peer"], rows)


def gemm(view: View, threads: int) -> str:
    def show(case: Case) -> str:
        if not case.speed_ups:
            return gflops(case)
        peer = case.fastest_peer()
        return f"{gflops(case)}, {case.over():.2f} {INITIALS.get(peer, peer)}"

    view = replace(view, threads=threads)
    kinds = {"f32": "gemm/{}", "f32, T": "gemm/{},T", "f32, P": "gemm_packed/{}"}
    for label, op in (("f64", "gemm_f64"), ("i8", "gemm_i8"), ("bf16", "gemm_bf16")):
        if any(view.cases[name].speed_ups for name in c.gemm(op) if name in view.cases):
            kinds |= {label: op + "/{}", f"{label}, P": op + "_packed/{}"}
    shapes = f"{c.NOT_THIN} {c.THIN} 2x4096x4096 4x4096x4096 16x4096x4096 1x256x256 4x256x256"
    rows = ([s, *(cell(view, k.format(s), show) for k in kinds.values())] for s in shapes.split())
    return compact([f"{threads} thread{'s' * (threads > 1)}", *kinds], rows)


def convolution(view: View) -> str:
    def scratch(case: Case) -> str:
        return f"{case['scratch_bytes'] / 1024:.0f}"

    lines: list[tuple[str, str, Cell]] = [
        ("2-bit by 2-bit, GOP/s", "w2a2", gflops),
        ("Its scratch, KiB", "w2a2", scratch),
        ("2-bit by 2-bit", "w2a2", over("oneDNN")),
        ("1-bit by 1-bit", "w1a1", over("oneDNN")),
        ("Ternary by 2-bit", "wTa2", over("oneDNN")),
        ("2-bit by 4-bit", "w2a4", over("oneDNN")),
        ("4-bit by 4-bit", "w4a4", over("oneDNN")),
        ("8-bit by 8-bit", "w8a8", over("oneDNN")),
        ("2-bit by 2-bit, to 8-bit codes", "w2a2,i8", over("oneDNN")),
        ("The same, over XNNPACK", "w2a2,i8", over("XNNPACK")),
        ("The same, over QNNPACK", "w2a2,i8", over("QNNPACK")),
    ]
    rows = ([label, *(cell(view, n, show) for n in c.conv(w))] for label, w, show in lines)
    return compact(["Weights by activations", *c.LAYERS.split()], rows)


def depthwise(view: View) -> dict[str, Case]:
    return {name: case for name, case in view.cases.items() if ",dw" in name and case.speed_ups}


def quantized_gemm(view: View) -> str:
    def share(case: Case) -> str:
        return f"{case['share_of_limit']:.0%}"

    kinds = {
        "2 bits": "gemm_q2/{}",
        "Ternary": "gemm_ternary/{}",
        "4 bits": "gemm_q4/{}",
        "NF4": "gemm_nf4/{}",
        "8 bits": "gemm_q8/{}",
        "4 bits, `float_activations`": "gemm_q4/{},f32",
    }
    modes = [f"ONNX Runtime {mode}" for mode in ("int8", "f32")]
    rows = (
        [str(m)]
        + [cell(view, kind.format(f"{m}x4096x4096"), show) for kind in kinds.values()]
        + [cell(view, f"gemm_q4/{m}x4096x4096,imported", over(mode)) for mode in modes]
        for m, show in ((1, share), (8, gflops), (128, gflops))
    )
    return compact(["m", *kinds, *(f"Over {mode}" for mode in modes)], rows)


def rans(view: View) -> str:
    def rate(case: Case) -> str:
        return f"{case['outputs'] / case.seconds / 1e6:.0f}"

    def pair(names: list[str], show: Cell) -> str:
        both = [cell(view, name, show) for name in names]
        return " / ".join(both) if all(both) else ""

    peers = ["bisection", "tables", "constriction", "CompressAI"]
    lines = [(k, r, "", "") for k in (1, 4) for r in ("low", "high")]
    lines += [(4, "high", ",by192", ", in steps of 192")]
    lines += [(1, r, ",Python", ", from Python") for r in ("low", "high")]
    rows = (
        [f"K = {k}, {r} rate{words}"]
        + [pair(c.rans("encode decode", k, r, suffix), s) for s in (rate, *map(over, peers))]
        for k, r, suffix, words in lines
    )
    return compact(["Data", "Million symbols a second", *(f"Over {p}" for p in peers)], rows)


def vector_math(view: View) -> str:
    def with_error(case: Case) -> str:
        text, ulp = fastest(case), case.row["ulp"].get(case.fastest_peer())
        return f"{text} ({'inf' if ulp is None else f'{ulp:.2g}'})"  # JSON has no infinity.

    shapes, shows = ("2048", "1024,f64"), (nanoseconds, over("SLEEF"), with_error)
    functions = (name.partition("/")[0] for name in c.MATH_F32 + c.ACTIVATIONS)
    rows = (
        [f, *(cell(view, f"{f}/{s}", show) for s in shapes for show in shows)] for f in functions
    )
    rest = ["Over SLEEF", "Fastest peer (its ULP)"]
    return compact(["Function", "f32, ns", *rest, "f64, ns", *rest], rows)


def steepest_cliffs(view: View) -> str:
    found = unexcused_cliffs(view) if view.column in view.all.sweeps else []
    rows = ([x.slow.name, str(x.slow.threads), x.against, figure(x.ratio)] for x in found)
    return markdown(["Slower case", "Threads", "Than", "By"], list(rows)[:MOST_LISTED])


def compiler_gaps(view: View) -> str:
    cases = view.all.compilers.get(view.column, {})
    widest = sorted(cases, key=lambda name: -compiler_gap(cases[name]))[: MOST_LISTED // 2]
    rows = ([name, figure(cases[name].over("clang"))] for name in widest)
    return markdown(["Widest gaps", "clang's time over g++'s"], rows)
