#include <array>
#include <bit>

#include "core/call.h"
#include "core/float_mode.h"
#include "lanewise/elementwise.h"
#include "ops/elementwise/problem.h"

namespace lw_internal::elementwise {
namespace {

struct Argument {
  const char* name;
  const lw_tensor* tensor;
};

#define LW_IS(name, tested) function == Function::k##tested ||
constexpr bool HasF64(Function function) { return !(LW_ACTIVATIONS(LW_IS) LW_GATES(LW_IS) false); }
#undef LW_IS

/// `Call::FloatType`, with f64 too if the function has that form.
[[gnu::always_inline]] inline lw_status FloatType(const Call& call, const Argument& argument,
                                                  Function function, lw_dtype& dtype) {
  dtype = argument.tensor == nullptr ? LW_F32 : argument.tensor->dtype;
  if (dtype == LW_F32 || (dtype == LW_F64 && HasF64(function)) || IsFloat(dtype)) [[likely]]
    return LW_OK;
  return call.RefuseType(argument.name, dtype,
                         HasF64(function) ? "f32, f64, f16 or bf16" : "f32, f16 or bf16");
}

/// Turns `function` into its quicker form, if it has one and `ulp` allows that.
[[gnu::noinline]] lw_status ChooseTier(const Call& call, double ulp, Function& function) {
  const DefaultFloatMode mode;
  if (!(ulp >= 1) && ulp != 0) return LW_INVALID(call.op(), "ulp is %g but must be 1 or more", ulp);
#define LW_QUICKEN(name, slow) \
  if (ulp >= 3.5 && function == Function::k##slow) function = Function::kQuick##slow;
  LW_QUICK_FUNCTIONS(LW_QUICKEN)
#undef LW_QUICKEN
  return LW_OK;
}

[[gnu::always_inline]] inline lw_status ChooseTier(const Call& call,
                                                   const lw_elementwise_options& options,
                                                   Function& function) {
  return std::bit_cast<uint64_t>(options.ulp) == std::bit_cast<uint64_t>(1.0)
             ? LW_OK
             : ChooseTier(call, options.ulp, function);
}

/// Runs an operation whose operands have passed their checks.
lw_status Run(const Call& call, const Operation& operation, const Operand* operands) {
  const Operand& out = operands[operation.inputs];
  if (out.count == 0) return LW_OK;
  const auto count = static_cast<size_t>(operation.operands);
  Problem problem;
  problem.operation = operation;
  for (size_t t = 0; t < count; ++t) problem.data[t] = operands[t]->data;
  // Any order of loops gives the same bits, so they follow the first output's memory.
  ForEachAxisInMemoryOrder(*out.tensor, [&](int axis) {
    Elements::Steps strides = {};
    for (size_t t = 0; t < count; ++t) {
      strides[t] = BroadcastStride(*operands[t].tensor, out->rank, axis);
    }
    problem.elements.Push(out->shape[axis], strides);
  });
  return call.backend() != nullptr ? call.backend()->elementwise(call, problem)
                                   : RunOnCpu(call.device(), problem);
}

/// `arguments` has the inputs, then the outputs.
template <CallRoute kRoute, int kInputs, int kCount>
[[gnu::always_inline]] inline lw_status Check(const Call& call, const Argument* arguments,
                                              Operation& operation, Operand (&operands)[kCount]) {
  constexpr bool kShort = kRoute == CallRoute::kShort;
  LW_TRY(FloatType(call, arguments[0], operation.function, operation.input_type));
  operation.output_type = operation.input_type;
  if (operation.function == Function::kConvert)
    LW_TRY(FloatType(call, arguments[1], operation.function, operation.output_type));
#pragma GCC unroll 3
  for (int i = 0; i < kCount; ++i) {
    const auto [name, tensor] = arguments[i];
    const lw_dtype dtype = i < kInputs ? operation.input_type : operation.output_type;
    // A dense output cannot overlap itself.
    LW_TRY(i < kInputs || kShort ? call.Input<kRoute>(name, tensor, dtype, operands[i])
                                 : call.Output(name, tensor, dtype, operands[i]));
  }
  for (int out = kInputs; out < kCount; ++out) {
    for (int in = 0; in < kInputs; ++in) {
      const Operand &x = operands[in], &y = operands[out];
      if (kShort && x.count != y.count) return kDeclined;
      LW_TRY(kInputs == 1 ? call.SameShape(y, x) : call.Broadcasts<kRoute>(x, y));
      if (call.Disjoint<CallRoute::kShort>(y, x) != LW_OK) LW_TRY(call.SameOrDisjoint(y, x));
    }
    if (out > kInputs) LW_TRY(call.Disjoint<kRoute>(operands[out], operands[kInputs]));
  }
  return LW_OK;
}

/// The ops with two inputs, two outputs or two types.
template <int kInputs, int kCount, CallRoute kRoute = CallRoute::kShort>
[[gnu::noinline]] lw_status Apply(const char* op, Function function, const lw_device* device,
                                  const std::array<Argument, kCount>& arguments,
                                  const lw_elementwise_options* given) {
  Call call(op);
  lw_elementwise_options options;
  LW_TRY(call.Begin(device, given, options));
  Operation operation = {function, kInputs, kCount, 0, 0};
  Operand operands[kCount];
  const lw_status status = Check<kRoute, kInputs>(call, arguments.data(), operation, operands);
  if constexpr (kRoute == CallRoute::kShort) {
    if (status != LW_OK)
      return Apply<kInputs, kCount, CallRoute::kGeneral>(op, function, device, arguments, given);
    LW_TRY(ChooseTier(call, options, operation.function));
    void* data[kMaxOperands] = {};
    for (int i = 0; i < kCount; ++i) data[i] = operands[i]->data;
    return RunDenseOnCpu(call.device(), operation, data, operands[0].count);
  } else {
    LW_TRY(status);
    LW_TRY(ChooseTier(call, options, operation.function));
    return Run(call, operation, operands);
  }
}

template <CallRoute kRoute>
[[gnu::always_inline]] inline lw_status CheckUnary(Call& call, const lw_device* device,
                                                   const lw_tensor* x_tensor,
                                                   const lw_tensor* y_tensor,
                                                   const lw_elementwise_options* given,
                                                   Function& function, Operand& x, Operand& y) {
  lw_elementwise_options options;
  LW_TRY(call.Begin(device, given, options));
  lw_dtype dtype = 0;
  LW_TRY(FloatType(call, {"x", x_tensor}, function, dtype));
  LW_TRY(call.InputAndOutput<kRoute>(x_tensor, y_tensor, dtype, x, y));
  return ChooseTier(call, options, function);
}

/// The ops from `x` to a `y` of the same type. The caller's arguments come first, so that they stay
/// in their registers.
template <CallRoute kRoute>
[[gnu::noinline]] lw_status Unary(const lw_device* device, const lw_tensor* x_tensor,
                                  const lw_tensor* y_tensor, const lw_elementwise_options* given,
                                  const char* op, Function function) {
  Call call(op);
  Operand x, y;
  const lw_status status =
      CheckUnary<kRoute>(call, device, x_tensor, y_tensor, given, function, x, y);
  if constexpr (kRoute == CallRoute::kShort) {
    if (status != LW_OK)
      return Unary<CallRoute::kGeneral>(device, x_tensor, y_tensor, given, op, function);
    void* const data[kMaxOperands] = {x->data, y->data};
    return RunDenseOnCpu(call.device(), {function, 1, 2, x->dtype, x->dtype}, data, x.count);
  } else {
    LW_TRY(status);
    const Operand operands[] = {x, y};
    return Run(call, {function, 1, 2, x->dtype, x->dtype}, operands);
  }
}

}  // namespace
}  // namespace lw_internal::elementwise

using lw_internal::CallRoute;
using namespace lw_internal::elementwise;

#define LW_DEFINE_UNARY(name, function)                                                   \
  lw_status lw_##name(const lw_device* device, const lw_tensor* x, const lw_tensor* y,    \
                      const lw_elementwise_options* options) {                            \
    return Unary<CallRoute::kShort>(device, x, y, options, #name, Function::k##function); \
  }
#define LW_DEFINE_BINARY(name, function)                                                       \
  lw_status lw_##name(const lw_device* device, const lw_tensor* a, const lw_tensor* b,         \
                      const lw_tensor* y, const lw_elementwise_options* options) {             \
    return Apply<2, 3>(#name, Function::k##function, device, {{{"a", a}, {"b", b}, {"y", y}}}, \
                       options);                                                               \
  }

