#include "ops/rans/cuda/runs.h"

#include "core/scratch.h"
#include "core/strided.h"
#include "cuda/entries.h"
#include "math/log.h"
#include "ops/rans/cuda/mixture.h"
#include "ops/rans/tables.h"

namespace lw_internal::rans {
namespace {

struct Finding {
  Model model;
  RunTable table;  // Its count is where the model's symbols start.
  const bool* sound_tables;
  Fault bad, too_large;
};

/// Returns the fault in the symbol's model, or null.
LW_INLINE const Fault* FindRunsOf(const Finding& f, int64_t i, int32_t symbol) {
  const Model& model = f.model;
  const int64_t at = f.table.count() + i;
  Run run = {};
  if (model.family == LW_TABLES) {
    const int32_t row = model.indexes.Integer(i);
    if (row < 0 || row >= model.tables.count || !f.sound_tables[row]) return &f.bad;
    Table<>(model.tables, row).FindRun(symbol, run.end, run.shift);
  } else {
    Mixture<LW_RANS_MAX_COMPONENTS> mixture;
    if (!mixture.Read(model, i, kVersion)) return &f.bad;
    if (mixture.IsTooLarge(model, i)) return &f.too_large;
    int32_t base = 0;
    mixture.ForEach([&](int k) {
      const int32_t low = mixture.Below(k, static_cast<float>(symbol) - 0.5f),
                    high = mixture.Below(k, static_cast<float>(symbol) + 0.5f);
      f.table.At(k, at) = run = {run.end + high - low, base + low - run.end};
      base += mixture.width(k);
    });
    if (run.end == 0) {
      const Escape escape = mixture.escape().Of(symbol);
      run = {escape.end(), escape.shift()};
    }
  }
  // Further components repeat the last, and so are empty.
  for (auto k = run.end < 0 ? 0 : static_cast<int>(model.components) - 1; k < f.table.components();
       ++k)
    f.table.At(k, at) = run;
  return nullptr;
}

__global__ void FindRuns(LW_PARAMETER Finding f) {
  uint32_t checksum = 0;
  for (int64_t i = GridThread(); i < f.model.count; i += GridThreads()) {
    const int32_t symbol = f.model.symbols.Integer(i);
    checksum += ChecksumTerm(symbol, f.table.count() + i);
    const Fault* fault = FindRunsOf(f, i, symbol);
    if (fault == nullptr) continue;
    fault->Report(i);
    atomicOr(&f.table.tally().spoiled, 1U);
  }
  checksum = WarpSum(checksum);
  if (LaneIndex() == 0) atomicAdd(&f.table.tally().checksum, checksum);
}

struct Costing {
  RunTable table;
  int64_t stride;
};

/// A warp for each block, in the units of the CPU's `Cost`.
__global__ void AddCosts(LW_PARAMETER Costing c) {
  Tally& tally = c.table.tally();
  if (tally.spoiled != 0) return;
  for (int64_t first = (c.stride / 2 + blockIdx.x * c.stride) * kBlock; first < c.table.count();
       first += gridDim.x * c.stride * kBlock) {
    unsigned long long cost = 0;
    for (int64_t i = first + LaneIndex(); i < Min(first + kBlock, c.table.count()); i += kWarp) {
      const int32_t end = c.table.frequency(i),
                    frequency = end < 0 ? Escape(end, 0).frequency() : end;
      const float scaled =
                      math::Log2(F32{static_cast<float>(frequency) * 0x1p-20f}).value * -0x1p4f,
                  whole = rintf(scaled);
      int64_t units = (static_cast<int64_t>(whole) << 20) +
                      static_cast<int64_t>(rintf((scaled - whole) * 0x1p20f));
      if (end < 0) units += int64_t{kClassBits + Escape(end, 0).value_bits()} << 24;
      cost += static_cast<unsigned long long>(units);
    }
    cost = WarpSum(cost);
    if (LaneIndex() != 0) continue;
    atomicAdd(&tally.sample, cost >> 20);
    atomicAdd(&tally.whole, cost >> 24);
    atomicAdd(&tally.fractions, cost & 0xFFFFFF);
  }
}

/// Moves the runs to larger memory.
lw_status Grow(const Call& call, int64_t count, int64_t components, StoredRuns& stored) {
  StoredRuns grown = {nullptr, stored.count,
                      count > stored.capacity ? Max(count, 2 * stored.capacity) : stored.capacity,
                      Max(components, stored.components)};
  LW_TRY(Allocate(call.op(), call.device(), RunTable::Bytes(grown.capacity, grown.components),
                  grown.memory));
  const RunTable from(stored), to(grown);
  const lw_status status = ForEachOnGpu(call, stored.count, [=] __device__(int64_t i) {
    if (i == 0) to.tally() = from.tally();
    for (int k = 0; k < to.components(); ++k)
      to.At(k, i) = from.At(static_cast<int>(Min(k, from.components() - 1)), i);
  });
  if (status == LW_OK) std::swap(stored, grown);
  Release(call.device(), grown.memory);
  return status;
}

}  // namespace

lw_status AppendRuns(const Call& call, const Model& model, void* scratch, StoredRuns& stored) {
  constexpr int kThreads = 128;
  if (stored.count == 0) LW_TRY(ClearOnGpu(call.op(), call.device(), stored.memory, sizeof(Tally)));
  auto* sound = static_cast<bool*>(scratch);
  const Tables tables = model.tables;
  LW_TRY(ForEachOnGpu(call, tables.count,
                      [=] __device__(int64_t row) { sound[row] = IsSound(tables, row); }));
  const Fault bad(call, model.family == LW_TABLES ? kBadTable : kBadMixture);
  LW_TRY(Launch(call, FindRuns, CeilDiv(model.count, kThreads), kThreads,
                Finding{model, RunTable(stored), sound, bad, {call, kLargeMixture}}));
  stored.count += model.count;
  return LW_OK;
}

lw_status SumCosts(const Call& call, const RunTable& table, int64_t stride) {
  return Launch(call, AddCosts, CeilDiv(table.count(), kBlock * stride), kWarp,
                Costing{table, stride});
}

lw_status AddOnCuda(const Call& call, const Model& model, StoredRuns& stored) {
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(VerdictBytes(model)));
  if (call.device().dry_run) return LW_OK;
  if (const int64_t count = stored.count + model.count;
      count > stored.capacity || model.components > stored.components)
    LW_TRY(Grow(call, count, model.components, stored));
  return AppendRuns(call, model, scratch.data(), stored);
}

lw_status CostOnCuda(const Call& call, const Model& model, double* bits) {
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(VerdictBytes(model) + RunTable::Bytes(model.count, model.components)));
  if (call.device().dry_run) return LW_OK;
  StoredRuns stored = {Advance(scratch.data(), static_cast<int64_t>(VerdictBytes(model))), 0,
                       model.count, model.components};
  LW_TRY(AppendRuns(call, model, scratch.data(), stored));
  const RunTable table(stored);
  LW_TRY(SumCosts(call, table, 1));
  return ForEachOnGpu(call, 1, [=] __device__(int64_t) {
    *bits = static_cast<double>(table.tally().whole) +
            static_cast<double>(table.tally().fractions) * kCostUnit;
  });
}

}  // namespace lw_internal::rans
