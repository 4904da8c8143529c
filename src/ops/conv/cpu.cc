#include <atomic>
#include <cstring>
#include <functional>

#include "core/coding.h"
#include "ops/conv/element.h"
#include "ops/conv/plan.h"

namespace lw_internal::conv {
namespace {

/// Whether patches take in every input, and so check every code.
bool ReadsAll(const Axis& axis) {
  return axis.dilation == 1 && axis.stride <= axis.taps &&
         axis.Input(axis.outputs - 1, axis.taps) >= axis.inputs;
}

/// The index of the first byte with any of the `forbidden` bits, or else `count`.
int64_t FindBits(const uint8_t* bytes, int64_t stride, int64_t count, uint8_t forbidden) {
  const uint64_t mask = forbidden * uint64_t{0x0101010101010101};
  int64_t i = 0;
  for (uint64_t words[4]; stride == 1 && i + 32 <= count; i += 32) {
    std::memcpy(words, bytes + i, sizeof words);
    if (((words[0] | words[1] | words[2] | words[3]) & mask) != 0) break;
  }
  while (i < count && (bytes[i * stride] & forbidden) == 0) ++i;
  return i;
}

/// Reports the first element of x that has more than `bits`.
void FindWideCode(const Device& device, const lw_tensor& tensor, int bits, FirstFault& fault) {
  const Nest<2> elements = DistinctElementsOf(tensor);
  const auto* x = static_cast<const uint8_t*>(tensor.data);
  const Split split = {elements.count(), MostTasks(device, elements.count() / 32), 1 << 18};
  ForEachRange(device, split, [&](int64_t, int64_t begin, int64_t end) {
    const Nest<2>::Steps& steps = elements.innermost().strides;
    elements.ForEachRun(begin, end, [&](const Nest<2>::Steps& at, int64_t count) {
      const int64_t found =
          FindBits(x + at[0], steps[0], count, static_cast<uint8_t>(0xFF << bits));
      if (found < count) fault.Report(at[1] + found * steps[1]);
    });
  });
}

lw_status CheckCodes(const Device& device, const Problem& p) {
  const int bits = p.filter.activation_bits;
  if (p.x_tensor == nullptr || bits == 8) return LW_OK;
  FirstFault fault;
  FindWideCode(device, *p.x_tensor, bits, fault);
  if (!fault) return LW_OK;
  const auto* x = reinterpret_cast<const uint8_t*>(p.x.data);
  const Element bad(*p.x_tensor, fault.index());
  return LW_FAIL(LW_INVALID_DATA, "conv2d", "x%s is %d, but codes for %s are 0 to %d", bad.text,
                 x[bad.offset], BitsText(bits), (1 << bits) - 1);
}

/// Quantisers' `reduce_range` leaves activations seven bits, and x86 without a dot instruction
/// multiplies those a third faster. Whether it pays to look.
bool MayBeReduced(const Device& device, const Problem& p) {
  return SelectKernels(device, kBuilds).micro_kernels[kPairs].multiply != nullptr &&
         p.filter.activation_bits == 8 && p.x_tensor != nullptr && !p.is_signed &&
         p.zero_point <= INT8_MAX && p.x.strides[3] == 1 &&
         p.filter.taps() * p.filter.outputs / p.groups >=
             32 * p.rows.stride * Min(p.cols.stride, 1 << 20) &&
         SaturatingProduct(p.pixels() * p.filter.outputs, p.window()) >= device.tuning->task_work;
}

lw_status Run(const Device& device, const Plan& plan) {
  std::atomic<bool> valid = true;
  LW_TRY(plan.scratch.Run("conv2d", device, plan.partition, [&](int64_t unit, char* scratch) {
    if (valid.load(std::memory_order_relaxed) && !RunUnit(plan, unit, scratch))
      valid.store(false, std::memory_order_relaxed);
  }));
  if (valid) return LW_OK;
  LW_TRY(CheckCodes(device, plan.problem));
  return LW_FAIL(LW_INVALID_DATA, "conv2d", "x changed during the call");
}

}  // namespace

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  // Zero points are often given and all zero. A dry run cannot tell, so it plans for both.
  if (HasZeroPoints(problem.filter)) {
    const int32_t* zeros = device.dry_run ? nullptr : problem.Column(FilterLayout::kZeroPoint);
    Problem plain = problem;
    plain.filter.flags ^= FilterLayout::kZeroPoints;
    if (device.dry_run) {
      LW_TRY(RunOnCpu(device, plain));
    } else if (std::all_of(zeros, zeros + problem.filter.outputs, std::logical_not())) {
      return RunOnCpu(device, plain);
    }
  }
  if (!device.dry_run && (!ReadsAll(problem.rows) || !ReadsAll(problem.cols)))
    LW_TRY(CheckCodes(device, problem));
  if (MayBeReduced(device, problem)) {
    Problem reduced = problem;
    reduced.is_reduced = true;
    if (const Plan plan(device, reduced); plan.scheme.method == kPairs) {
      FirstFault wide;
      if (!device.dry_run) FindWideCode(device, *problem.x_tensor, 7, wide);
      if (!wide) LW_TRY(Run(device, plan));
      if (!wide && !device.dry_run) return LW_OK;
    }
  }
  return Run(device, Plan(device, problem));
}

}  // namespace lw_internal::conv
