#include "ops/gemm/cuda/activations.h"

#include "cuda/launch.h"
#include "tile/quantized/rescue.h"

namespace lw_internal::gemm::inline LW_ISA {
namespace {

using namespace quantized;

struct Rounding {
  Problem problem;
  Activations to;
  Divisor by_depth;
  int summed;  // How many codes each sum has.
};

/// Of the lanes of this one's block. Compared as integers, NaN is the largest, so it reaches the
/// scale.
LW_INLINE float LargestMagnitude(float x, int block) {
  const auto larger = [](uint32_t own, uint32_t other) { return own < other ? other : own; };
  return single::BitCast<float>(FoldLanes(MagnitudeBits(x), larger, block));
}

/// Each lane of a block has one of its elements, and one of their peers.
LW_INLINE bool IsOutlierAmong(float x, float peer, int block) {
  const int first = LaneIndex() & -block;
  const auto count = [&](bool vote) {
    return __popc(__ballot_sync(kAllLanes, vote) >> first << (kWarp - block));
  };
  const float most = LargestMagnitude(x, block), lifted = fabsf(peer) * kOutlierRatio;
  const int nonzero = count(peer != 0);
  const bool any = IsOutlier(count(peer != 0 && lifted < most), nonzero) || most < kLeastBlock;
  if (__ballot_sync(kAllLanes, any) == 0) return false;
  int dwarfed = 0;
  for (int i = 0; i < block; ++i) {
    const float other = FromLane(lifted, first + i);
    dwarfed += other != 0 && other < fabsf(x) ? 1 : 0;
  }
  const bool large = IsOutlier(dwarfed, nonzero),
             tiny = LargestMagnitude(large ? 0 : x, block) < kLeastBlock;
  return IsFinite(most) && x != 0 && (large || tiny);
}

/// A thread for each activation.
__global__ void QuantizeRows(LW_PARAMETER Rounding w) {
  const Problem& p = w.problem;
  const auto block = static_cast<int>(p.quantized.block());
  for (int64_t i = GridThread(); i < w.to.rows * w.to.depth; i += GridThreads()) {
    int64_t row = i;
    const int64_t k = w.by_depth.Divide(row);
    const Matrix a = w.to.RowOfA(p, row);
    const auto load = [&](int64_t at) { return at < p.k ? LoadFloat(a.At(0, at), a.dtype) : 0; };
    const int64_t peers = Min(k & -block, Max(p.k - block, 0));
    const float given = load(k);
    const bool outlier =
        !p.int8_activations && IsOutlierAmong(given, load(peers + (k & (block - 1))), block);
    if (const uint32_t all = __ballot_sync(kAllLanes, outlier); LaneIndex() == 0)
      w.to.outliers[i / kWarp] = all;
    const F32 x = {outlier ? 0 : given};
    const F32 scale = {LargestMagnitude(x.value, block) / 127}, ratio = Div(x, scale);
    const F32 code = Round(AtMost(AtLeast(Select(Eq(ratio, ratio), ratio, 0), -127), 127));
    const float sum = WarpSum(code.value, w.summed);
    StoreCode(code, w.to.codes, i);
    if (i % 16 == 0) {
      w.to.scales[i / kBlockLength].of[i / 16 % 2] = {
          p.quantized.bits == LW_NF4 ? scale.value / 127 : scale.value, sum};
    }
  }
}

}  // namespace

lw_status RoundActivations(const Call& call, const Problem& problem, Scaling scaling, char* scratch,
                           Activations& to) {
  constexpr int kThreads = 256;
  const int64_t count = to.count();
  to.codes = scratch;
  to.outliers = reinterpret_cast<uint32_t*>(scratch + count);
  to.scales = reinterpret_cast<RowScales*>(scratch + count + count / 8);
  return Launch(call, QuantizeRows, count / kThreads, kThreads,
                Rounding{problem, to, Divisor(to.depth), HasHalves(scaling) ? 16 : 32});
}

}  // namespace lw_internal::gemm::inline LW_ISA
