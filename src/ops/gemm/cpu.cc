#include <algorithm>

#include "core/integers.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "ops/gemm/block.h"
#include "ops/gemm/simplify.h"
#include "ops/gemm_dot/kernel.h"
#include "ops/gemm_quantized/cpu.h"

namespace lw_internal::gemm {
namespace {

const Method& ChooseMethod(const Device& device, const Kernels& kernels, lw_dtype b, bool fast) {
  if (ElementBytes(b) == 1) return SelectKernels(device, gemm_dot::kBuilds).bytes;
  if (fast && b == LW_BF16 &&
      gemm_dot::kBuilds[device.isa]->kernels.fast_bf16.multiply != nullptr) {
    return SelectKernels(device, gemm_dot::kBuilds).fast_bf16;
  }
  return b == LW_F32   ? kernels.f32
         : b == LW_F64 ? kernels.f64
         : b == LW_F16 ? kernels.f16
                       : kernels.bf16;
}

}  // namespace

lw_status RunOnCpu(const Device& device, Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  Simplify(problem);
  if (problem.is_quantized() && !problem.float_activations)
    return gemm_quantized::RunOnCpu(device, problem, kernels);
  Plan plan;
  MakePlan(device, problem, ChooseMethod(device, kernels, problem.of[kB].dtype, problem.fast),
           plan);
  Scratch scratch("gemm", device);
  LW_TRY(scratch.Reserve(static_cast<size_t>(plan.tasks * plan.task_bytes)));
  if (device.dry_run) return LW_OK;

  const int64_t units = problem.batches.count() * plan.row_blocks * plan.col_blocks;
  ForEachUnit(device, plan.tasks, units, [&](int64_t task, int64_t unit) {
    RunBlock(kernels, problem, plan, unit,
             static_cast<char*>(scratch.data()) + task * plan.task_bytes);
  });
  return LW_OK;
}

int64_t PackedWidthOnCpu(const Device& device, lw_dtype dtype) {
  return ChooseMethod(device, SelectKernels(device, kBuilds), dtype, false).tile_shape().cols;
}

void PackOnCpu(const Device& device, const Matrix& b, int64_t k, int64_t n, int64_t width,
               char* panels) {
  const Kernels& kernels = kBuilds[device.isa]->kernels;
  const int64_t interleave = MatrixLayout::InterleaveOf(b.dtype);
  ForEachRange(device, CeilDiv(n, width), k * width, [&](int64_t begin, int64_t end) {
    const int64_t col = begin * width;
    kernels.pack(b.From(0, col), k, std::min(n, end * width) - col, width, interleave, true,
                 panels + col * RoundUp(k, interleave) * b.element());
  });
}

}  // namespace lw_internal::gemm
