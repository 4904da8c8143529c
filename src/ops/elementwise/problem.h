#pragma once

#include "core/device.h"
#include "core/nest.h"
#include "ops/elementwise/functions.h"

namespace lw_internal::elementwise {

#define LW_ENUMERATOR(name, function) k##function,
#define LW_QUICK_ENUMERATOR(name, function) kQuick##function,
// clang-format off
enum class Function {
  LW_UNARY_FUNCTIONS(LW_ENUMERATOR) LW_ACTIVATIONS(LW_ENUMERATOR) LW_GATES(LW_ENUMERATOR)
  LW_BINARY_FUNCTIONS(LW_ENUMERATOR) LW_WIDE_FUNCTIONS(LW_ENUMERATOR) kSinCos,
  LW_QUICK_FUNCTIONS(LW_QUICK_ENUMERATOR)
  kConvert,  // From here on they have no loop in `kLoops`, so this is the length of that table.
  LW_UNARY_ARITHMETIC(LW_ENUMERATOR) LW_BINARY_ARITHMETIC(LW_ENUMERATOR) kClip,
};
// clang-format on
#undef LW_ENUMERATOR
#undef LW_QUICK_ENUMERATOR

inline constexpr int kMaxOperands = 3;

/// What is done to each element. Its operands are the inputs, then the outputs.
struct Operation {
  Function function;
  int inputs;
  int operands;
  lw_dtype input_type;
  lw_dtype output_type;
  double min = 0, max = 0;  // For `kClip`.
};

[[gnu::always_inline]] constexpr bool IsArithmetic(Function function) {
  return function > Function::kConvert;
}

using Elements = Nest<kMaxOperands>;

struct Problem {
  Operation operation;
  void* data[kMaxOperands];
  Elements elements;
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

/// The short route for dense operands of one shape, which need no loop nest.
lw_status RunDenseOnCpu(const Device& device, const Operation& operation, void* const* data,
                        int64_t count);

}  // namespace lw_internal::elementwise
