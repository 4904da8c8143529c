// The functions in support/math_functions.cc, and sincos and convert.
#include "support/math_functions.h"
#include "support/samples.h"

namespace lanewise::support {
namespace {

template <class T>
void DigestFunction(const MathFunction& function, DeviceRef device, Digest& digest) {
  // The functions share their planning, so one is enough to be split between threads.
  Arguments<T> in = HardArguments<T>(function, 1, function.name == "exp" ? 33000 : 1500);
  Mirror on(device);
  Require(on.Finish(function.Call(device, on(View(in.a)), on(View(in.b)), on(View(in.a)))));
  digest.Add(in.a);
}

template <class T>
void DigestSinCos(DeviceRef device, Digest& digest) {
  Arguments<T> in = HardArguments<T>(*FindMathFunction("sin"), 1, 1500);
  Mirror on(device);
  Require(on.Finish(sincos(device, on(View(in.a)), on(View(in.a)), on(View(in.b)))));
  digest.Add(in.a);
  digest.Add(in.b);
}

/// From f64 to each type, and back.
void DigestConvert(DeviceRef device, Digest& digest) {
  Arguments<double> in = HardArguments<double>(*FindMathFunction("exp"), 1, 33000);
  for (const lw_dtype dtype : {LW_F32, LW_F16, LW_BF16}) {
    const Buffer narrow(dtype, {std::ssize(in.a)});
    Mirror on(device);
    Require(on.Finish(convert(device, on(View(in.a)), on(narrow))));
    Require(on.Finish(convert(device, on(narrow), on(View(in.b)))));
    digest.Add(in.b);
  }
}

}  // namespace

void DigestMath(std::string_view op, DeviceRef device, Digest& digest) {
  if (op == "convert") return DigestConvert(device, digest);
  if (op == "sincos") {
    DigestSinCos<float>(device, digest);
    return DigestSinCos<double>(device, digest);
  }
  const MathFunction& function = *FindMathFunction(op);
  DigestFunction<float>(function, device, digest);
  if (function.has_f64) DigestFunction<double>(function, device, digest);
}

void DigestQuick(std::string_view op, DeviceRef device, Digest& digest) {
  const MathFunction function = FindMathFunction(op.substr(0, op.find('/')))->Quick();
  DigestFunction<float>(function, device, digest);
  if (function.has_f64) DigestFunction<double>(function, device, digest);
}

Samples SampleMath(std::string_view op) {
  const Operand few = {LW_F32, {5, 19}}, many = {LW_F32, {250, 200}};
  if (op == "convert") {
    return {{{"", {few}, {LW_BF16, few.shape}, LW_CALL(convert(device, in[0], y))}},
            {{"", {{LW_F16, {200, 250}}}, many, LW_CALL(convert(device, in[0].transposed(), y))}}};
  }
  const MathFunction* function = FindMathFunction(op);
  const auto call = LW_CALL(
      function != nullptr ? function->Call(device, in[0], in.back(), y)
                          : sincos(device, in[0], Buffer(LW_F32, {y.shape, y.shape + y.rank}), y));
  const auto sample = [&](const Operand& x) {
    Sample result = {"", {x}, x, call};
    if (function != nullptr && function->arguments == 2)
      result.inputs.push_back({LW_F32, {x.shape[1]}});
    return result;
  };
  return {{sample(few)}, {sample(many)}};
}

}  // namespace lanewise::support
