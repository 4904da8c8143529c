#include "steps/elementwise.h"

#include <cfloat>
#include <cmath>

#include "check.h"
#include "lanewise/elementwise.h"
#include "nest.h"

namespace lanewise::ort {
namespace {

constexpr std::pair<std::string_view, decltype(&lw_exp)> kUnary[] = {
    {"Acos", lw_acos},
    {"Acosh", lw_acosh},
    {"Asin", lw_asin},
    {"Asinh", lw_asinh},
    {"Atan", lw_atan},
    {"Atanh", lw_atanh},
    {"Ceil", lw_ceil},
    {"Cos", lw_cos},
    {"Cosh", lw_cosh},
    {"Erf", lw_erf},
    {"Exp", lw_exp},
    {"Floor", lw_floor},
    {"Gelu", lw_gelu},
    {"Log", lw_log},
    {"Relu", lw_relu},
    {"Round", lw_round},
    {"Sigmoid", lw_sigmoid},
    {"Sin", lw_sin},
    {"Sinh", lw_sinh},
    {"Softplus", lw_softplus},
    {"Sqrt", lw_sqrt},
    {"Tan", lw_tan},
    {"Tanh", lw_tanh},
    {"lanewise.Expm1", lw_expm1},
    {"lanewise.GeluTanh", lw_gelu_tanh},
    {"lanewise.Silu", lw_silu}};
constexpr std::pair<std::string_view, decltype(&lw_add)> kBinary[] = {{"Add", lw_add},
                                                                      {"Div", lw_divide},
                                                                      {"Mul", lw_multiply},
                                                                      {"PRelu", lw_leaky_relu},
                                                                      {"Sub", lw_subtract},
                                                                      {"lanewise.Max", lw_maximum},
                                                                      {"lanewise.Min", lw_minimum}};

template <class Y, class... X, class Function>
Elementwise Looped(Function function) {
  return [function](const lw_device*, const Tensor* x, const Tensor& y) {
    Loop<Y, X...>(x, y, function);
  };
}

// Results wrap.
template <class T>
Elementwise IntegerArithmetic(const std::string& op) {
  using Bits = std::make_unsigned_t<T>;
  if (op == "Add") return Looped<Bits, Bits, Bits>(std::plus());
  if (op == "Sub") return Looped<Bits, Bits, Bits>(std::minus());
  if (op == "Mul") return Looped<Bits, Bits, Bits>(std::multiplies());
  if (op != "Div") return nullptr;
  return Looped<T, T, T>([](T a, T b) {
    if (b == 0) Refuse("an integer is divided by zero");
    return b == -1 ? static_cast<T>(0 - static_cast<Bits>(a)) : a / b;
  });
}

template <class Body>
Elementwise WithNumber(lw_dtype dtype, const Body& body) {
  if (dtype == LW_F32) return body(float());
  if (dtype == kI64) return body(int64_t());
  if (dtype == LW_I32) return body(int32_t());
  if (dtype == LW_I8) return body(int8_t());
  return body(uint8_t());
}

// ONNX leaves a float that does not fit undefined, and CPUs differ. This gives what x86 does.
template <class To, class From>
To Converted(From x) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr Wide kLowest = std::numeric_limits<Wide>::min();
    return static_cast<To>(std::abs(x) < -static_cast<From>(kLowest) ? static_cast<Wide>(x)
                                                                     : kLowest);
  } else {
    return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): it is a number.
  }
}

Elementwise Cast(lw_dtype from, lw_dtype to) {
  if (from == LW_F16 || to == LW_F16) {
    return [](const lw_device* device, const Tensor* x, const Tensor& y) {
      Check(lw_convert(device, x, &y, nullptr));
    };
  }
  return WithNumber(from, [to]<class From>(From) {
    if (to == LW_BOOL) return Looped<uint8_t, From>([](From x) { return x != 0; });
    return WithNumber(
        to, []<class To>(To) { return Looped<To, From>([](From x) { return Converted<To>(x); }); });
  });
}

void Where(const lw_device*, const Tensor* x, const Tensor& y) {
  WithBits(y.dtype, [&]<class T>(T) {
    Loop<T, uint8_t, T, T>(x, y, [](uint8_t test, T yes, T no) { return test != 0 ? yes : no; });
  });
}

// Its bounds are scalars. If they cross, the upper one wins.
void Clip(const lw_device* device, const Tensor* x, const Tensor& y) {
  const float high = std::fmin(*static_cast<const float*>(x[2].data), INFINITY);
  const float low = std::fmax(*static_cast<const float*>(x[1].data), -INFINITY);
  const lw_clip_options options = {.min = std::min(low, high), .max = high};
  Check(lw_clip(device, x, &y, &options));
}

// As in the runtime, squares and cubes are products.
void Pow(const lw_device* device, const Tensor* x, const Tensor& y) {
  const bool is_one = std::all_of(x[1].strides, x[1].strides + y.rank, std::logical_not()) ||
                      Count({y.shape, static_cast<size_t>(y.rank)}) == 1;
  const float exponent = is_one ? *static_cast<const float*>(x[1].data) : 0;
  if (exponent == 2) return Check(lw_multiply(device, x, x, &y, nullptr));
  if (exponent == 3) return Loop<float, float>(x, y, [](float base) { return base * base * base; });
  Check(lw_pow(device, x, x + 1, &y, nullptr));
}

