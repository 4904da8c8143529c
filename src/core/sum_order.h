// The order in which every device sums a row. It is part of the numerics version.
//
// 1. The row is cut into blocks of `kSumBlock` elements.
// 2. Element i of a block is added, in f32 and in order, to logical lane i % `kSumLanes`.
// 3. The lanes are folded in halves: lane j takes lane j + 16, then j + 8, and so on down to j + 1.
// 4. The blocks' sums are added in order, in f64. Softmax first adds each four of them in f32.
#pragma once

#include <cstdint>

namespace lw_internal {

/// One warp, two AVX-512 registers, or eight NEON ones.
inline constexpr int64_t kSumLanes = 32;

/// At 32 additions per lane, rounding costs at most 2.2e-6 at any row length.
inline constexpr int64_t kSumBlock = 1024;

}  // namespace lw_internal
