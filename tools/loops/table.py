"""The hot loops, and how to recognise each."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from .assembly import parse
from .flow import Loop, loops_through
from .llvm import LoopsError
from .syntax import Syntax, Work

# A function holds many loops: unrolled and not, for each element type, and through rare branches.
# These rank them, best first.
Rank = Callable[[Loop, Work], tuple[float, int]]


def most(loop: Loop, work: Work) -> tuple[float, int]:
    return -loop.count(work), len(loop.body)


def densest(loop: Loop, work: Work) -> tuple[float, int]:
    return -loop.count(work) / len(loop.body), len(loop.body)


def shortest(loop: Loop, _: Work) -> tuple[float, int]:
    return 0, len(loop.body)


@dataclass(frozen=True)
class Entry:
    family: str
    name: str
    op: str
    function: str
    """A pattern for the names of the functions that may hold it."""
    work: Work
    rank: Rank = most
    also: Work | None = None
    without: Work | None = None
    has_peak: bool = False
    """Whether `work` is all that it needs to do, so that the core's peak for that is its limit."""
    isas: tuple[str, ...] = ()
    """Those that have it, if that is not all."""

    def find(self, functions: dict[str, str], syntax: Syntax) -> Loop:
        loops = [
            loop
            for name, lines in functions.items()
            if re.search(self.function, name)
            for loop in loops_through(parse(lines), syntax, self.work)
            if self.also is None or loop.count(self.also)
            if self.without is None or not loop.count(self.without)
        ]
        if not loops:
            raise LoopsError(f"no function like {self.function} has a loop with {self.work.name}")
        return min(loops, key=lambda loop: self.rank(loop, self.work))


def gemm(name: str, op: str, arithmetic: str, work: Work) -> Entry:
    return Entry("gemm", name, op, rf"MultiplyAcross<\S*{arithmetic}, \d", work, has_peak=True)


def typed(name: str, arithmetic: str, work: Work) -> Entry:
    return replace(gemm(name, "tile_typed", arithmetic, work), isas=("neon_i8mm",))


def outer(name: str, function: str, *isas: str) -> Entry:
    return Entry(
        "outer", name, "tile_outer", function, Work.MATRIX, densest, has_peak=True, isas=isas
    )


def quantized(name: str, coding: int, rows: str) -> Entry:
    function = rf"MultiplyAcross<\S*Quantized<{coding}>, {rows}, \d>"
    return Entry(
        "quantized", name, "tile_quantized", function, Work.PRODUCT, densest, has_peak=True
    )


def conv(name: str, form: str, work: Work) -> Entry:
    return Entry("conv", name, "conv", rf"MultiplyDown<\S*{form},", work, has_peak=True)


def math(name: str, dtype: str) -> Entry:
    lane = {"f32": "float", "f64": "double"}[dtype]
    # LLVM cannot demangle these names on RISC-V.
    either = rf"Loop<{lane}, .*::{name}<|LoopI{lane[0]}.*\d{name}I"
    function = rf"SinCosLoop<{lane}>" if name == "SinCos" else either
    return Entry("math", f"{name.lower()} {dtype}", "elementwise", function, Work.STORE, shortest)


FUNCTIONS = """Exp Exp2 Exp10 Expm1 Log Log2 Log10 Log1p Pow SquareRoot Cbrt Hypot Sin Cos Tan
    SinCos Sinpi Cospi Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Fmod
    Remainder"""
ACTIVATIONS = "Sigmoid Silu Gelu GeluTanh Softplus"

SME, I8MM = ("sme", "sme2"), ("neon_i8mm", "sve_i8mm")
WIDENING = ("neon", "sve", "rvv", "rvv_zvfh")
FORMS = {"f32": 0, "f64": 1, "bf16": 2, "uint8": 3, "int8": 4}  # As `tile::Form` numbers them.

