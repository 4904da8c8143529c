// Choosing a method, and the numbers that make its sums exact.
#pragma once

#include "ops/conv/kernel.h"

namespace lw_internal::conv {

/// Expanding a block's weights costs about as much as this many more pixels would.
inline constexpr int64_t kExpansionPixels = 4;

/// The method that takes the fewest instructions for blocks of this many pixels, of which `fold`
/// could share the lanes. All are exact.
Scheme ChooseScheme(const Problem& problem, const Kernels& kernels, const Tuning& tuning,
                    int64_t pixels, int64_t fold);

/// `kBytes`, on a kernel of `tile/outer.h` that has this gain over a dot instruction.
Scheme SchemeOfOuter(const Problem& p, const Kernels& kernels, const Tuning& tuning, int64_t gain);

/// For `kBytes` or `kShorts`, where a patch holds values from zero up whatever the arithmetic
/// takes.
Scheme SchemeOfValues(const Problem& p, const Kernels& kernels, const Tuning& tuning,
                      Method method);

/// Writes the table, if there is one, and if a patch is of 16-bit values, one pixel that counts as
/// the zero point.
void FillConstants(const Problem& problem, const Scheme& scheme, uint64_t* table,
                   uint16_t* padding);

/// What i32 is sure to hold of some outputs' sums. Quantisers give a dead channel a bias at the end
/// of its range, so the second is common.
enum class Room { kForAll, kForProducts, kPerhapsNone };

/// What the sums of some outputs start at: whatever cancels the scheme's offsets, and an i32 bias,
/// which for `kForProducts` is left to the epilogue instead.
Room FillStarts(const Problem& p, const Scheme& r, int64_t first, int64_t count, uint32_t* starts);

}  // namespace lw_internal::conv
