"""The tables of the gamma and Bessel functions."""

from fractions import Fraction
from itertools import product

from mpmath import mp, mpf

from .fit import F64, Format, fit
from .functions import BOTH, HALF, low_word
from .header import Table


def _zeros(kind: Format) -> dict[str, list[mpf]]:
    """lgamma's zeros, with its Taylor series at each: 1, 2, and one in each half from -2 down."""
    zeros = [mpf(1), mpf(2)]
    for half in range(4, 2 * kind.pick(12, 20)):
        pole = -((half + 1) // 2)
        side = 1 if half % 2 else -1
        # Searching in the logarithm of the distance from the pole keeps the function gentle.
        distance = mp.findroot(
            lambda u, pole=pole, side=side: mp.log(abs(mp.gamma(pole + side * mp.exp(u)))),
            (-mp.loggamma(1 - pole) - 3, mp.log(HALF)),
            solver="anderson",
        )
        zeros.append(pole + side * mp.exp(distance))
    slopes = [mp.psi(0, x) for x in zeros]
    return dict(
        zero=zeros,
        zero_low=[low_word(x, kind) for x in zeros],
        zero_lowest=[low_word(low_word(x, kind), kind) for x in zeros],
        slope=slopes,
        slope_low=[low_word(slope, kind) for slope in slopes],
        square=[mp.psi(1, x) / 2 for x in zeros],
        cube=[mp.psi(2, x) / 6 for x in zeros],
    )


def _stirling(count: int) -> list[mpf]:
    return [mp.bernoulli(2 * k) / (2 * k * (2 * k - 1)) for k in range(1, count + 1)]


def _reciprocal_gamma(count: int, kind: Format, wide: int) -> list[mpf]:
    """1 / gamma(1 + r), for |r| <= 1/2."""
    return fit(lambda r: mp.rgamma(1 + r), lambda _: 1, (-HALF, HALF), count, kind, (1,), wide)


def gamma() -> list[Table]:
    def table(kind: Format) -> Table:
        wide = kind.pick(7, 11)
        reciprocal = _reciprocal_gamma(kind.pick(13, 22), kind, wide)
        half_log = mp.log(2 * mp.pi) / 2
        fields = dict(
            reciprocal=reciprocal,
            reciprocal_low=[low_word(c, kind) for c in reciprocal[:wide]],
            half_log_two_pi=[half_log, low_word(half_log, kind)],
            stirling=_stirling(kind.pick(3, 6)),
        )
        return Table("Gamma", kind, fields | _zeros(kind))

    return [table(kind) for kind in BOTH]


def _debye(count: int) -> list[list[Fraction]]:
    """Row k - 1 is u_k(t) / t^k, in powers of t^2, by the recurrence of DLMF 10.41.9."""
    u = {0: Fraction(1)}
    rows = []
    for k in range(1, count + 1):
        after: dict[int, Fraction] = {}
        for power, c in u.items():
            for step, factor in ((1, 1), (3, -1)):
                term = (
                    factor
                    * c
                    * (Fraction(power, 2) + Fraction(1 if step == 1 else 5, 8 * (power + step)))
                )
                after[power + step] = after.get(power + step, Fraction(0)) + term
        u = after
        rows.append([u.get(k + 2 * j, Fraction(0)) for j in range(count + 1)])
    return rows


def _log_series(rows: list[list[Fraction]]) -> list[list[mpf]]:
    """The rows of log f, where f is 1 plus the polynomial of row k - 1 times w^k.

    They follow from f' = f (log f)'.
    """
    logs: list[list[Fraction]] = []
    for k, row in enumerate(rows, 1):
        log = list(row)
        for j, earlier in enumerate(logs, 1):
            for a, b in product(range(j + 1), range(k - j + 1)):
                log[a + b] -= Fraction(j, k) * earlier[a] * rows[k - j - 1][b]
        logs.append(log)
    return [[mpf(c.numerator) / c.denominator for c in log] for log in logs]


def _scaled_k(orders: int, arguments: int) -> list[list[mpf]]:
    """K_a(x) e^x sqrt(x), interpolated at Chebyshev's nodes for a up to 1 and x from 2 to 20. Row i
    has (2 a^2 - 1)^i, in powers of (40 / x - 11) / 9."""

    def inverse(count: int) -> tuple[list[mpf], mp.matrix]:
        nodes = [mp.cospi(mpf(2 * i + 1) / (2 * count)) for i in range(count)]
        return nodes, mp.matrix([[node**k for k in range(count)] for node in nodes]) ** -1

    def value(u: mpf, w: mpf) -> mpf:
        x = 40 / (9 * w + 11)
        return mp.besselk(mp.sqrt((u + 1) / 2), x) * mp.exp(x) * mp.sqrt(x)

    (us, by_order), (ws, by_argument) = inverse(orders), inverse(arguments)
    values = mp.matrix([[value(u, w) for w in ws] for u in us])
    rows: list[list[mpf]] = (by_order * values * by_argument.T).tolist()
    return rows


def bessel() -> list[Table]:
    reciprocal = _reciprocal_gamma(16, F64, 0)
    fields = dict(
        debye=_log_series(_debye(13)),
        debye_offsets=[-mp.log(2 * mp.pi) / 2, mp.log(mp.pi / 2) / 2],
        scaled_k=_scaled_k(7, 17),
        reciprocal_gamma=reciprocal,
        stirling=_stirling(5),
        log_factorials=[mp.log(mp.factorial(n) * mp.sqrt(2 * mp.pi)) for n in (10, 36)],
    )
    return [Table("Bessel", F64, fields)]
