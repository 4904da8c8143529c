"""Polynomials with float coefficients and nearly the least maximum error."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from mpmath import mp, mpf

T = TypeVar("T")
Function = Callable[[mpf], mpf]

mp.prec = 400


@dataclass(frozen=True)
class Format:
    """A floating-point type, as C++ spells it."""

    name: str
    suffix: str
    bits: int

    def round(self, x: mpf, spare_bits: int = 0) -> mpf:
        """The nearest value whose last `spare_bits` bits are zero."""
        with mp.workprec(self.bits - spare_bits):
            return +mpf(x)

    def pick(self, for_f32: T, for_f64: T) -> T:
        return for_f32 if self.name == "float" else for_f64

    def ulp(self, x: mpf) -> mpf:
        return mp.ldexp(1, mp.frexp(x)[1] - self.bits)


F32 = Format("float", "f", 24)
F64 = Format("double", "", 53)


def fit(
    target: Function,
    weight: Function,
    interval: tuple[mpf, mpf],
    count: int,
    kind: Format,
    fixed: Sequence[float] = (),
    wide: int = 0,
) -> list[mpf]:
    """`count` coefficients, lowest first, that minimise max |weight (P - target)|.

    The first ones are `fixed`, and the first `wide` get two words. They are rounded one at a time,
    and those after each are fitted
    again to absorb its rounding. That leaves a basis on which Remez's exchange can fail, so this
    uses Lawson's method: least squares, reweighted by the error.
    """
    xs = _nodes(interval, count)
    weights = [weight(x) for x in xs]
    columns = [[w * x**k for x, w in zip(xs, weights, strict=True)] for k in range(count)]
    residual = [w * target(x) for x, w in zip(xs, weights, strict=True)]
    return _solve(columns, residual, kind, fixed, wide)


def fit_ratio(
    target: Function, interval: tuple[mpf, mpf], counts: tuple[int, int], kind: Format
) -> tuple[list[mpf], list[mpf]]:
    """P and Q, which start with 1, where P / Q is near `target`. It minimises |P / target - Q|,
    which is nearly the relative error while Q stays near 1."""
    xs = _nodes(interval, sum(counts))
    values = [target(x) for x in xs]
    above = [[x**k / y for x, y in zip(xs, values, strict=True)] for k in range(1, counts[0])]
    below = [[-(x**k) for x in xs] for k in range(1, counts[1])]
    solved = _solve(above + below, [1 - 1 / y for y in values], kind)
    return [mpf(1), *solved[: len(above)]], [mpf(1), *solved[len(above) :]]


def _nodes(interval: tuple[mpf, mpf], count: int) -> list[mpf]:
    """Chebyshev's, which miss the ends and the middle, where a target may be 0 / 0."""
    low, high = interval
    nodes = 6 * count
    return [
        (low + high + (high - low) * mp.cospi(mpf(2 * i + 1) / (2 * nodes))) / 2
        for i in range(nodes)
    ]


def _solve(
    columns: list[list[mpf]],
    residual: list[mpf],
    kind: Format,
    fixed: Sequence[float] = (),
    wide: int = 0,
) -> list[mpf]:
    emphasis = [mpf(1)] * len(residual)
    result: list[mpf] = []
    for k, column in enumerate(columns):
        if k < len(fixed):
            coefficient = mpf(fixed[k])
        else:
            coefficient = kind.round(
                _lawson(columns[k:], residual, emphasis, 12 if k == len(fixed) else 2)[0],
                -kind.bits if k < wide else 0,
            )
        result.append(coefficient)
        residual = [r - coefficient * c for r, c in zip(residual, column, strict=True)]
    return result


def _lawson(
    columns: list[list[mpf]], values: list[mpf], emphasis: list[mpf], steps: int
) -> list[mpf]:
    """Solves for the columns' factors, improving `emphasis` in place for the next call."""
    rows = list(zip(*columns, strict=True))
    solution: list[mpf] = []
    for _ in range(steps):
        scaled = [[e * c for e, c in zip(emphasis, column, strict=True)] for column in columns]
        gram = mp.matrix([[mp.fdot(s, column) for column in columns] for s in scaled])
        solution = list(mp.cholesky_solve(gram, mp.matrix([mp.fdot(s, values) for s in scaled])))
        errors = [abs(mp.fdot(row, solution) - v) for row, v in zip(rows, values, strict=True)]
        worst = max(errors)
        # The floor lets a node come back after a rounding has moved the error's peaks.
        emphasis[:] = [
            e * error / worst + mpf("1e-4") for e, error in zip(emphasis, errors, strict=True)
        ]
        top = max(emphasis)
        emphasis[:] = [e / top for e in emphasis]
    return solution


def exact_point(function: Function, near: mpf, kind: Format) -> mpf:
    """The float within 3% of `near` at which `function` comes closest to being a float."""

    def miss(x: mpf) -> mpf:
        y = function(x)
        return abs(y - kind.round(y)) / kind.ulp(y)

    # Wide steps, since a nearly flat function needs them to cross a whole ULP.
    return min((kind.round(near * (1 + mpf(i) / 8191)) for i in range(-256, 256)), key=miss)
