#pragma once

#include "simd/bundle.h"
#include "tile/micro_kernel.h"

namespace lw_internal::tile::inline LW_ISA {

template <int kCacheLevel, uintptr_t kBytes>
LW_INLINE void PrefetchRun(uintptr_t address) {
  LW_UNROLL
  for (uintptr_t line = 0; line < kBytes; line += 64) Prefetch<kCacheLevel>(address + line);
}

/// The prefetcher must have runs left.
LW_INLINE void PrefetchMore(Prefetcher& f) {
  int64_t offset = f.offset;
  for (const int64_t end = offset + f.rate * 64; offset < end; offset += 64) {
    Prefetch<2>(f.run + static_cast<uintptr_t>(offset));
  }
  f.offset = offset;
  if (offset < f.run_bytes) return;
  f.run += static_cast<uintptr_t>(f.pitch);
  f.offset = 0;
  --f.runs;
}

}  // namespace lw_internal::tile::inline LW_ISA
