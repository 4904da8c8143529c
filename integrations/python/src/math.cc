// The elementwise functions.
#include <algorithm>

#include "call.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// `plain` is the type that lists and Python numbers take.
void DefineUnary(nb::module_& module, const char* name, decltype(&lw_exp) function,
                 lw_dtype plain) {
  const auto call = [=](const AnyDevice& device, nb::handle x, nb::handle out, double ulp) {
    return Map(function, device, Array::Input(device, "x", x, plain), out,
               ElementwiseOptions{.ulp = ulp});
  };
  module.def(name, call, "device"_a, "x"_a.none(), "out"_a.none(), "ulp"_a = 1.0);
}

void DefineBinary(nb::module_& module, const char* name, decltype(&lw_pow) function,
                  const char* a_name = "x", const char* b_name = "y", lw_dtype plain = LW_F64) {
  const auto call = [=](const AnyDevice& device, nb::handle first, nb::handle second,
                        nb::handle out, double ulp) {
    const ElementwiseOptions options = {.ulp = ulp};
    Array a, b;
    if (IsPlain(first) && !IsPlain(second)) {
      b = Array::Input(device, b_name, second, plain);
      a = Array::Beside(device, a_name, first, b->dtype);
    } else {
      a = Array::Input(device, a_name, first, plain);
      b = Array::Beside(device, b_name, second, a->dtype);
    }
    // Shapes that do not broadcast are the library's to refuse, so any result will do for them.
    int64_t shape[LW_MAX_RANK];
    const int rank = std::max(a->rank, b->rank);
    for (int i = 1; i <= rank; ++i) shape[rank - i] = BroadcastExtent(*a.get(), *b.get(), i);
    const Array y = Array::Output(device, out, a->dtype, {shape, static_cast<size_t>(rank)}, "out",
                                  {a.get(), b.get()});
    Check(Call(function, device, a.get(), b.get(), y.get(), &options),
          {{"a", a_name}, {"b", b_name}, {"y", "out"}});
    return y.Result();
  };
  module.def(name, call, "device"_a, "first"_a.none(), "second"_a.none(), "out"_a.none(),
             "ulp"_a = 1.0);
}

nb::tuple SinCos(const AnyDevice& device, nb::handle object, nb::handle first, nb::handle second) {
  const Array x = Array::Input(device, "x", object, LW_F64);
  const Array sine = Array::Output(device, first, x->dtype, x.shape(), "out[0]", {x.get()});
  const Array cosine = Array::Output(device, second, x->dtype, x.shape(), "out[1]", {x.get()});
  Check(Call(lw_sincos, device, x.get(), sine.get(), cosine.get(), nullptr),
        {{"sine", "out[0]"}, {"cosine", "out[1]"}});
  return nb::make_tuple(sine.Result(), cosine.Result());
}

nb::object Clip(const AnyDevice& device, nb::handle x, double min, double max, nb::handle out) {
  return Map(lw_clip, device, Array::Input(device, "x", x, LW_F64), out,
             ClipOptions{.min = min, .max = max});
}

nb::object Convert(const AnyDevice& device, nb::handle object, nb::handle dtype, nb::handle out) {
  const Array x = Array::Input(device, "x", object, LW_F64);
  const Array y = TypedOutput(device, out, dtype, x->dtype, x.shape(), "out", {x.get()});
  Check(Call(lw_convert, device, x.get(), y.get(), nullptr),
        {{"y", out.is_none() ? "dtype" : "out"}});
  return y.Result();
}

}  // namespace

