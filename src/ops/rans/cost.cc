#include <atomic>

#include "core/parallel.h"
#include "core/scratch.h"
#include "ops/rans/message.h"
#include "ops/rans/tables.h"

using namespace lw_internal;
using namespace lw_internal::rans;

lw_status lw_rans_cost(const lw_device* device, const lw_tensor* symbols,
                       const lw_rans_model* given, double* bits) {
  Call call("rans_cost");
  LW_TRY(call.Begin(device));
  LW_TRY(CheckResult(call, "bits", bits));
  Model model;
  LW_TRY(ReadModel(call, symbols, false, given, {}, model));
  if (const Backend* backend = call.backend()) return backend->rans_cost(call, model, bits);
  const Kernels& kernels = SelectKernels(call.device(), kBuilds);
  const Split split = SplitItems(call.device(), model.count, SymbolWork(model.components), kBlock);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(split.tasks * model.components) * sizeof(Runs)));
  if (call.device().dry_run) return LW_OK;
  if (model.family == LW_TABLES) LW_TRY(CheckTables(call, model));

  // Whole bits and fractions apart, so that neither sum overflows.
  std::atomic<int64_t> whole = 0, fractions = 0;
  std::atomic<bool> valid = true;
  ForEachRange(call.device(), split, [&](int64_t task, int64_t begin, int64_t end) {
    Runs* runs = static_cast<Runs*>(scratch.data()) + task * model.components;
    int64_t sums[2] = {};
    for (int64_t first = begin; first < end; first += kBlock) {
      const int64_t count = Min(kBlock, end - first);
      if (!FindRuns(kernels, model, first, count, kBlock, runs, 0)) return valid.store(false);
      const int64_t cost = kernels.cost(runs, model.components, count);
      sums[0] += cost >> 24;
      sums[1] += cost & 0xFFFFFF;
    }
    whole += sums[0];
    fractions += sums[1];
  });
  if (!valid) return RefuseModel(call, model);
  const DefaultFloatMode mode;
  *bits = static_cast<double>(whole) + static_cast<double>(fractions) * kCostUnit;
  return LW_OK;
}
