// The one list of functions: X(public name, template in src/math).
#pragma once

// clang-format off
#define LW_UNARY_FUNCTIONS(X)                                                              \
  X(exp, Exp) X(exp2, Exp2) X(exp10, Exp10) X(expm1, Expm1)                                \
  X(log, Log) X(log2, Log2) X(log10, Log10) X(log1p, Log1p)                                \
  X(sin, Sin) X(cos, Cos) X(tan, Tan) X(sinpi, Sinpi) X(cospi, Cospi)                      \
  X(asin, Asin) X(acos, Acos) X(atan, Atan)                                                \
  X(sinh, Sinh) X(cosh, Cosh) X(tanh, Tanh) X(asinh, Asinh) X(acosh, Acosh) X(atanh, Atanh) \
  X(sqrt, SquareRoot) X(cbrt, Cbrt) X(erf, Erf) X(erfc, Erfc) X(gamma, Gamma) X(lgamma, Lgamma)

// These have no f64 form.
#define LW_ACTIVATIONS(X) \
  X(sigmoid, Sigmoid) X(silu, Silu) X(softplus, Softplus) X(gelu, Gelu) X(gelu_tanh, GeluTanh)
#define LW_GATES(X) X(swiglu, Swiglu) X(geglu, Geglu) X(geglu_tanh, GegluTanh)

#define LW_BINARY_FUNCTIONS(X) \
  X(pow, Pow) X(atan2, Atan2) X(hypot, Hypot) X(fmod, Fmod) X(remainder, Remainder)

// These compute in f64, whatever the type.
#define LW_WIDE_FUNCTIONS(X) X(log_bessel_i, LogBesselI) X(log_bessel_k, LogBesselK)

// Those of the above that have a quicker form too, which is the template Quick<name>.
#define LW_QUICK_UNARY_FUNCTIONS(X)                                                        \
  X(expm1, Expm1) X(log, Log) X(log2, Log2) X(log10, Log10) X(log1p, Log1p)                \
  X(sin, Sin) X(cos, Cos) X(tan, Tan) X(sinpi, Sinpi) X(cospi, Cospi)                      \
  X(asin, Asin) X(acos, Acos) X(atan, Atan)                                                \
  X(sinh, Sinh) X(cosh, Cosh) X(tanh, Tanh) X(asinh, Asinh) X(acosh, Acosh) X(atanh, Atanh) \
  X(cbrt, Cbrt) X(erfc, Erfc)
#define LW_QUICK_ACTIVATIONS(X) X(sigmoid, Sigmoid) X(silu, Silu) X(softplus, Softplus)
#define LW_QUICK_GATES(X) X(swiglu, Swiglu)
#define LW_QUICK_BINARY_FUNCTIONS(X) X(pow, Pow) X(atan2, Atan2) X(hypot, Hypot)
#define LW_QUICK_FUNCTIONS(X) \
  LW_QUICK_UNARY_FUNCTIONS(X) LW_QUICK_ACTIVATIONS(X) LW_QUICK_GATES(X) LW_QUICK_BINARY_FUNCTIONS(X)

// These take a few instructions, so they have a loop that saves on loads and set-up instead.
#define LW_UNARY_ARITHMETIC(X) X(relu, Relu) X(round, Nearest) X(floor, Floor) X(ceil, Ceil)
#define LW_BINARY_ARITHMETIC(X)                                                  \
  X(add, Plus) X(subtract, Minus) X(multiply, Times) X(divide, Over)             \
  X(maximum, Maximum) X(minimum, Minimum) X(leaky_relu, LeakyRelu)
// clang-format on
