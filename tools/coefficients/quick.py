"""The polynomials of src/math/quick."""

from mpmath import mp, mpf

from .fit import F32, Format, Function, fit, fit_ratio
from .functions import BOTH, EXP_REACH, HALF, odd_series, relative, series
from .header import Table


def _positive_words(x: mpf, kind: Format) -> list[mpf]:
    """Three words that are each rounded down. Subtracting zero times them keeps a zero's sign."""
    words = []
    for _ in range(3):
        unit = kind.ulp(x)
        words.append(mp.floor(x / unit) * unit)
        x -= words[-1]
    return words


def _over_x(function: Function, reach: mpf, count: int, kind: Format, first: mpf) -> list[mpf]:
    """P, where function(x) = x P(x^2)."""
    return relative(
        lambda z: function(mp.sqrt(z)) / mp.sqrt(z), (mpf(0), reach**2), count, kind, fixed=(first,)
    )


def _logarithm(base: mpf, kind: Format) -> list[mpf]:
    """P, where the logarithm of 1 + f is u (c + u P(u)) in f32, with u = f; and u (c + u^2 P(u^2))
    in f64, with u = 2 f / (2 + f). c comes first."""
    c = kind.round(1 / mp.log(base))
    if kind == F32:
        lowest = mp.sqrt(HALF) if base == 10 else mpf(2) / 3
        interval = (lowest - 1, 2 * lowest - 1)
        return relative(lambda f: mp.log(1 + f, base) / f, interval, 9, kind, fixed=(c,))
    return _over_x(lambda u: 2 * mp.atanh(u / 2) / mp.log(base), 6 - 4 * mp.sqrt(2), 8, kind, c)


def quick() -> list[Table]:
    def table(kind: Format) -> Table:
        slack = mpf(kind.pick("1.004", "1.0001"))  # For the rounding of 1 / pi.
        above, below = fit_ratio(
            lambda z: mp.tan(mp.sqrt(z)) / mp.sqrt(z),
            (mpf(0), (mp.pi / 4 * slack) ** 2),
            kind.pick((2, 3), (4, 5)),
            kind,
        )
        fields = dict(
            one_over_pi=1 / mp.pi,
            pi=_positive_words(mp.pi, kind),
            half_pi=_positive_words(mp.pi / 2, kind),
            expm1=fit(
                lambda r: (mp.expm1(r) - r) / r**2,
                lambda r: abs(r**2 / mp.expm1(r)),
                (-EXP_REACH, EXP_REACH),
                kind.pick(5, 11),
                kind,
            ),
            cosh=series(mp.cosh, lambda _: 1, 2, EXP_REACH, kind.pick(3, 5), kind),
            sinh=odd_series(mp.sinh, EXP_REACH, kind.pick(2, 5), kind),
            log=_logarithm(mp.e, kind),
            log2=_logarithm(mpf(2), kind),
            log10=_logarithm(mpf(10), kind),
            sin=_over_x(mp.sin, mp.pi / 2 * slack, kind.pick(5, 9), kind, mpf(1)),
            sinpi=_over_x(mp.sinpi, HALF, kind.pick(5, 9), kind, kind.round(mp.pi)),
            tan_above=above,
            tan_below=below,
            asin=odd_series(mp.asin, HALF, kind.pick(5, 12), kind),
            atan=odd_series(mp.atan, mpf(1), kind.pick(8, 19), kind),
        )
        if kind == F32:
            unit = (mpf(0), mpf(1))
            fields["acos"] = relative(lambda a: mp.acos(a) / mp.sqrt(1 - a), unit, 8, kind)
            fields["softplus"] = relative(lambda t: mp.log1p(t) / t, unit, 10, kind, fixed=(1,))
            fields["cbrt"] = relative(lambda f: mp.cbrt(1 + f), unit, 8, kind, fixed=(1,))
            fields["cbrt_of_two"] = [mp.cbrt(2), mp.cbrt(4)]
        return Table("Quick", kind, fields)

    return [table(kind) for kind in BOTH]
