"""One function for each header. The derivations are in the headers of src/math that use them."""

from collections.abc import Sequence
from itertools import pairwise

from mpmath import mp, mpf

from .fit import F32, Function, exact_point, fit
from .header import Header


def exp() -> Header:
    header = Header()
    header.comment("ln 2 = kLn2High + kLn2Low.")
    header.scalar("kLog2E", 1 / mp.ln2)
    header.scalar("kLn2High", mp.ln2)
    header.scalar("kLn2Low", mp.ln2 - F32.round(mp.ln2))
    # The reduction's own rounding takes r slightly beyond ln 2 / 2.
    reach = mp.ln2 / 2 * mpf("1.001")
    header.comment("e^r for |r| <= ln 2 / 2, in full and to about 2 ULP.")
    header.array("kExp", fit(mp.exp, lambda r: mp.exp(-r), (-reach, reach), 7, fixed=(1, 1)))
    header.array("kShortExp", fit(mp.exp, lambda r: mp.exp(-r), (-reach, reach), 6, fixed=(1,)))
    return header


def _pieces(
    header: Header, name: str, function: Function, edges: Sequence[float], slope: float, count: int
) -> None:
    """function(a) = value + d P(d) between each pair of edges; the first value is `slope` a."""

    def piece(low: mpf, high: mpf) -> tuple[mpf, mpf, list[mpf]]:
        centre = exact_point(function, (low + high) / 2) if low else mpf(0)
        value = F32.round(function(centre))

        def target(d: mpf) -> mpf:
            return (function(centre + d) - (function(centre) if low else slope * d)) / d

        def weight(d: mpf) -> mpf:
            return abs(d) / function(centre + d)

        return centre, value, fit(target, weight, (low - centre, high - centre), count)

    centres, values, polynomials = zip(
        *(piece(mpf(low), mpf(high)) for low, high in pairwise(edges)), strict=True
    )
    header.scalar(f"{name}Limit", mpf(edges[-1]))
    header.array(f"{name}Centre", centres)
    header.array(f"{name}Value", values)
    header.pieces(name, polynomials)


def erf() -> Header:
    header = Header()
    header.comment("erf, which has rounded to 1 by the limit.")
    _pieces(header, "kErf", mp.erf, [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 3.96875], 1, 7)
    return header


def gelu() -> Header:
    header = Header()
    header.comment("ln 2 = kLn2Short + kLn2Rest. The first times any 8-bit n is exact.")
    header.scalar("kLn2Short", F32.round(mp.ln2, 8))
    header.scalar("kLn2Rest", mp.ln2 - F32.round(mp.ln2, 8))
    header.comment("S(a) = a Q(a) e^(a^2 / 2). By the limit, a Q(a) has rounded to zero.")

    def scaled_tail(a: mpf) -> mpf:
        return a * mp.ncdf(-a) * mp.exp(a * a / 2)

    _pieces(header, "kGelu", scaled_tail, [0, 0.5, 1, 2, 3, 5, 7, 11, 14.5], 0.5, 8)
    return header


HEADERS = (exp, erf, gelu)
