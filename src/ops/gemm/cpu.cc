#include "ops/gemm/block.h"
#include "ops/gemm/quantized.h"
#include "ops/gemm/reduced.h"
#include "ops/gemm/simplify.h"
#include "ops/gemm/small.h"
#include "ops/gemm/split.h"

namespace lw_internal::gemm {

[[gnu::weak]] const QuantizedRoute* LinkedQuantizedRoute() { return nullptr; }

namespace {

/// Not inlined, or its scratch would stay on the stack beneath the other routes' own.
[[gnu::noinline]] lw_status RunWhole(const Device& device, const Helpers& helpers,
                                     const Problem& problem) {
  const Plan plan(device, problem);
  Scratch scratch("gemm", device);
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(plan.ScratchBytes())));
  if (!device.dry_run)
    RunBlocks(device, helpers, problem, plan, static_cast<char*>(scratch.data()));
  return LW_OK;
}

}  // namespace

lw_status RunOnCpu(const Device& device, Problem& problem) {
  Simplify(problem);
  Helpers helpers = {epilogue::kBuilds[device.isa]->kernels, nullptr};
  if (problem.is_quantized()) {
    const QuantizedRoute* route = LinkedQuantizedRoute();
    if (route == nullptr) {
      return LW_FAIL(LW_UNSUPPORTED, "gemm",
                     "b was quantised by another copy of lanewise; open its bytes with this one's "
                     "lw_open_packed");
    }
    helpers.quantized = &SelectKernels(device, route->builds(problem.quantized.bits));
    // Float activations use no dot instruction, so the report names the floats' level.
    if (problem.float_activations) SelectKernels(device, floats::kBuilds);
    if (!problem.float_activations || MultipliesCodesInPlace(problem, *helpers.quantized))
      return route->run(device, helpers, problem);
  }
  if (ShouldSplitK(device, problem)) return RunSplitAlongK(device, helpers, problem);
  RestateAsDots(device, problem);
  if (TrySmallOnCpu(device, problem)) return LW_OK;
  if (MayBeReduced(device, problem)) return RunIfReduced(device, helpers, problem);
  return RunWhole(device, helpers, problem);
}

int64_t PackedWidthOnCpu(const Device& device, lw_dtype dtype) {
  return ChooseMicroKernel(device, dtype).shape().nr;
}

void PackOnCpu(const Device& device, const Matrix& b, int64_t k, int64_t n, int64_t width,
               char* panels) {
  const floats::Kernels& kernels = floats::kBuilds[device.isa]->kernels;
  const int64_t interleave = MatrixLayout::InterleaveOf(b.dtype);
  const auto pack = [&](int64_t row, int64_t rows, int64_t col, int64_t cols) {
    kernels.pack(b.From(row, col), rows, Min(cols, n - col), width, interleave, true,
                 panels + (col * RoundUp(k, interleave) + row * width) * b.element());
  };
  const int64_t count = CeilDiv(n, width), pieces = CeilDiv(k, kChainLength);
  if (count >= MostTasks(device, k * n)) {
    return ForEachRange(device, count, k * width, [&](int64_t begin, int64_t end) {
      pack(0, k, begin * width, (end - begin) * width);
    });
  }
  // The panels are too few for the threads, so each is cut along k.
  ForEachRange(device, count * pieces, kChainLength * width, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i / count * kChainLength;
      pack(row, Min(kChainLength, k - row), i % count * width, width);
    }
  });
}

}  // namespace lw_internal::gemm