LW_UNARY_FUNCTIONS(LW_DEFINE_UNARY)
LW_ACTIVATIONS(LW_DEFINE_UNARY)
LW_GATES(LW_DEFINE_BINARY)
LW_BINARY_FUNCTIONS(LW_DEFINE_BINARY)
LW_WIDE_FUNCTIONS(LW_DEFINE_BINARY)
LW_UNARY_ARITHMETIC(LW_DEFINE_UNARY)
LW_BINARY_ARITHMETIC(LW_DEFINE_BINARY)

lw_status lw_clip(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                  const lw_clip_options* given) {
  lw_internal::Call call("clip");
  lw_clip_options options;
  LW_TRY(call.Begin(device, given, options));
  LW_TRY(call.Bounds(options.min, options.max));
  lw_dtype dtype = 0;
  lw_internal::Operand operands[2];
  LW_TRY(FloatType(call, {"x", x}, Function::kClip, dtype));
  LW_TRY(call.InputAndOutput(x, y, dtype, operands[0], operands[1]));
  return Run(call, {Function::kClip, 1, 2, dtype, dtype, options.min, options.max}, operands);
}

lw_status lw_sincos(const lw_device* device, const lw_tensor* x, const lw_tensor* sine,
                    const lw_tensor* cosine, const lw_elementwise_options* options) {
  return Apply<1, 3>("sincos", Function::kSinCos, device,
                     {{{"x", x}, {"sine", sine}, {"cosine", cosine}}}, options);
}

lw_status lw_convert(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                     const lw_elementwise_options* options) {
  return Apply<1, 2>("convert", Function::kConvert, device, {{{"x", x}, {"y", y}}}, options);
}
