// How attention is cut into units for threads. Nothing here changes a result.
#pragma once

#include "ops/attention/kernel.h"
#include "tile/partition.h"
#include "tile/weights.h"

namespace lw_internal::attention {

struct Plan {
  /// With `shares`, each block is one tile of rows, whose keys several tasks will share.
  Plan(const Device& device, const Problem& p, int64_t tasks, bool shares);

  const Kernels& kernels;
  int64_t query_pitch, out_pitch;
  tile::Partition partition;
  tile::Reading keys, values;
  tile::ScratchLayout scratch;
  int64_t key_panels, value_panels, queries, so_far, maxima, sums, overflows, scores,
      chains;  // Offsets in it.
};

}  // namespace lw_internal::attention
