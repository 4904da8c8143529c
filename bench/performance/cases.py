"""The cases that the targets speak of, as "op/shape". A target needs every one of its own."""

from collections.abc import Iterable


def named(op: str, shapes: str | Iterable[str], suffix: str = "") -> list[str]:
    return [f"{op}/{s}{suffix}" for s in (shapes.split() if isinstance(shapes, str) else shapes)]


# SLEEF has all of these, and none of the activations.
LIBM = """exp exp2 exp10 expm1 log log2 log10 log1p sin cos sincos tan sinpi cospi asin acos atan
    sinh cosh tanh asinh acosh atanh sqrt cbrt erf erfc pow atan2 hypot fmod remainder"""
MATH_F32 = [f"{function}/2048" for function in LIBM.split()]
MATH_F64 = [f"{function}/1024,f64" for function in LIBM.split()]
ACTIVATIONS = [f"{f}/2048" for f in ("sigmoid", "silu", "softplus", "gelu", "gelu_tanh")]
COMMONEST = [f"{function}/2048" for function in ("exp", "log", "sin", "cos", "tanh", "erf")]
LONG_EXP = ["exp/67108864"]

LONG_SOFTMAX = ["softmax/1x67108864"]
SOFTMAX = named("softmax", "4096x16 1536x128 2364x197 64x1000 8x32000 1x151936") + LONG_SOFTMAX
NORM_SHAPES = "1536x128 197x768 16x4096 2048x4096"
LAYER_NORM, RMS_NORM = named("layer_norm", NORM_SHAPES), named("rms_norm", NORM_SHAPES)

THIN = "1x4096x4096 8x4096x4096"
LARGE = "1024x1024x1024 2048x2048x2048"
NOT_THIN = f"""16x16x16 32x32x32 64x64x64 100x100x100 256x256x256 511x513x509 {LARGE}
    128x768x768 128x3072x768 197x768x3072 3136x64x576 49x512x4608"""
FEW_ROWS = named("gemm_packed", (f"{m}x4096x4096" for m in (2, 4, 8, 16)))


def gemm(op: str) -> list[str]:
    return named(op, f"{NOT_THIN} {THIN}")


LAYERS = """56x56x64x64x3 28x28x128x128x3 14x14x256x256x3 7x7x512x512x3 56x56x256x64x1
    14x14x1024x256x1"""
MATMUL_N_BITS = named("gemm_q4", "1x4096x4096 128x4096x4096", ",imported")


def conv(widths: str) -> list[str]:
    return named("conv2d", LAYERS, f",{widths}")


def rans(verbs: str, components: int, rates: str = "low high", suffix: str = "") -> list[str]:
    shapes = [f"294912x{components},{rate}" for rate in rates.split()]
    return [name for verb in verbs.split() for name in named(f"rans_{verb}", shapes, suffix)]


ATTENTION = named("attention", "12x197x197x64 12x1024x1024x64 12x4096x4096x64 12x1x4096x64")
VIT = ["vit/1x224x224"]
MINILM = named("minilm", "1x16 1x128 1x512 8x64")