Step Each(const Node& node) {
  return [kernel = ElementwiseKernel(node)](Call& call) {
    std::array<const Array*, kMostOperands> inputs = {};
    for (size_t i = 0; i < call.inputs(); ++i) inputs.at(i) = &call[i];
    Map(call, kernel, std::span(inputs).first(call.inputs()));
  };
}

bool TakesArithmetic(const Node& node) {
  const lw_dtype dtype = node.output()->dtype;
  return dtype == LW_F32 || dtype == LW_I32 || dtype == kI64;
}

bool TakesCast(const Node& node) {
  const auto is_float = [](const Value* value) { return value->dtype == LW_F32; };
  return NoHalves(node) || is_float(node.input(0)) || is_float(node.output());
}

bool TakesGelu(const Node& node) {
  const std::string form = node.String("approximate", "none");
  return Floats(node) && (form == "none" || form == "tanh");
}

const Value* TidyGelu(const Node& node, Builder& b) {
  return node.String("approximate") == "tanh" ? b("lanewise.GeluTanh", node.inputs) : nullptr;
}

const Value* TidyPow(const Node& node, Builder& b) {
  if (node.input(1)->dtype == LW_F32) return nullptr;
  return b("Pow", {node.input(0), b("Cast", {node.input(1)}, {}, LW_F32)});
}

const Value* ExpandClip(const Node& node, Builder& b) {
  const auto bound = [&](size_t i, const char* name, float absent) {
    return node.input(i) ? b.AsScalar(node.input(i)) : b.Number(node.Float(name, absent));
  };
  return b("lanewise.Clip", {node.input(0), bound(1, "min", -FLT_MAX), bound(2, "max", FLT_MAX)});
}

}  // namespace

Elementwise ElementwiseKernel(const Node& node) {
  const std::string& op = node.op;
  if (!node.input(0) || !node.output()) return nullptr;
  const lw_dtype from = node.input(0)->dtype, to = node.output()->dtype;
  if (op == "Cast") return Cast(from, to);
  if (op == "Where") return Where;
  if (from == kI64) return IntegerArithmetic<int64_t>(op);
  if (from == LW_I32) return IntegerArithmetic<int32_t>(op);
  if (op == "Abs") return Looped<float, float>([](float x) { return std::abs(x); });
  if (op == "Neg") return Looped<float, float>(std::negate());
  if (op == "IsNaN") return Looped<uint8_t, float>([](float x) { return std::isnan(x); });
  if (op == "Pow") return Pow;
  if (op == "lanewise.Clip") return Clip;
  for (const auto& [name, function] : kUnary) {
    if (name != op) continue;
    return [call = function](const lw_device* device, const Tensor* x, const Tensor& y) {
      Check(call(device, x, &y, nullptr));
    };
  }
  for (const auto& [name, function] : kBinary) {
    if (name != op) continue;
    return [call = function](const lw_device* device, const Tensor* x, const Tensor& y) {
      Check(call(device, x, x + 1, &y, nullptr));
    };
  }
  return nullptr;
}

Order LayoutFor(const Shape& dims, std::span<const Array* const> inputs) {
  for (const Array* x : inputs) {
    if (x->dims != dims) continue;
    if (Order layout = x->Layout(); !layout.empty()) return layout;
  }
  return {};
}

void Map(Call& call, const Elementwise& kernel, std::span<const Array* const> inputs) {
  Shape dims;
  for (const Array* x : inputs) dims = Broadcast(dims, x->dims);
  const size_t spare = inputs[0]->dims == dims ? 0 : 1;
  Nest(call.output_over(spare, dims, LayoutFor(dims, inputs)), inputs)
      .ForEachPart([&](const Tensor* x, const Tensor& y) { kernel(call.device(), x, y); });
}

Ops ElementwiseOps() {
  static const std::vector<Op> kOps = [] {
    std::vector<Op> ops = {
        {"Abs", Floats, Each},
        {"Cast", TakesCast, Each},
        {"Clip", Floats, nullptr, ExpandClip},
        {"Gelu", TakesGelu, Each, TidyGelu},
        {"IsNaN", [](const Node& node) { return node.input(0)->dtype == LW_F32; }, Each},
        {"Neg", Floats, Each},
        {"PRelu", Floats, Each},
        {"Pow", Floats, Each, TidyPow},
        {"Where", AnyTypes, Each},
        {"lanewise.Clip", nullptr, Each}};
    const auto add = [&](std::string_view name, bool (*takes)(const Node&)) {
      if (std::ranges::count(ops, name, &Op::name) == 0) ops.push_back({name, takes, Each});
    };
    for (const auto& [name, function] : kUnary) add(name, Floats);
    for (const auto& [name, function] : kBinary) add(name, TakesArithmetic);
    return ops;
  }();
  return kOps;
}

}  // namespace lanewise::ort
