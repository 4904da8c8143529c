// Products of float activations with weights in GGUF's formats. The activations are rounded as for
// any quantised weights, in blocks of 32, and the rules of `quantized/rescue.h` hold too.
//
// For each block, s is the exact sum of its codes' products with (level - centre), each times its
// group's scale if the groups are of 16. With t as the sum of a group's codes, a chain takes
//
//     fma(s, factor * the block's scale, chain)    factor is d, times the scale of a group of 32
//     fma(offset, the block's scale * t, chain)    for each group, if the format has a min
//
// where offset = fma(factor, centre, min * min_scale). That is part of the numerics version.
#pragma once

#include <cstddef>

#include "tile/gguf/column.h"
#include "tile/quantized.h"

namespace lw_internal::tile::gguf {

using quantized::Kernels, quantized::kPanelWidth;

/// One block of one row of a, in the order of `quantized::Block`s.
struct Block {
  int8_t codes[32];
  float scale;
  float totals[2];    // For each group: the scale, times the sum of its codes.
  int32_t starts[2];  // These cancel the offset that this ISA's instructions want on the weights.
};

static_assert(offsetof(Block, totals) == offsetof(quantized::Block, sum), "as `SlabChain` reads");

extern const Build<Kernels>* const kBuilds[];

/// These builds, or those for the other quantised weights.
inline const Build<quantized::Kernels>* const* BuildsFor(lw_bits bits) {
  return lw_internal::gguf::IsGguf(bits) ? kBuilds : quantized::kBuilds;
}

}  // namespace lw_internal::tile::gguf
