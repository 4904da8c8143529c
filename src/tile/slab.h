// Quantised weights of any format, in the one form that `tile/outer.h` takes. A strip goes chain by
// chain. Its rows are copied once for each, and then each two panels are expanded to slabs.
#pragma once

#include <cstdint>

#include "tile/matrix.h"

namespace lw_internal::tile {

/// One block of k, of one panel of 16 columns.
struct alignas(64) Slab {
  int8_t lines[8][64];  // Four k of each column.
  float factor[16];
  float terms[2][16];        // The zero points; or each group's offset.
  float multipliers[2][16];  // Of each group's sum, if there are two.
  const char* codes;         // If not null, `lines` are still to be looked up from these.
};

/// Which of the formulas of `tile/quantized.h` and `tile/gguf.h` joins a block to its chain.
struct SlabFormat {
  int length;  // Of a block: 16 or 32.
  int groups = 1;
  bool has_zeros = false, has_min = false;
  float lift = 0;  // With zero points, the lines are this much below the codes.
  int largest;     // Of the lines' magnitudes.
  /// If not zero, the weights are lines of such codes, which stand for these.
  int code_bits = 0;
  int8_t levels[16] = {};
};

inline constexpr int64_t kMostSlabs = kChainLength / 16;

/// One chain of a strip of rounded rows.
struct SlabChain {
  const SlabFormat& format;
  /// The first row's first block. Each starts with 32 codes, a scale, and up to two more floats.
  const char* a;
  int64_t block_bytes, row_bytes;
  int64_t rows, blocks;
  bool is_first;
  char* room;

  // These change from one call of `multiply` to the next.
  Slab (*slabs)[kMostSlabs];  // By panel and block. A kernel may rearrange them.
  int64_t panels;             // One or two.
  float* sums;
  int64_t pitch;  // In floats.
};

/// The most that any kernel keeps of each row, and of the blocks' integer sums.
inline int64_t SlabRoomBytes(int64_t rows) { return (rows + 32) * kMostSlabs * 44 + (64 << 10); }

struct SlabKernels {
  void (*copy_rows)(const SlabChain&);  // It may be null.
  void (*multiply)(const SlabChain&);
  int largest;    // Of the weights that it can take.
  bool looks_up;  // It takes slabs that have `codes`.
};

}  // namespace lw_internal::tile
