import itertools

import mpmath as mp
import numpy as np
import pytest

import lanewise as lw


def log_integral(exponent, peak, width, end):
    """Of e^exponent from 0 to `end`. At large orders mpmath's own functions do not converge."""
    top = exponent(peak)
    steps = (-40, -12, -4, -1, 0, 1, 4, 12, 40)
    points = sorted({min(max(peak + step * width, 0), end) for step in steps})
    return top + mp.log(mp.quad(lambda t: mp.exp(exponent(t) - top), points))


def log_i(v, x):
    """DLMF 10.32.2."""
    if v < 50:
        return mp.log(mp.besseli(v, x))
    s = mp.hypot(v, x)
    integral = log_integral(
        lambda t: x * mp.cos(t) + v * mp.log(mp.sin(t) ** 2),
        mp.acos(x / (s + v)),
        1 / mp.sqrt(s),
        mp.pi,
    )
    return integral + v * mp.log(x / 2) - mp.loggamma(v + 0.5) - mp.log(mp.pi) / 2


def log_k(v, x):
    """DLMF 10.32.9."""
    if v < 50:
        return mp.log(mp.besselk(v, x))
    return log_integral(
        lambda t: mp.log(mp.cosh(v * t)) - x * mp.cosh(t),
        mp.asinh(v / x),
        1 / mp.sqrt(mp.hypot(v, x)),
        mp.inf,
    )


@pytest.mark.parametrize(
    "function, reference", [(lw.log_bessel_i, log_i), (lw.log_bessel_k, log_k)]
)
def test_agrees_with_mpmath(function, reference):
    orders = [0, 1e-9, 0.5, 1, 7.3, 19.9, 191, 2047.5, 1e5]
    cases = [*itertools.product(orders, [1e-8, 1e-3, 1.9, 2.1, 19, 300, 1e4, 1e6])]
    cases += [(v, 0.66274 * v + 2) for v in orders]  # Where the result is near zero.
    with mp.workdps(30):
        want = [float(reference(mp.mpf(v), mp.mpf(x))) for v, x in cases]
    errors = abs(function(*np.array(cases).T) - want) / np.maximum(np.abs(want), 1)
    assert errors.max() < 1e-12


def test_broadcasts_a_python_number():
    x = np.array([0.5, 3], np.float32)
    want = lw.log_bessel_i([2.0, 2.0], x.astype(float)).astype(np.float32)
    np.testing.assert_array_equal(lw.log_bessel_i(2, x), want, strict=True)
