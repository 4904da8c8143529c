"""One function for each header. The derivations are in the headers of src/math that use them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from mpmath import mp, mpf

from .fit import F32, F64, Format, Function, exact_point, fit
from .header import Table

BOTH = (F32, F64)
HALF = mpf(1) / 2


def low_word(x: mpf, kind: Format, spare_bits: int = 0) -> mpf:
    """What rounding `x` leaves out."""
    return x - kind.round(x, spare_bits)


def _exponent_bits(kind: Format) -> int:
    """A constant with this many spare bits can be multiplied exactly by any exponent."""
    return kind.pick(8, 11)


def relative(
    function: Function, interval: tuple[mpf, mpf], count: int, kind: Format, **options: Any
) -> list[mpf]:
    return fit(function, lambda x: 1 / function(x), interval, count, kind, **options)


def series(
    function: Function, start: Function, power: int, reach: mpf, count: int, kind: Format
) -> list[mpf]:
    """P, where function(x) = start(x) + x^power P(x^2) for |x| <= reach."""

    def target(z: mpf) -> mpf:
        x = mp.sqrt(z)
        return (function(x) - start(x)) / x**power

    def weight(z: mpf) -> mpf:
        return mp.sqrt(z) ** power / function(mp.sqrt(z))

    return fit(target, weight, (mpf(0), reach**2), count, kind)


def odd_series(function: Function, reach: mpf, count: int, kind: Format) -> list[mpf]:
    return series(function, lambda x: x, 3, reach, count, kind)


def _pieces(
    function: Function,
    edges: Sequence[mpf],
    scale: mpf,
    slope: float | None,
    count: int,
    kind: Format,
) -> dict[str, Any]:
    """function(a) = value + d P(d) between each pair of edges, which are divided by `scale`.

    With a slope, the first piece is centred on zero, and its value is `slope` a. The last edge is
    the limit, by which the function has stopped changing, and is not divided.
    """

    def piece(low: mpf, high: mpf) -> tuple[mpf, mpf, list[mpf]]:
        from_zero = low == 0 and slope is not None
        centre = mpf(0) if from_zero else exact_point(function, (low + high) / 2, kind)

        def target(d: mpf) -> mpf:
            return (function(centre + d) - (slope * d if from_zero else function(centre))) / d

        def weight(d: mpf) -> mpf:
            return abs(d) / function(centre + d)

        polynomial = fit(target, weight, (low - centre, high - centre), count, kind)
        return centre, function(centre), polynomial

    bounds = [mpf(edge) / scale for edge in edges[:-1]] + [mpf(edges[-1])]
    centres, values, polynomials = zip(*(piece(*pair) for pair in pairwise(bounds)), strict=True)
    by_power = list(zip(*polynomials, strict=True))
    fields = dict(centre=centres, value=values, polynomial=by_power)
    if kind is F64:
        # The same numbers, in an even count, for ISAs that would rather load a row for each lane.
        rows = zip(centres, values, polynomials, strict=True)
        fields["by_piece"] = tuple((c, v, *p, *[mpf(0)] * (count % 2)) for c, v, p in rows)
    return dict(fields, scale=scale, limit=bounds[-1])


EVEN = range(8)
WIDENING = (0, 1, 2, 4, 6, 10, 14, 22)
# The reduction's own rounding takes r slightly beyond ln 2 / 2.
EXP_REACH = mp.ln2 / 2 * mpf("1.001")


def exp() -> list[Table]:
    def table(kind: Format) -> Table:
        interval = (-EXP_REACH, EXP_REACH)
        count = kind.pick(7, 12)
        fields = dict(
            log2_e=1 / mp.ln2,
            ln2=mp.ln2,
            ln2_low=low_word(mp.ln2, kind),
            ln2_short=kind.round(mp.ln2, _exponent_bits(kind)),
            ln2_rest=low_word(mp.ln2, kind, _exponent_bits(kind)),
            log2_10=mp.log(10, 2),
            log10_2=mp.log10(2),
            log10_2_low_ln10=low_word(mp.log10(2), kind) * mp.ln10,
            ln10=mp.ln10,
            ln10_low=low_word(mp.ln10, kind),
            polynomial=relative(mp.exp, interval, count, kind, fixed=(1, 1)),
            base_2=relative(lambda r: 2**r, (-HALF, HALF), count, kind, fixed=(1,)),
            # e^r = 1 + r + r^2 / 2 + r^3 P(r), relative to e^r - 1.
            from_cube=fit(
                lambda r: (mp.expm1(r) - r - r * r / 2) / r**3,
                lambda r: r**3 / mp.expm1(r),
                interval,
                kind.pick(5, 10),
                kind,
            ),
        )
        if kind == F32:
            fields["for_softmax"] = relative(lambda r: 2 * mp.exp(r), interval, 6, kind, fixed=(2,))
        return Table("Exp", kind, fields)

    return [table(kind) for kind in BOTH]


def log() -> list[Table]:
    def in_f(start: Function, power: int, lowest: mpf, count: int) -> list[mpf]:
        """P, where log(1 + f) = start(f) + f^power P(f)."""
        return fit(
            lambda f: (mp.log1p(f) - start(f)) / f**power,
            lambda f: abs(f**power / mp.log1p(f)),
            (lowest - 1, 2 * lowest - 1),
            count,
            F32,
        )

    def in_s(s: mpf) -> mpf:
        return 2 * mp.atanh(s)

    def table(kind: Format) -> Table:
        def base(b: int) -> list[mpf]:
            e, two, spare = 1 / mp.log(b), mp.log(2, b), _exponent_bits(kind)
            return [e, low_word(e, kind), kind.round(two, spare), low_word(two, kind, spare)]

        reach = 3 - 2 * mp.sqrt(2)
        fields = dict(
            base_2=base(2),
            base_10=base(10),
            two_thirds=mpf(2) / 3,
            two_thirds_low=low_word(mpf(2) / 3, kind),
            for_pow=series(in_s, lambda s: 2 * s + 2 * s**3 / 3, 5, reach, kind.pick(4, 8), kind),
        )
        if kind == F32:
            fields["from_square"] = in_f(lambda f: f, 2, mpf(2) / 3, 9)
            fields["from_cube"] = in_f(lambda f: f - f * f / 2, 3, mp.sqrt(HALF), 8)
        else:
            fields["in_s"] = series(in_s, lambda s: 2 * s, 3, reach, 7, kind)
        return Table("Log", kind, fields)

    return [table(kind) for kind in BOTH]


def hyperbolic() -> list[Table]:
    def table(kind: Format) -> Table:
        cosh = series(mp.cosh, lambda _: 1, 2, EXP_REACH, kind.pick(3, 6), kind)
        sinh = odd_series(mp.sinh, EXP_REACH, kind.pick(3, 5), kind)
        return Table("Hyperbolic", kind, dict(cosh=cosh, sinh=sinh))

    tanh = _pieces(mp.tanh, [*WIDENING, 9.125], mpf(3.25), 1, 7, F32)
    return [*map(table, BOTH), Table("Tanh", F32, tanh)]


def _turns(kind: Format) -> list[Sequence[mpf]]:
    """2^e 2/pi modulo 4, for every eighth e that a huge angle can have, in fixed-point words."""
    bias, first_exponent = kind.pick(127, 1023), kind.pick(16, 36)
    rows = []
    with mp.workprec(1500):
        for row in range((first_exponent + bias) // 8, (2 * bias + 2) // 8):
            rest = mp.ldexp(2 / mp.pi, 8 * row - bias - (kind.bits - 1))
            rest -= 4 * mp.nint(rest / 4)
            words = []
            for i in range(1, 5):
                words.append(
                    mp.ldexp(mp.nint(mp.ldexp(rest, i * kind.bits - 2)), 2 - i * kind.bits)
                )
                rest -= words[-1]
            rows.append(words)
    return list(zip(*rows, strict=True))


def trigonometric() -> list[Table]:
    def table(kind: Format) -> Table:
        # Rounding 2/pi takes r slightly beyond pi/4.
        reach = mp.pi / 4 * mpf(kind.pick("1.004", "1.0001"))
        half_pi = mp.pi / 2
        quarter = (mpf(0), mpf(1) / 16)
        count = kind.pick(6, 9)
        # The first three coefficients of these have two words.
        sinpi = relative(lambda z: mp.sinpi(mp.sqrt(z)) / mp.sqrt(z), quarter, count, kind, wide=3)
        cospi = relative(lambda z: mp.cospi(mp.sqrt(z)), quarter, count, kind, fixed=(1,), wide=3)
        cos = relative(
            lambda z: mp.cos(mp.sqrt(z)), (mpf(0), reach**2), kind.pick(5, 8), kind, fixed=(1, -0.5)
        )
        fields = dict(
            two_over_pi=2 / mp.pi,
            half_pi=[half_pi, low_word(half_pi, kind), low_word(low_word(half_pi, kind), kind)],
            sin=odd_series(mp.sin, reach, kind.pick(4, 7), kind),
            cos=cos,
            sinpi=sinpi,
            sinpi_low=[low_word(c, kind) for c in sinpi[:3]],
            cospi=cospi,
            cospi_low=[low_word(c, kind) for c in cospi[:3]],
            turns=_turns(kind),
        )
        return Table("Trigonometric", kind, fields)

    return [table(kind) for kind in BOTH]


def inverse_trigonometric() -> list[Table]:
    def table(kind: Format) -> Table:
        fields = dict(
            quarter_pi_short=kind.round(mp.pi / 4, 2),
            quarter_pi_rest=low_word(mp.pi / 4, kind, 2),
            asin=odd_series(mp.asin, HALF, kind.pick(6, 13), kind),
            atan=odd_series(mp.atan, HALF, kind.pick(6, 13), kind),
        )
        return Table("InverseTrigonometric", kind, fields)

    return [table(kind) for kind in BOTH]


def roots() -> list[Table]:
    def table(kind: Format) -> Table:
        significand = relative(lambda m: 1 / mp.cbrt(m), (mpf(1), mpf(2)), kind.pick(5, 6), kind)
        # The parabola through 2^(-j/3) at j = 0, 1 and 2.
        step = 1 / mp.cbrt(2) - 1
        exponent = [1, step - step**2 / 2, step**2 / 2]
        return Table("Roots", kind, dict(of_significand=significand, of_exponent=exponent))

    return [table(kind) for kind in BOTH]


def erf() -> list[Table]:
    def scaled_erfc(a: mpf) -> mpf:
        return mp.erfc(a) * mp.exp(a * a)

    return [
        Table("Erf", F32, _pieces(mp.erf, [*EVEN, 3.96875], mpf(2), 1, 7, F32)),
        Table("Erf", F64, _pieces(mp.erf, [*EVEN, 5.9375], mpf(43) / 32, 1, 16, F64)),
        Table("Erfc", F32, _pieces(scaled_erfc, [*WIDENING, 10.125], mpf(23) / 8, None, 8, F32)),
        Table("Erfc", F64, _pieces(scaled_erfc, [*WIDENING, 27.25], mpf(35) / 32, None, 19, F64)),
    ]


def activations() -> list[Table]:
    def scaled_tail(a: mpf) -> mpf:
        return a * mp.ncdf(-a) * mp.exp(a * a / 2)

    # In GELU's tanh form, 2 u = linear x + cubic x^3.
    linear = 2 * mp.sqrt(2 / mp.pi)
    cubic = linear * mpf("0.044715")
    fields = dict(
        linear=linear, linear_low=low_word(linear, F32), cubic=cubic, cubic_low=low_word(cubic, F32)
    )
    return [
        Table("Activations", F32, fields),
        Table("Gelu", F32, _pieces(scaled_tail, [*WIDENING, 14.5], mpf(2), 0.5, 8, F32)),
    ]
