import math
import pickle
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw

TYPES = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
NUMPYS = """
    exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan arcsin arccos arctan
    sinh cosh tanh arcsinh arccosh arctanh
"""
UNARY = {name: getattr(np, name) for name in NUMPYS.split()} | {
    "exp10": lambda x: 10**x,
    "sinpi": lambda x: np.sin(np.pi * x),
    "cospi": lambda x: np.cos(np.pi * x),
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "gamma": np.vectorize(math.gamma),
    "lgamma": np.vectorize(math.lgamma),
}
ACTIVATIONS = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "gelu": lambda x: x * UNARY["erfc"](-x / math.sqrt(2)) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}
BINARY = {name: getattr(np, name) for name in ("power", "arctan2", "hypot", "fmod")} | {
    "ieee_remainder": np.vectorize(math.remainder)
}


def check(function, reference, *arguments):
    dtype = arguments[0].dtype
    got = function(*arguments)
    assert got.dtype == dtype
    with np.errstate(invalid="ignore"):
        want = reference(*(argument.astype(float) for argument in arguments))
    np.testing.assert_allclose(
        got.astype(float), want, rtol=max(4 * float(ml_dtypes.finfo(dtype).eps), 1e-14)
    )


@pytest.mark.parametrize("dtype", TYPES)
def test_each_name_is_its_function(dtype):
    x = np.array([-1.3, -0.3, 0.7, 2.2]).astype(dtype)
    for name, reference in (UNARY | ({} if dtype == np.float64 else ACTIVATIONS)).items():
        check(getattr(lw, name), reference, x)
    for name, reference in BINARY.items():
        check(getattr(lw, name), reference, x, x[:, None])
    np.testing.assert_array_equal(lw.sincos(x), (lw.sin(x), lw.cos(x)))


def test_ulp_picks_the_quicker_tier():
    x = np.linspace(0.1, 9, 999, dtype=np.float32)
    for function, arguments in (lw.sin, [x]), (lw.arctan2, [x, x[::-1]]), (lw.swiglu, [x, x]):
        quick, usual = function(*arguments, ulp=3.5), function(*arguments)
        assert (quick != usual).any()
        np.testing.assert_array_max_ulp(quick, usual, 6)
    np.testing.assert_array_equal(lw.exp(x, ulp=4), lw.exp(x))
    with pytest.raises(ValueError, match=r"ulp is 0\.5"):
        lw.exp(x, ulp=0.5)
    with pytest.raises(TypeError, match="ulp must be a real number"):
        lw.exp(x, ulp="quick")


@pytest.mark.parametrize("target", TYPES)
@pytest.mark.parametrize("source", TYPES)
def test_convert(source, target):
    x = np.array([[1.1, -3e-6], [np.inf, 1234.5]]).astype(source).T
    got = lw.convert(x, target)
    assert got.dtype == target
    np.testing.assert_array_equal(got, x.astype(float).astype(target))
    out = np.empty(x.shape, target)
    assert lw.convert(x, out=out) is out
    np.testing.assert_array_equal(out, got)


def test_bfloat16_can_be_named_before_ml_dtypes_is_imported() -> None:
    script = "import lanewise as lw; print(lw.convert([1.0], 'bfloat16').dtype)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "bfloat16\n"


def test_bfloat16_results_behave_as_numpys_own():
    plain = np.array([[1, 2], [3, 4]], ml_dtypes.bfloat16)
    y, scalar = lw.sqrt(plain * plain), lw.sqrt(plain[1, 1])
    assert isinstance(y, np.ndarray)
    assert (repr(y), str(y)) == (repr(plain), str(plain))
    assert (type(y.sum()), type(y > 1)) == (ml_dtypes.bfloat16, np.ndarray)
    np.testing.assert_array_equal(lw.exp(y, out=y), lw.exp(plain), strict=True)
    same = y
    same += plain
    assert same is y
    assert isinstance(scalar, ml_dtypes.bfloat16)
    assert (scalar, hash(scalar), scalar.dtype, lw.pow(scalar, 2)) == (2, 2, plain.dtype, 4)
    for result in (y, scalar):
        assert b"lanewise" not in pickle.dumps(result)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)), result, strict=True)


def test_lists_and_numbers_get_numpys_types():
    x = np.float32([1, 2, 3])
    assert lw.exp([0.1, 2]).dtype == np.float64
    assert type(lw.log(1)) is np.float64
    assert lw.pow(2, [1, 2.0]).tolist() == [2, 4]
    np.testing.assert_array_equal(lw.pow(x, 0.1), lw.pow(x, np.float32(0.1)), strict=True)
    np.testing.assert_array_equal(lw.pow(2, x), np.float32([2, 4, 8]), strict=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: lw.exp(x.astype(np.int32)), TypeError, "x is i32"),
        (lambda x: lw.gelu(x.astype(float)), TypeError, "x is f64"),
        (lambda x: lw.pow(x, x.astype(float)), TypeError, "y is f64 but must be f32"),
        (lambda x: lw.arctan2(x, x[:2]), ValueError, "x is 2, which does not broadcast to 3"),
        (lambda x: lw.pow(x, 1e60), ValueError, "y is beyond the range of float32"),
        (lambda x: lw.pow(x, 10**400), ValueError, "y is beyond the range"),
        (lambda x: lw.sincos(x, out=(x, x)), ValueError, r"out\[1\] overlaps out\[0\]"),
        (lambda x: lw.sincos(x, out=x), TypeError, "out must be a tuple"),
        (lambda x: lw.convert(x, None), TypeError, "dtype is None"),
        (lambda x: lw.convert(x, np.int8), TypeError, "dtype is i8"),
        (lambda x: lw.convert(x, np.float16, out=x.copy()), TypeError, "out does not have"),
    ],
)
def test_a_refusal_names_the_argument(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones(3, np.float32))
