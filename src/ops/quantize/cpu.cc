#include <algorithm>

#include "core/tensor.h"
#include "core/walk.h"
#include "ops/quantize/kernel.h"

namespace lw_internal::quantize {
namespace {

/// Tasks take elements in groups of this many, which fill whole cache lines.
constexpr int64_t kGroup = 64;

bool KeepsParameters(const Elements::Loop& loop) {
  return loop.strides[kScale] == 0 && loop.strides[kZeroPoint] == 0;
}

/// A group's work, as `SplitItems` counts it.
int64_t CostOf(const Problem& problem) {
  const lw_dtype from = problem.dtypes[kX], to = problem.dtypes[kY];
  const int64_t arithmetic = problem.codes.level_count > 0 ? 160 : ElementBytes(to) == 1 ? 48 : 28;
  const int64_t halves = from == LW_F32 || to == LW_F32 ? 0 : 16;
  return arithmetic + halves + (KeepsParameters(problem.elements.innermost()) ? 0 : 16);
}

/// Whether rows are better taken where they lie than copied together to fill their vectors.
bool AreRowsUsable(const Elements& elements) {
  const Elements::Loop& inner = elements.innermost();
  if (inner.strides[kX] != 1 || inner.strides[kY] != 1) return false;
  if (inner.extent >= 32 || elements.depth() == 1) return true;
  // These go to the kernel many at a time, so each costs little.
  const bool together = KeepsParameters(inner) || KeepsParameters(LoopOfRuns(elements));
  return together && (inner.extent >= 8 || elements.count() <= 64);
}

/// Takes the rows where they lie.
void RunRows(const Device& device, const Problem& problem, const Kernels& kernels,
             const Walked<kRoles>& tensors) {
  const Elements& elements = problem.elements;
  const Elements::Loop &inner = elements.innermost(), &outer = LoopOfRuns(elements);
  // Long rows that share their parameters are taken in pieces, and few enough at once for the
  // hardware to foresee them.
  const int64_t most_rows = KeepsParameters(inner)   ? outer.extent
                            : KeepsParameters(outer) ? std::max<int64_t>(4096 / inner.extent, 4)
                                                     : 1;
  const int64_t total = elements.count();
  ForEachRange(device, CeilDiv(total, kGroup), CostOf(problem), [&](int64_t begin, int64_t end) {
    ForEachPlane(elements, begin * kGroup, Min(total, end * kGroup), most_rows,
                 [&](const Elements::Steps& at, int64_t count, int64_t length) {
                   Rows rows = {
                       .data = {}, .pitches = {}, .steps = {}, .count = count, .length = length};
                   for (size_t t = 0; t < kRoles; ++t) {
                     rows.data[t] = Advance(tensors.data[t], at[t] * tensors.bytes[t]);
                     rows.pitches[t] = outer.strides[t];
                     rows.steps[t] = inner.strides[t];
                   }
                   kernels.run(problem, rows);
                 });
  });
}

/// Copies each tile into one dense row.
void RunTiles(const Device& device, const Problem& problem, const Kernels& kernels,
              const Walked<kRoles>& all) {
  Walked<kRoles> tensors = all;
  int64_t cost = CeilDiv(CostOf(problem), kGroup);
  Rows first = {.data = {}, .pitches = {}, .steps = {1, 1, 1, 1}, .count = 1, .length = 0};
  // A parameter with only one value needs no copies.
  for (const Role role : {kScale, kZeroPoint}) {
    bool varies = false;
    for (int i = 0; i < problem.elements.depth(); ++i)
      varies |= problem.elements.loop(i).strides[role] != 0;
    if (!varies) tensors.bytes[role] = first.steps[role] = 0;
    cost += varies ? 1 : 0;
  }
  Walk(problem.elements, tensors, kernels.transpose)
      .Run(device, cost, /*long_run=*/256, [&](void* const* data, int64_t count) {
        Rows row = first;
        std::copy_n(data, kRoles, row.data);
        row.length = count;
        kernels.run(problem, row);
      });
}

}  // namespace

void RunFewOnCpu(const Device& device, const Problem& problem, int64_t count) {
  const auto run = SelectKernels(device, kBuilds).run_piece;
  const DefaultFloatMode mode;
  const void* given = problem.data[kZeroPoint];
  const auto zero = static_cast<float>(given == nullptr ? 0
                                       : problem.dtypes[kZeroPoint] == LW_U8
                                           ? int{*static_cast<const uint8_t*>(given)}
                                           : int{*static_cast<const int8_t*>(given)});
  run(problem, {static_cast<const char*>(problem.data[kX]),
                static_cast<char*>(const_cast<void*>(problem.data[kY])), 1, count, 0, 0,
                static_cast<const float*>(problem.data[kScale]), &zero, true});
}

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  if (device.dry_run) return LW_OK;
  Walked<kRoles> tensors = {{}, {}, kY};
  for (size_t t = 0; t < kRoles; ++t) {
    tensors.data[t] = const_cast<void*>(problem.data[t]);
    tensors.bytes[t] = ElementBytes(problem.dtypes[t]);
  }
  const auto run = AreRowsUsable(problem.elements) ? RunRows : RunTiles;
  run(device, problem, kernels, tensors);
  return LW_OK;
}

}  // namespace lw_internal::quantize
