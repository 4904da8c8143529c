// How attention is cut into units for threads. Nothing here changes a result.
#pragma once

#include "ops/attention/kernel.h"
#include "tile/partition.h"
#include "tile/weights.h"

namespace lw_internal::attention {

/// What a task's scratch holds the sights of. Heads mostly share a mask, and then find them once.
struct Surveyed {
  const char* mask;
  int64_t sequence, first_row;
  Range keys;
};

/// Whether a block's rows may have to be gathered: from pages, or from Q8_0.
inline bool MayGather(const Problem& p, const Heads& cache) {
  return p.pages.present() || cache.first.dtype == LW_U8;
}

/// The layout of gathered rows.
inline tile::Matrix Gathered(const Heads& cache, int64_t width, char* data = nullptr) {
  const lw_dtype dtype = cache.first.dtype == LW_U8 ? LW_F32 : cache.first.dtype;
  return {data, width * ElementBytes(dtype), ElementBytes(dtype), dtype};
}

struct Plan {
  /// With `shares`, each block is one tile of rows, whose keys several tasks will share.
  Plan(const Device& device, const Problem& p, int64_t tasks, bool shares);

  const Kernels& kernels;
  int64_t query_pitch, out_pitch;
  const tile::MicroKernel* outer;  // For the keys, if `tile/outer.h` takes both products.
  tile::Partition partition;
  tile::Reading keys, values;
  bool is_far;  // They are read in place, from beyond L2, and each head is one run.
  tile::ScratchLayout scratch{sizeof(Surveyed)};
  int64_t gathered_keys, gathered_values, key_panels, value_panels, queries, so_far, maxima, sums,
      overflows, sights, scores, chains, room;  // Offsets in it.
};

}  // namespace lw_internal::attention
