#include "ops/attention/shared_keys.h"

#include <algorithm>
#include <cfloat>
#include <new>

#include "ops/attention/unit.h"

namespace lw_internal::attention {
namespace {

/// A unit that packs its keys needs this many rows to repay that.
constexpr int64_t kFewestRows = 24;
/// Sharing reads the keys again for each tile. So beyond one, it stops at this many tasks.
constexpr int64_t kOneTile = 8, kEnoughTasks = 16;
/// Within the documented 2 MiB.
constexpr int64_t kMostTaskBytes = 2000 << 10;

/// What a tile keeps of one block between passes. Its scores and chains follow it.
struct alignas(kAlignment) Kept {
  Scores scores;
  float max[kPadding];
  bool overflowed[kPadding];
  bool is_seen, weighs;
};

int64_t KeptBytes(int64_t rows, int64_t value_width) {
  return int64_t{sizeof(Kept)} + 4 * rows * (kScorePitch + RoundUp(value_width, kPadding));
}

int64_t Pieces(const Problem& p, const Plan& plan) {
  return SaturatingProduct(plan.partition.units(), CeilDiv(p.keys, kKeyBlock));
}
int64_t TasksOf(const Problem& p, const Plan& plan) {
  return Min(plan.partition.tasks, Pieces(p, plan));
}

class SharedKeys {
 public:
  SharedKeys(const Device& device, const Problem& p, const Plan& plan)
      : device_(device),
        p_(p),
        plan_(plan),
        blocks_(CeilDiv(p.keys, kKeyBlock)),
        kept_bytes_(KeptBytes(plan_.partition.mc, p.value_width)) {}

  lw_status Run() {
    const int64_t units = plan_.partition.units(), tasks = TasksOf(p_, plan_);
    Scratch scratch("attention", device_);
    LW_TRY(scratch.Reserve(
        static_cast<uint64_t>(tasks * plan_.scratch.bytes() + Pieces(p_, plan_) * kept_bytes_)));
    if (device_.dry_run) return LW_OK;
    char* const own = static_cast<char*>(scratch.data());
    kept_ = own + tasks * plan_.scratch.bytes();
    for (int64_t task = 0; task < tasks; ++task)
      new (own + task * plan_.scratch.bytes()) Surveyed();

    // Each unit's blocks come in a few runs for each task.
    const int64_t run = CeilDiv(blocks_, CeilDiv(4 * tasks, units)), runs = CeilDiv(blocks_, run);
    for (const auto pass : {&SharedKeys::Score, &SharedKeys::Weigh}) {
      ForEachUnit(device_, Min(tasks, units * runs), units * runs,
                  [&](int64_t task, int64_t piece) {
                    Unit unit(p_, plan_, piece / runs, own + task * plan_.scratch.bytes());
                    const int64_t first = piece % runs * run;
                    (this->*pass)(unit, piece / runs, {first, Min(first + run, blocks_)});
                  });
    }
    const int64_t merging =
        MostTasks(device_, units * blocks_ * plan_.partition.mc * (p_.value_width + 64));
    ForEachUnit(device_, std::min({tasks, units, merging}), units,
                [&](int64_t task, int64_t index) {
                  Merge(Unit(p_, plan_, index, own + task * plan_.scratch.bytes()), index);
                });
    return LW_OK;
  }

 private:
  Kept* At(int64_t index, int64_t block) const {
    return reinterpret_cast<Kept*>(kept_ + (index * blocks_ + block) * kept_bytes_);
  }
  static float* ChainsOf(const Kept& kept) {
    return kept.scores.scores + kept.scores.rows * kScorePitch;
  }

  void Score(Unit& unit, int64_t index, Range blocks) const {
    unit.Survey(blocks);
    unit.ReadQueries();
    for (int64_t block = blocks.first; block < blocks.end; ++block) {
      Kept& kept = *new (At(index, block)) Kept;
      kept.is_seen = kept.weighs = unit.TurnTo(block);
      if (!kept.is_seen) continue;
      std::fill_n(kept.max, kPadding, -FLT_MAX);
      std::fill_n(kept.overflowed, kPadding, false);
      kept.scores.scores = reinterpret_cast<float*>(&kept + 1);
      kept.scores.max = kept.max;
      kept.scores.overflowed = kept.overflowed;
      unit.PrepareKeys();
      kept.is_seen = kept.weighs = unit.Score(0, unit.rows(), kept.scores);
      if (kept.is_seen) std::copy_n(kept.scores.new_max, unit.rows(), kept.max);
    }
  }

  /// `Kept::max` is each block's own by now, which other tasks read.
  void Weigh(Unit& unit, int64_t index, Range blocks) const {
    unit.Survey(blocks);
    float max[kPadding];
    for (int64_t row = 0; row < unit.rows(); ++row) max[row] = unit.StartOf(row).max;
    for (int64_t block = 0; block < blocks.end; ++block) {
      Kept& kept = *At(index, block);
      if (!kept.is_seen) continue;
      float* to = block < blocks.first ? max : kept.scores.new_max;
      for (int64_t row = 0; row < unit.rows(); ++row) to[row] = std::max(max[row], kept.max[row]);
      if (block < blocks.first) continue;
      kept.scores.max = max;
      kept.weighs = plan_.kernels.weigh(kept.scores);
      if (!kept.weighs) continue;
      unit.TurnTo(block);
      unit.PrepareValues();
      unit.MultiplyValues(kept.scores, ChainsOf(kept));
    }
  }

  void Merge(const Unit& unit, int64_t index) const {
    unit.Begin();
    for (int64_t block = 0; block < blocks_; ++block) {
      const Kept& kept = *At(index, block);
      for (int64_t row = 0; kept.is_seen && row < unit.rows(); ++row)
        unit.Overflows()[row] |= kept.overflowed[row];
      if (kept.weighs) unit.Accumulate(0, kept.scores, ChainsOf(kept));
    }
    unit.End();
  }

  const Device& device_;
  const Problem& p_;
  const Plan& plan_;
  int64_t blocks_, kept_bytes_;
  char* kept_ = nullptr;
};

}  // namespace

bool HasTooFewRows(const Problem& p, int64_t tasks) {
  const int64_t blocks = p.batch * p.key_heads * CeilDiv(p.rows(), kFewestRows);
  return p.keys >= 2 * kKeyBlock &&
         blocks < Min(tasks, p.rows() <= kOneTile ? tasks : kEnoughTasks);
}

bool CanShareKeys(const Problem& p, const Plan& plan) {
  const int64_t kept =
      SaturatingProduct(Pieces(p, plan), KeptBytes(plan.partition.mc, p.value_width));
  return kept / TasksOf(p, plan) + plan.scratch.bytes() < kMostTaskBytes;
}

lw_status RunWithSharedKeys(const Device& device, const Problem& problem, const Plan& plan) {
  return SharedKeys(device, problem, plan).Run();
}

}  // namespace lw_internal::attention
