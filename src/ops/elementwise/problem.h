#pragma once

#include "core/device.h"
#include "core/nest.h"
#include "ops/elementwise/functions.h"

namespace lw_internal::elementwise {

#define LW_ENUMERATOR(name, function) k##function,
// clang-format off
enum class Function {
  LW_UNARY_FUNCTIONS(LW_ENUMERATOR) LW_ACTIVATIONS(LW_ENUMERATOR)
  LW_BINARY_FUNCTIONS(LW_ENUMERATOR) kSinCos,
  kConvert,  // It has no loop of its own, so it also counts those that do.
};
// clang-format on
#undef LW_ENUMERATOR

inline constexpr int kMaxOperands = 3;

/// What is done to each element. Its operands are the inputs, then the outputs.
struct Operation {
  Function function;
  int inputs;
  int operands;
  lw_dtype input_type;
  lw_dtype output_type;
};

struct Problem {
  Operation operation;
  void* data[kMaxOperands];
  Nest<kMaxOperands> elements;
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

/// For one dense f32 or f64 input and output, without the cost of describing their loops.
lw_status RunDenseOnCpu(const Device& device, const Operation& operation, void* const* data,
                        int64_t count);

}  // namespace lw_internal::elementwise