void DefineMath(nb::module_& module) {
  DefineUnary(module, "exp", lw_exp, LW_F64);
  DefineUnary(module, "exp2", lw_exp2, LW_F64);
  DefineUnary(module, "exp10", lw_exp10, LW_F64);
  DefineUnary(module, "expm1", lw_expm1, LW_F64);
  DefineUnary(module, "log", lw_log, LW_F64);
  DefineUnary(module, "log2", lw_log2, LW_F64);
  DefineUnary(module, "log10", lw_log10, LW_F64);
  DefineUnary(module, "log1p", lw_log1p, LW_F64);
  DefineUnary(module, "sin", lw_sin, LW_F64);
  DefineUnary(module, "cos", lw_cos, LW_F64);
  DefineUnary(module, "tan", lw_tan, LW_F64);
  DefineUnary(module, "sinpi", lw_sinpi, LW_F64);
  DefineUnary(module, "cospi", lw_cospi, LW_F64);
  DefineUnary(module, "arcsin", lw_asin, LW_F64);
  DefineUnary(module, "arccos", lw_acos, LW_F64);
  DefineUnary(module, "arctan", lw_atan, LW_F64);
  DefineUnary(module, "sinh", lw_sinh, LW_F64);
  DefineUnary(module, "cosh", lw_cosh, LW_F64);
  DefineUnary(module, "tanh", lw_tanh, LW_F64);
  DefineUnary(module, "arcsinh", lw_asinh, LW_F64);
  DefineUnary(module, "arccosh", lw_acosh, LW_F64);
  DefineUnary(module, "arctanh", lw_atanh, LW_F64);
  DefineUnary(module, "sqrt", lw_sqrt, LW_F64);
  DefineUnary(module, "cbrt", lw_cbrt, LW_F64);
  DefineUnary(module, "erf", lw_erf, LW_F64);
  DefineUnary(module, "erfc", lw_erfc, LW_F64);
  DefineUnary(module, "gamma", lw_gamma, LW_F64);
  DefineUnary(module, "lgamma", lw_lgamma, LW_F64);
  DefineBinary(module, "log_bessel_i", lw_log_bessel_i, "order", "x");
  DefineBinary(module, "log_bessel_k", lw_log_bessel_k, "order", "x");
  DefineUnary(module, "sigmoid", lw_sigmoid, LW_F32);
  DefineUnary(module, "silu", lw_silu, LW_F32);
  DefineUnary(module, "softplus", lw_softplus, LW_F32);
  DefineUnary(module, "gelu", lw_gelu, LW_F32);
  DefineUnary(module, "gelu_tanh", lw_gelu_tanh, LW_F32);
  DefineBinary(module, "pow", lw_pow);
  DefineBinary(module, "arctan2", lw_atan2, "y", "x");
  DefineBinary(module, "swiglu", lw_swiglu, "gate", "x", LW_F32);
  DefineBinary(module, "geglu", lw_geglu, "gate", "x", LW_F32);
  DefineBinary(module, "geglu_tanh", lw_geglu_tanh, "gate", "x", LW_F32);
  DefineBinary(module, "hypot", lw_hypot);
  DefineBinary(module, "fmod", lw_fmod);
  DefineBinary(module, "ieee_remainder", lw_remainder);
  DefineUnary(module, "relu", lw_relu, LW_F64);
  DefineUnary(module, "round", lw_round, LW_F64);
  DefineUnary(module, "floor", lw_floor, LW_F64);
  DefineUnary(module, "ceil", lw_ceil, LW_F64);
  DefineBinary(module, "add", lw_add);
  DefineBinary(module, "subtract", lw_subtract);
  DefineBinary(module, "multiply", lw_multiply);
  DefineBinary(module, "divide", lw_divide);
  DefineBinary(module, "maximum", lw_maximum);
  DefineBinary(module, "minimum", lw_minimum);
  DefineBinary(module, "leaky_relu", lw_leaky_relu, "x", "slope");
  module.def("clip", Clip, "device"_a, "x"_a.none(), "min"_a, "max"_a, "out"_a.none());
  module.def("sincos", SinCos, "device"_a, "x"_a.none(), "sine"_a.none(), "cosine"_a.none());
  module.def("convert", Convert, "device"_a, "x"_a.none(), "dtype"_a.none(), "out"_a.none());
}

}  // namespace lanewise::python
