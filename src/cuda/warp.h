// What the 32 threads of a warp do together. All of them make each call, and all get its result.
#pragma once

#include <cstdint>

#include "core/sum_order.h"
#include "cuda/vec.h"

namespace lw_internal::inline LW_ISA {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xFFFFFFFF;
static_assert(kWarp == kSumLanes, "each thread holds one logical lane");

/// The mask tells the compiler that it is not negative, so its divisions are shifts.
LW_INLINE int ThreadIndex() { return static_cast<int>(threadIdx.x & 1023); }
LW_INLINE int LaneIndex() { return ThreadIndex() % kWarp; }
LW_INLINE int WarpIndex() { return ThreadIndex() / kWarp; }

/// This thread's place in the grid, which is how kernels stride over work of any size.
LW_INLINE int64_t GridThread() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
LW_INLINE int64_t GridThreads() { return int64_t{gridDim.x} * blockDim.x; }

/// Calls `body(i, j)` with constants, so that the arrays that it indexes can be registers.
template <int kRows, int kCols, class Body>
LW_INLINE void Unrolled(const Body& body) {
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
#pragma unroll
    for (int j = 0; j < kCols; ++j) body(i, j);
  }
}

/// Its index. `bits` is not zero.
LW_INLINE int LowestBit(uint32_t bits) { return __ffs(static_cast<int>(bits)) - 1; }

template <class T>
LW_INLINE T FromLane(T x, int lane) {
  return __shfl_sync(kAllLanes, x, lane);
}

/// Folds each `width` lanes in halves, as `core/sum_order.h` does.
template <class T, class Op>
LW_INLINE T FoldLanes(T x, const Op& op, int width = kWarp) {
  for (int half = width / 2; half > 0; half /= 2) x = op(x, __shfl_xor_sync(kAllLanes, x, half));
  return x;
}

template <class T>
LW_INLINE T WarpSum(T x, int width = kWarp) {
  return FoldLanes(x, [](T a, T b) { return a + b; }, width);
}

/// It ignores NaN.
LW_INLINE float WarpMax(float x, int width = kWarp) {
  return FoldLanes(x, [](float a, float b) { return fmaxf(a, b); }, width);
}

/// `op` over this lane and those before it.
template <class T, class Op>
LW_INLINE T ScanLanes(T x, const Op& op) {
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const T earlier = FromLane(x, (LaneIndex() - distance) & (kWarp - 1));
    if (LaneIndex() >= distance) x = op(earlier, x);
  }
  return x;
}

}  // namespace lw_internal::inline LW_ISA
