// Brings operands of any strides and type to the kernels, which take dense f32 or f64.
#include <algorithm>

#include "core/parallel.h"
#include "core/strided.h"
#include "core/tensor.h"
#include "core/walk.h"
#include "ops/elementwise/kernel.h"

namespace lw_internal::elementwise {
namespace {

/// 16-bit operands pass through f32 buffers of this many elements.
constexpr int64_t kBatch = 256;
/// Even the slowest function of this many elements is not worth a second thread.
constexpr int64_t kFewElements = 1024;

/// An element's time, roughly, as a multiple of that for an f32 `exp`. It sizes the tasks.
int64_t CostOf(const Operation& operation) {
  const int64_t in_f32 = [&] {
    using enum Function;
    if (IsArithmetic(operation.function)) return 1;
    // clang-format off
    switch (operation.function) {
      case kConvert: case kExp: case kExp2: case kSquareRoot:
        return 1;
      case kExp10: case kLog: case kLog2: case kLog10: case kSin: case kCos: case kAsin: case kAcos:
      case kHypot: case kFmod: case kRemainder:
        return 2;
      case kAsinh: case kAcosh: case kAtanh: case kErfc: case kSoftplus: case kGeluTanh:
        return 6;
      case kPow: case kQuickPow:
        return 8;
      case kGamma: case kLgamma: case kLogBesselI: case kLogBesselK:
        return 16;
      default:
        return operation.function > kSinCos ? 2 : 4;
    }
    // clang-format on
  }();
  if (operation.input_type == LW_F32) return in_f32;
  return operation.input_type == LW_F64 ? 3 * in_f32 : in_f32 + 1;
}

int64_t BytesOf(const Operation& operation, int operand) {
  return ElementBytes(operand < operation.inputs ? operation.input_type : operation.output_type);
}

/// Out of line, so that other types do not pay for its frame.
[[gnu::noinline]] void RunHalves(const Kernels& kernels, const Operation& operation,
                                 void* const* data, int64_t count) {
  const lw_dtype type = operation.input_type;
  alignas(kAlignment) float buffers[kMaxOperands][kBatch];
  void* const wide[kMaxOperands] = {buffers[0], buffers[1], buffers[2]};
  for (int64_t first = 0; first < count; first += kBatch) {
    const int64_t batch = std::min(kBatch, count - first);
    const auto narrow = [&](int t) { return Advance(data[t], first * int64_t{sizeof(uint16_t)}); };
    for (int t = 0; t < operation.inputs; ++t)
      kernels.convert(narrow(t), type, wide[t], LW_F32, batch);
    kernels.run(operation, wide, batch, false);
    for (int t = operation.inputs; t < operation.operands; ++t) {
      kernels.convert(wide[t], LW_F32, narrow(t), type, batch);
    }
  }
}

[[gnu::always_inline]] inline void RunDense(const Kernels& kernels, const Operation& operation,
                                            void* const* data, int64_t count, bool stream) {
  const lw_dtype type = operation.input_type;
  if (operation.function == Function::kConvert)
    return kernels.convert(data[0], type, data[1], operation.output_type, count);
  if (type == LW_F32 || type == LW_F64) return kernels.run(operation, data, count, stream);
  RunHalves(kernels, operation, data, count);
}

/// Whether the arithmetic's loop can read the operands where they are, broadcast ones too.
bool TakesRows(const Operation& operation, const Elements& elements) {
  constexpr int64_t kShortestRow = 16;
  const auto& [extent, steps] = elements.innermost();
  return IsArithmetic(operation.function) && ElementBytes(operation.input_type) >= 4 &&
         extent >= kShortestRow && steps[static_cast<size_t>(operation.inputs)] == 1 &&
         std::ranges::all_of(steps, [](int64_t step) { return step == 0 || step == 1; });
}

void RunRows(const Device& device, const Kernels& kernels, const Operation& operation,
             void* const* data, const Elements& elements) {
  const auto run = [&](const Elements::Steps& at, int64_t runs, int64_t count) {
    Rows rows = {{}, {}, {}, runs, count};
    for (size_t t = 0; t < static_cast<size_t>(operation.operands); ++t) {
      rows.data[t] = Advance(data[t], at[t] * ElementBytes(operation.input_type));
      rows.pitches[t] = LoopOfRuns(elements).strides[t];
      rows.steps[t] = elements.innermost().strides[t];
    }
    kernels.arithmetic(operation, rows);
  };
  ForEachRange(device, elements.count(), 1, [&](int64_t begin, int64_t end) {
    ForEachPlane(elements, begin, end, INT64_MAX, run);
  });
}

void RunNest(const Device& device, const Kernels& kernels, const Operation& operation,
             void* const* data, const Elements& elements) {
  if (TakesRows(operation, elements)) return RunRows(device, kernels, operation, data, elements);
  Walked<kMaxOperands> operands = {{}, {}, static_cast<size_t>(operation.inputs)};
  for (int t = 0; t < operation.operands; ++t) {
    operands.data[static_cast<size_t>(t)] = data[t];
    operands.bytes[static_cast<size_t>(t)] = BytesOf(operation, t);
  }
  // The output of one function of a dense array may bypass the caches, unless it is the input.
  const Elements::Steps& strides = elements.innermost().strides;
  const bool stream = operation.operands == 2 && elements.depth() == 1 && strides[0] == 1 &&
                      strides[1] == 1 && data[0] != data[1] &&
                      IsBeyondCache(device, elements.count() * operands.bytes[1]);
  // A function's loop pads the ends of each run, which takes as long as hundreds of elements do.
  const int64_t long_run = operation.function == Function::kConvert ? 64
                           : operation.input_type == LW_F64         ? 256
                                                                    : 512;
  Walk(elements, operands, kernels.transpose)
      .Run(device, CostOf(operation), long_run, [&](void* const* arrays, int64_t count) {
        RunDense(kernels, operation, arrays, count, stream);
      });
}

/// Out of line, so that short arrays do not pay for its registers.
[[gnu::noinline]] void RunLongArrays(const Device& device, const Kernels& kernels,
                                     const Operation& operation, void* const* data, int64_t count) {
  Elements elements;
  elements.Push(count, {1, 1, 1});
  RunNest(device, kernels, operation, data, elements);
}

}  // namespace

lw_status RunDenseOnCpu(const Device& device, const Operation& operation, void* const* data,
                        int64_t count) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  // A short array that one task would take whole needs no walk.
  if (count > kFewElements &&
      (count > 32 * kFewElements || MostTasks(device, count * CostOf(operation)) > 1)) {
    RunLongArrays(device, kernels, operation, data, count);
  } else {
    const DefaultFloatMode mode;
    RunDense(kernels, operation, data, count, false);
  }
  return LW_OK;
}

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  if (!device.dry_run) RunNest(device, kernels, problem.operation, problem.data, problem.elements);
  return LW_OK;
}

}  // namespace lw_internal::elementwise
