// A thread moves one block, and a warp rounds one.
#include "cuda/elements.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/gguf/blocks.h"
#include "ops/gguf/q8_0.h"

namespace lw_internal::gguf {
namespace {

constexpr int kThreads = 128;

__global__ void RoundBlocks(LW_PARAMETER Rounding p) {
  for (int64_t block = GridThread() / kWarp; block < p.blocks.count();
       block += GridThreads() / kWarp) {
    const auto at = p.blocks.At(block);
    const tile::Matrix y = p.y.Moved(at[1]);
    const float x = LoadFloat(p.x.Moved(at[0]).At(0, LaneIndex()), p.x.dtype);
    // Compared as integers, NaN is the largest.
    const uint32_t most =
        FoldLanes(MagnitudeBits(x), [](uint32_t a, uint32_t b) { return a < b ? b : a; });
    F32 scale;
    const float inverse = FirstLane(FindScale(F32{single::BitCast<float>(most)}, scale));
    uint16_t bits = 0;
    WriteFloat(FirstLane(scale), &bits, LW_F16, 0);
    if (LaneIndex() < 2) *y.At(0, LaneIndex()) = static_cast<char>(bits >> 8 * LaneIndex());
    *y.At(0, 2 + LaneIndex()) =
        static_cast<char>(static_cast<int>(FirstLane(UntruncatedCode(F32{x}, inverse))));
  }
}

}  // namespace

lw_status MoveOnCuda(const Call& call, const Transfer& t) {
  const Fault fault(call, "in row %llu, a scale is not finite");
  return ForEachOnGpu(
      call, t.layout.k / t.format.length * t.layout.n, [=] __device__(int64_t index) {
        const int64_t block = index / t.layout.n, col = index % t.layout.n;
        const Column column(t.format, t.layout, t.body, block * t.format.length, col);
        if (!t.packs) {
          MoveBlock<false>(column, t.data.From(col, 0), block);
        } else if (!MoveBlock<true>(column, t.data.From(col, 0), block)) {
          fault.Report(col);
        }
      });
}

lw_status RoundOnCuda(const Call& call, const Rounding& p) {
  return Launch(call, RoundBlocks, CeilDiv(p.blocks.count(), kThreads / kWarp), kThreads, p);
}

}  // namespace lw_internal::gguf
