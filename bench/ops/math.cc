#include "bench/workload.h"
#include "support/bessel.h"
#include "support/math_functions.h"

namespace lanewise::bench {
namespace {

using support::MathFunction;

template <class T>
double WorstError(const MathFunction& function, const Buffer& a, const Buffer& b, const Buffer& y) {
  double worst = 0;
  for (size_t i = 0; i < std::min<size_t>(a.as<T>().size(), 1 << 16); ++i) {
    worst = std::max(
        worst, support::UlpError(y.as<T>()[i], function.Reference(a.as<T>()[i], b.as<T>()[i])));
  }
  return worst;
}

Workload Describe(const MathFunction& function, const Case& c) {
  const int64_t count = c.sizes[0];
  const lw_dtype type = FloatType(c);
  const int results = c.op->name == "sincos" ? 2 : 1;
  const auto instantiate = [=] {
    const Buffer a = Zeros(c, type, {count}).Fill(function.low, function.high, 1);
    const Buffer b = function.arguments == 2 ? Zeros(c, type, {count}).Fill(-10, 10, 2) : a;
    const Buffer output = Zeros(c, type, {results * count});
    Tensor y = a, cosine = a;
    y.data = output.data;
    cosine.data = output.as<char>().data() + a.bytes();
    Instance instance = {
        output, OnAnyDevice([=](DeviceRef device) {
          Require(results == 2 ? sincos(device, a, y, cosine) : function.Call(device, a, b, y));
        })};
    if (SizeOf(type) == 2) return instance;
    instance.error = [=] {
      return (type == LW_F64 ? WorstError<double> : WorstError<float>)(function, a, b, output);
    };
    if (count % 16 != 0) return instance;
    instance.prepare_peer = [=](const Peer& peer) {
      Rival rival = peer.math(
          {c.op->name, type == LW_F64, function.arguments, results, count, a.data, b.data, y.data});
      // Our own error may lie the other way. A subnormal result has fewer digits.
      rival.tolerance.ulps += function.max_ulp;
      rival.tolerance.absolute += type == LW_F64 ? DBL_MIN : FLT_MIN;
      return rival;
    };
    return instance;
  };
  return {.outputs = count,
          .bytes_read = function.arguments * count * SizeOf(type),
          .bytes_written = results * count * SizeOf(type),
          .instantiate = instantiate};
}

/// From f32 to the case's type.
Workload DescribeConvert(const Case& c) {
  const auto instantiate = [=] {
    const Buffer x = Zeros(c, LW_F32, c.sizes).Fill(-9, 9, 1), y = Zeros(c, FloatType(c), c.sizes);
    return Instance{y, OnAnyDevice([=](DeviceRef device) { Require(convert(device, x, y)); })};
  };
  return {.outputs = c.sizes[0],
          .bytes_read = 4 * c.sizes[0],
          .bytes_written = c.sizes[0] * SizeOf(FloatType(c)),
          .instantiate = instantiate};
}

Workload DescribeLogBessel(const Case& c) {
  const auto instantiate = [=] {
    const support::Arguments<double> in = support::BesselArguments(1, c.sizes[0]);
    const Buffer order = Zeros(c, LW_F64, c.sizes), x = Zeros(c, LW_F64, c.sizes),
                 y = Zeros(c, LW_F64, c.sizes);
    std::ranges::copy(in.a, order.as<double>().begin());
    std::ranges::copy(in.b, x.as<double>().begin());
    return Instance{
        y, OnAnyDevice([=, call = support::FindBesselFunction(c.op->name).call](DeviceRef device) {
          Require(call(device, order, x, y, {}));
        })};
  };
  return {.outputs = c.sizes[0],
          .bytes_read = 16 * c.sizes[0],
          .bytes_written = 8 * c.sizes[0],
          .instantiate = instantiate};
}

}  // namespace

Op DescribeBessel(std::string_view) {
  return {.sizes = {"count"}, .usual = {"1024"}, .describe = DescribeLogBessel};
}

Op DescribeMath(std::string_view name) {
  // Input and output together fit in L1.
  Op op = {.sizes = {"count"},
           .options = {"f64|f16|bf16"},
           .usual = {"2048,f16"},
           .describe = DescribeConvert};
  if (name == "convert") return op;
  const MathFunction& function = *support::FindMathFunction(name == "sincos" ? "sin" : name);
  op.describe = [&function](const Case& c) {
    return Describe(c.Has("quick") ? function.Quick() : function, c);
  };
  op.usual = {"2048"};
  if (function.has_f64) op.usual.emplace_back("1024,f64");
  if (!function.has_f64) op.options = {"f16|bf16"};
  op.options.emplace_back("quick");
  op.usual.emplace_back("2048,quick");
  if (function.has_f64) op.usual.emplace_back("1024,f64,quick");
  if (name == "exp") op.usual.emplace_back("67108864");
  if (name == "exp" || name == "gelu") op.sweeps = {"1..1048576"};
  return op;
}

}  // namespace lanewise::bench
