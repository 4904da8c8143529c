#include <span>

#include "core/call.h"
#include "lanewise/elementwise.h"
#include "ops/elementwise/problem.h"

namespace lw_internal::elementwise {
namespace {

struct Argument {
  const char* name;
  const lw_tensor* tensor;
};

enum class Types { kAny, kNoF64 };

lw_status FloatType(const Call& call, const Argument& argument, Types types, lw_dtype& dtype) {
  dtype = argument.tensor == nullptr ? LW_F32 : argument.tensor->dtype;
  if (IsFloat(dtype)) return LW_OK;
  if (dtype == LW_F64 && types == Types::kAny) return LW_OK;
  return call.RefuseType(argument.name, dtype,
                         types == Types::kAny ? "f32, f64, f16 or bf16" : "f32, f16 or bf16");
}

/// Any order gives the same bits, so this follows the first output's memory.
void OrderLoops(std::span<const Operand> operands, const Operand& out, Problem& problem) {
  ForEachAxisInMemoryOrder(*out.tensor, [&](int axis) {
    Nest<kMaxOperands>::Steps strides = {};
    for (size_t t = 0; t < operands.size(); ++t) {
      strides[t] = BroadcastStride(*operands[t].tensor, out->rank, axis);
    }
    problem.elements.Push(out->shape[axis], strides);
  });
}

lw_status Apply(const char* op, Function function, Types types, const lw_device* device,
                std::initializer_list<Argument> list, int inputs,
                const lw_elementwise_options* given) {
  Call call(op);
  lw_elementwise_options options;
  LW_TRY(call.Begin(device, given, options));
  const Argument* arguments = list.begin();
  const auto count = static_cast<int>(list.size());
  Problem problem;
  Operation& operation = problem.operation = {function, inputs, count, 0, 0};
  LW_TRY(FloatType(call, arguments[0], types, operation.input_type));
  operation.output_type = operation.input_type;
  if (function == Function::kConvert)
    LW_TRY(FloatType(call, arguments[1], types, operation.output_type));

  Operand operands[kMaxOperands];
  for (int i = 0; i < count; ++i) {
    const auto [name, tensor] = arguments[i];
    LW_TRY(i < inputs ? call.Input(name, tensor, operation.input_type, operands[i])
                      : call.Output(name, tensor, operation.output_type, operands[i]));
    problem.data[i] = tensor->data;
  }
  for (int out = inputs; out < count; ++out) {
    for (int in = 0; in < inputs; ++in) {
      LW_TRY(inputs == 1 ? call.SameShape(operands[out], operands[in])
                         : call.Broadcasts(operands[in], operands[out]));
      LW_TRY(call.SameOrDisjoint(operands[out], operands[in]));
    }
    if (out > inputs) LW_TRY(call.Disjoint(operands[out], operands[inputs]));
  }
  if (operands[inputs].count == 0) return LW_OK;
  OrderLoops({operands, list.size()}, operands[inputs], problem);
  return call.backend() != nullptr ? call.backend()->elementwise(call, problem)
                                   : RunOnCpu(call.device(), problem);
}

lw_status Unary(const char* op, Function function, Types types, const lw_device* device,
                const lw_tensor* x, const lw_tensor* y, const lw_elementwise_options* given) {
  Call call(op);
  lw_elementwise_options options;
  LW_TRY(call.Begin(device, given, options));
  const lw_dtype dtype =
      types == Types::kAny && x != nullptr && x->dtype == LW_F64 ? LW_F64 : LW_F32;
  if (const int64_t count = call.DensePair(x, y, dtype); count != 0) {
    void* const data[kMaxOperands] = {x->data, y->data};
    return RunDenseOnCpu(call.device(), {function, 1, 2, dtype, dtype}, data, count);
  }
  return Apply(op, function, types, device, {{"x", x}, {"y", y}}, 1, given);
}

}  // namespace
}  // namespace lw_internal::elementwise

using namespace lw_internal::elementwise;

#define LW_DEFINE(name, function, types)                                               \
  lw_status lw_##name(const lw_device* device, const lw_tensor* x, const lw_tensor* y, \
                      const lw_elementwise_options* options) {                         \
    return Unary(#name, Function::k##function, Types::types, device, x, y, options);   \
  }
#define LW_DEFINE_UNARY(name, function) LW_DEFINE(name, function, kAny)
#define LW_DEFINE_ACTIVATION(name, function) LW_DEFINE(name, function, kNoF64)
#define LW_DEFINE_BINARY(name, function)                                               \
  lw_status lw_##name(const lw_device* device, const lw_tensor* a, const lw_tensor* b, \
                      const lw_tensor* y, const lw_elementwise_options* options) {     \
    return Apply(#name, Function::k##function, Types::kAny, device,                    \
                 {{"a", a}, {"b", b}, {"y", y}}, 2, options);                          \
  }

LW_UNARY_FUNCTIONS(LW_DEFINE_UNARY)
LW_ACTIVATIONS(LW_DEFINE_ACTIVATION)
LW_BINARY_FUNCTIONS(LW_DEFINE_BINARY)

lw_status lw_sincos(const lw_device* device, const lw_tensor* x, const lw_tensor* sine,
                    const lw_tensor* cosine, const lw_elementwise_options* options) {
  return Apply("sincos", Function::kSinCos, Types::kAny, device,
               {{"x", x}, {"sine", sine}, {"cosine", cosine}}, 1, options);
}

lw_status lw_convert(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                     const lw_elementwise_options* options) {
  return Apply("convert", Function::kConvert, Types::kAny, device, {{"x", x}, {"y", y}}, 1,
               options);
}