TABLE = (
    gemm("f32", "tile_floats", "Floats<float, float>", Work.FMA),
    gemm("f64", "tile_floats", "Floats<double, double>", Work.FMA),
    gemm("f16", "tile_floats", r"Floats<float, \S*F16>", Work.FMA),
    gemm("bf16", "tile_floats", "Bf16Pairs", Work.FMA),
    gemm("int8", "tile_bytes", "::Bytes", Work.PRODUCT),
    Entry("floats", "widen f16", "tile_floats", "WidenHalves<", Work.STORE, isas=WIDENING),
    typed("f16 by f16", "F16ByF16", Work.FMA),
    typed("bf16 by bf16", "Bf16ByBf16", Work.FMA),
    typed("uint8", "UnsignedBytes", Work.PRODUCT),
    *(outer(name, rf"streaming::Multiply<\S*{form}>", *SME) for name, form in FORMS.items()),
    *(outer(name, rf"AddProducts<\S*{FORMS[name]}>", "amx") for name in ("bf16", "uint8", "int8")),
    *(outer(name, rf"MultiplyRows<\S*{FORMS[name]}, 12>", *I8MM) for name in ("uint8", "int8")),
    outer("slabs", r"MultiplySlabsBy<\S*Formula<32, 1, false, false>", *I8MM),
    outer("slabs", r"::SumGroups\(", *SME, "rvv"),
    quantized("2-bit", 2, r"\d"),
    quantized("4-bit", 4, r"\d"),
    quantized("nf4", 260, r"\d"),
    quantized("8-bit", 8, r"\d"),
    quantized("4-bit, one row", 4, "1"),
    Entry("quantized", "unpack", "tile_quantized", r"::Dequantize\(", Work.TO_FLOAT),
    Entry(
        "quantized",
        "unpack nf4",
        "tile_quantized",
        r"::Dequantize\(",
        Work.MULTIPLY,
        without=Work.TO_FLOAT,
    ),
    conv("table", "Table", Work.LOOKUP),
    conv("products", "(SmallBytes|Shorts)", Work.PRODUCT),
    conv("depthwise", "Depthwise", Work.PRODUCT),
    conv("grouped", "Grouped", Work.PRODUCT),
    Entry("softmax", "read", "softmax", r"::Read\(", Work.MAX, densest, also=Work.MULTIPLY),
    Entry("softmax", "scan", "softmax", r"::Scan\(", Work.MAX, densest),
    Entry("softmax", "sum", "softmax", r"::Sum\(", Work.FMA),
    Entry("softmax", "write", "softmax", r"::Write\(", Work.STORE),
    Entry("softmax", "stream", "softmax", r"::Stream\(", Work.FMA),
    Entry("norm", "sum", "norm", r"::Average\(", Work.FMA, densest),
    Entry("norm", "apply", "norm", r"::Apply\(", Work.FMA),
    Entry("attention", "weigh", "attention", r"::Weigh\(", Work.FMA, densest),
    Entry("attention", "accumulate", "attention", r"::Accumulate\(", Work.FMA, shortest),
    Entry("rans", "mixtures", "rans", r"::Normalise\(", Work.DIVIDE, shortest),
    Entry("rans", "gaussian runs", "rans", r"::FindRunsAs<false", Work.MULTIPLY),
    Entry("rans", "logistic runs", "rans", r"::FindRunsAs<true", Work.MULTIPLY),
    Entry("rans", "encode", "rans", r"::Encode\(", Work.DIVIDE),
    Entry("rans", "decode", "rans", r"::DecodeBlock<false", Work.MULTIPLY),
    Entry("rans", "advance", "rans", r"::DecodeBlock<false", Work.PRODUCT),
    Entry("quantize", "encode", "quantize", r"::Quantize\(", Work.DIVIDE),
    Entry("quantize", "decode", "quantize", r"::Dequantize<unsigned char>", Work.MULTIPLY),
    Entry(
        "quantize",
        "activations",
        "tile_quantized",
        r"::QuantizeRow\(",
        Work.DIVIDE,
        shortest,
        Work.ADD,
    ),
    *(math(name, "f32") for name in (FUNCTIONS + " " + ACTIVATIONS).split()),
    *(math(name, "f64") for name in FUNCTIONS.split()),
)
