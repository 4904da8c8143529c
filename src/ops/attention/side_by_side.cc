#include "ops/attention/side_by_side.h"

#include <algorithm>
#include <new>
#include <span>

#include "ops/attention/unit.h"

namespace lw_internal::attention {
namespace {

/// These bound the scratch. A wider head fills pages by itself.
constexpr int64_t kMostHeads = 16, kWidest = 1024;
/// The keys that each head takes in its turn. A multiple of every kernel's tile.
constexpr int64_t kTurnKeys = 32;

struct Head {
  Unit unit;
  Scores scores;
  bool is_busy;  // With the current block.
};

class HeadsOfSequence {
 public:
  HeadsOfSequence(const Problem& p, const Plan& plan, std::span<Head> heads)
      : p_(p), plan_(plan), heads_(heads) {}

  void Run() {
    Range blocks = {};
    for (auto& [unit, scores, is_busy] : heads_) {
      blocks = Union(blocks, unit.Survey({0, CeilDiv(p_.keys, kKeyBlock)}));
      unit.ReadQueries();
      unit.Begin();
      scores.scores = unit.Floats(plan_.scores);
      scores.max = unit.Floats(plan_.maxima);
      scores.overflowed = unit.Overflows();
    }
    for (int64_t block = blocks.first; block < blocks.end; ++block) RunBlock(block);
    for (const Head& head : heads_) head.unit.End();
  }

 private:
  void RunBlock(int64_t block) {
    Range keys = {};
    for (auto& [unit, scores, is_busy] : heads_) {
      is_busy = unit.TurnTo(block) && unit.Frame(0, unit.rows(), scores);
      if (!is_busy) continue;
      unit.PrepareKeys();
      unit.PrepareValues();
      keys = Union(keys, unit.block());
    }
    if (keys.first >= keys.end) return;
    TakeTurns(p_.k, keys, p_.v, keys.first,
              [](const Head& head, Range own, tile::Prefetcher& next) {
                head.unit.MultiplyKeys(0, head.scores, own, next);
              });
    for (auto& [unit, scores, is_busy] : heads_) {
      if (is_busy) plan_.kernels.find_maxima(scores);
      is_busy = is_busy && plan_.kernels.weigh(scores);
    }
    TakeTurns(p_.v, keys, p_.k, keys.end, [&](const Head& head, Range own, tile::Prefetcher& next) {
      head.unit.MultiplyValues(head.scores, own, head.unit.Floats(plan_.chains), next);
    });
    for (const auto& [unit, scores, is_busy] : heads_) {
      if (is_busy) unit.Accumulate(0, scores, unit.Floats(plan_.chains));
    }
  }

  /// Goes through `keys` of one tensor, with the next turn's prefetched in the order of memory.
  /// After the last come those of `then`, from `first_then` on.
  void TakeTurns(const Heads& now, Range keys, const Heads& then, int64_t first_then,
                 const auto& multiply) const {
    for (int64_t done = 0; done < keys.end - keys.first; done += kTurnKeys) {
      const bool is_last = keys.first + done + kTurnKeys >= keys.end;
      const int64_t first = is_last ? first_then : keys.first + done + kTurnKeys;
      tile::Prefetcher next =
          heads_[0].unit.Ahead(is_last ? then : now, {first, Min(first + kTurnKeys, p_.keys)},
                               std::ssize(heads_), &now == &p_.k);
      for (const Head& head : heads_) {
        if (head.is_busy && done < head.scores.keys)
          multiply(head, Range{done, Min(done + kTurnKeys, head.scores.keys)}, next);
      }
    }
  }

  const Problem& p_;
  const Plan& plan_;
  std::span<Head> heads_;
};

int64_t HeadsInGroup(const Problem& p, int64_t tasks) {
  int64_t groups = CeilDiv(p.key_heads, kMostHeads);
  while (groups < p.key_heads && !SharesEvenly(p.batch * groups, tasks)) ++groups;
  return CeilDiv(p.key_heads, groups);
}

}  // namespace

bool GoesSideBySide(const Problem& p, const Plan& plan) {
  const auto is_by_key = [](const Heads& heads, int64_t width) {
    return heads.head_stride == width * heads.first.element() &&
           heads.first.row_stride > heads.head_stride;
  };
  return !MayGather(p, p.k) && !MayGather(p, p.v) && plan.keys.in_place && plan.values.in_place &&
         plan.partition.row_blocks == 1 && is_by_key(p.k, p.width) &&
         is_by_key(p.v, p.value_width) && p.keys > kKeyBlock &&
         Max(p.width, p.value_width) <= kWidest && HeadsInGroup(p, plan.partition.tasks) > 1;
}

lw_status RunSideBySide(const Device& device, const Problem& p, const Plan& plan) {
  const int64_t each = HeadsInGroup(p, plan.partition.tasks), groups = CeilDiv(p.key_heads, each);
  tile::ScratchLayout layout;
  const int64_t records = layout.Take(each * int64_t{sizeof(Head)}),
                own = layout.Take(each * plan.scratch.bytes());
  const tile::Partition partition = {p.batch * groups, 1, 1, 1, 1, 1, 1, plan.partition.tasks};
  return layout.Run("attention", device, partition, [&](int64_t index, char* scratch) {
    const int64_t first = index % groups * each, count = Min(each, p.key_heads - first);
    auto* heads = reinterpret_cast<Head*>(scratch + records);
    for (int64_t i = 0; i < count; ++i) {
      char* const unit_scratch = scratch + own + i * plan.scratch.bytes();
      new (unit_scratch) Surveyed();
      new (heads + i)
          Head{{p, plan, index / groups * p.key_heads + first + i, unit_scratch}, {}, false};
    }
    HeadsOfSequence(p, plan, {heads, static_cast<size_t>(count)}).Run();
  });
}

}  // namespace lw_internal::attention
