// A warp takes a row. Each lane offers the best of its share, and the winner finds its next.
#include "cuda/elements.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/top_k/problem.h"

namespace lw_internal::top_k {
namespace {

constexpr int kThreads = 128;

__global__ void Choose(LW_PARAMETER Problem p) {
  for (int64_t row = GridThread() / kWarp; row < p.rows.count(); row += GridThreads() / kWarp) {
    const auto at = p.rows.At(row);
    // No key is zero.
    const auto best_up_to = [&](uint64_t limit) {
      uint64_t best = 0;
      for (int64_t i = LaneIndex(); i < p.length; i += kWarp) {
        const uint64_t key = p.KeyOf(LoadFloat(p.x.Moved(at[0]).At(0, i), p.x.dtype), i);
        if (key <= limit && key > best) best = key;
      }
      return best;
    };
    uint64_t own = best_up_to(UINT64_MAX);
    for (int64_t i = 0; i < p.k; ++i) {
      if (FoldLanes(own, [](uint64_t a, uint64_t b) { return a < b ? b : a; }) != own) continue;
      p.Write(at, i, own);
      own = best_up_to(own - 1);
    }
  }
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& p) {
  return Launch(call, Choose, CeilDiv(p.rows.count(), kThreads / kWarp), kThreads, p);
}

}  // namespace lw_internal::top_k
