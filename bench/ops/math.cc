#include "support/math_functions.h"
#include "workload.h"

namespace lanewise::bench {
namespace {

template <class T>
double WorstError(const support::MathFunction& function, const MathProblem& p) {
  const auto *a = static_cast<const T*>(p.a), *b = static_cast<const T*>(p.b);
  const auto* y = static_cast<const T*>(p.y);
  double worst = 0;
  for (int64_t i = 0; i < std::min<int64_t>(p.count, 1 << 16); ++i) {
    worst = std::max(worst, support::UlpError(y[i], function.Reference(a[i], b[i])));
  }
  return worst;
}

Workload Describe(const support::MathFunction& function, const Case& c) {
  const int64_t count = c.sizes[0];
  const lw_dtype type = FloatType(c);
  const int results = c.op->name == "sincos" ? 2 : 1;
  const auto instantiate = [=, &function] {
    const Buffer first = Uniform(c, type, count, function.low, function.high, 1);
    const Buffer second = function.arguments == 2 ? Uniform(c, type, count, -10, 10, 2) : first;
    const Buffer output = Zeros(c, type, results * count);
    const Tensor a = View(first, type, {count}), b = View(second, type, {count});
    const Tensor y = View(output, type, {count});
    Tensor cosine = y;
    cosine.data = output.as<char>() + count * SizeOf(type);
    const Call call = [a, b, y, cosine, results, first, second, &function](DeviceRef device) {
      Require(results == 2 ? sincos(device, a, y, cosine) : function.call(device, a, b, y));
    };
    Instance instance = {output, type, OnAnyDevice(call)};
    if (SizeOf(type) == 2) return instance;
    const MathProblem p = {c.op->name, type == LW_F64, function.arguments, results, count, a.data,
                           b.data,     y.data};
    instance.error = [p, &function] {
      return p.f64 ? WorstError<double>(function, p) : WorstError<float>(function, p);
    };
    if (count % 16 == 0) instance.prepare_peer = [p](Peer& peer) { return peer.Prepare(p); };
    return instance;
  };
  return {.outputs = count,
          .bytes_read = function.arguments * count * SizeOf(type),
          .bytes_written = results * count * SizeOf(type),
          .instantiate = instantiate};
}

}  // namespace

void AddMath(std::vector<Op>& ops) {
  const auto add = [&](std::string_view name, const support::MathFunction& function) {
    // Input and output together fit in L1.
    Op op = {.name = std::string(name),
             .sizes = {"count"},
             .options = {function.has_f64 ? "f64|f16|bf16" : "f16|bf16"},
             .usual = {"2048"},
             .describe = [&function](const Case& c) { return Describe(function, c); }};
    if (function.has_f64) op.usual.emplace_back("1024,f64");
    if (name == "exp") op.usual.emplace_back("67108864");
    if (name == "exp" || name == "gelu") op.sweeps = {"1..1048576"};
    ops.push_back(op);
  };
  for (const support::MathFunction& function : support::MathFunctions())
    add(function.name, function);
  add("sincos", *support::FindMathFunction("sin"));
}

}  // namespace lanewise::bench
