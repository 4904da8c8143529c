// Where the parts of a product lie, whichever way its rows come.
#pragma once

#include "simd/vec.h"
#include "tile/outer.h"

// In SME's streaming mode, most vector instructions trap. Only code that says so may run there.
#ifdef __ARM_FEATURE_SME
#define LW_ANY_MODE __arm_streaming_compatible
#else
#define LW_ANY_MODE
#endif

namespace lw_internal::tile::outer::inline LW_ISA {

template <int64_t kRows>
TileShape Shape() {
  return {kRows, 0, 0, 0, kRows};
}

LW_INLINE int64_t Least(int64_t a, int64_t b) LW_ANY_MODE { return a < b ? a : b; }

LW_INLINE const char* RowOfA(const Product& p, int64_t row) LW_ANY_MODE {
  return p.a_rows != nullptr ? p.a_rows[row] : p.a + row * p.a_stride;
}

LW_INLINE char* RowOfSums(const Product& p, int64_t row) LW_ANY_MODE {
  return p.sums + (p.sums_offsets != nullptr ? p.sums_offsets[row] : row * p.sums_stride);
}

/// Steps whose parts of each row of a follow each other, from `offset` on.
struct Run {
  int64_t steps, offset;
};

/// The longest from `step` on, of up to `most` steps of `word` bytes.
LW_INLINE Run RunAt(const Product& p, int64_t step, int64_t word, int64_t most) LW_ANY_MODE {
  most = Least(most, p.steps - step);
  if (p.a_rows == nullptr) return {most, step * word};
  const int64_t* const offsets = p.step_offsets + step;
  int64_t steps = 1;
  while (steps < most && offsets[steps] == offsets[0] + steps * word) ++steps;
  return {steps, offsets[0]};
}

/// The first step of b, this many bytes across.
LW_INLINE const char* ColumnOfB(const Product& p, int64_t bytes) LW_ANY_MODE {
  const int shift = __builtin_ctzll(static_cast<uint64_t>(p.b.step_stride));
  return p.b.data + (bytes >> shift) * p.b.panel_stride + (bytes & (p.b.step_stride - 1));
}

/// Asks for as much as a vector kernel would, by the time that it had passed these bytes of b's
/// first step.
LW_INLINE void PrefetchDuring(const Product& p, int64_t bytes) LW_ANY_MODE {
  if (p.prefetcher == nullptr) return;
  Prefetcher& f = *p.prefetcher;
  for (int64_t lines = f.rate * (p.steps * bytes / (kPrefetchSteps * p.b.step_stride));
       lines > 0 && f.runs > 0; --lines) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside any object.
    __builtin_prefetch(reinterpret_cast<const void*>(f.run + static_cast<uintptr_t>(f.offset)), 0,
                       2);
    f.offset += 64;
    if (f.offset < f.run_bytes) continue;
    f.run += static_cast<uintptr_t>(f.pitch);
    f.offset = 0;
    --f.runs;
  }
}

}  // namespace lw_internal::tile::outer::inline LW_ISA
