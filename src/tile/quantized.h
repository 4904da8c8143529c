// Products of float activations, rounded to i8 in blocks, with quantised weights.
//
// For each block, the sum of products is an exact integer s. With the sum t of the block's
// activations and any zero point z, f32(s) - z t (one FMA) times the product of the two scales
// joins a chain (another FMA). That is part of the numerics version, as is `quantized/rescue.h`.
#pragma once

#include <cstdint>

#include "core/build.h"
#include "core/packed_layout.h"
#include "core/tuning.h"
#include "tile/micro_kernel.h"
#include "tile/slab.h"

namespace lw_internal::tile::quantized {

inline constexpr int64_t kPanelWidth = QuantizedLayout::kWidth, kLineBytes = 4 * kPanelWidth;

/// One block of one row of a. A tile's rows, which are a power of two, come as their first blocks,
/// then their second, and so on.
struct Block {
  int8_t codes[32];
  float scale;
  float sum;
  int32_t start;  // Cancels the offset that this ISA's instructions want on the weights.
};

/// Part of the weights, and f32 panels of `width` columns to hold it. `k` is a multiple of 16, and
/// `col` and `width` of the lanes.
struct Dequantizing {
  QuantizedLayout layout;
  const char* body;
  int64_t k, depth;
  int64_t col, cols;
  int64_t width;
  float* panels;
  lw_dtype dtype = LW_F32;  // What the floats will be rounded to.
};

/// One row's sums, for `cols` columns from `col` on. That starts a panel, and the sums are padded
/// to whole ones.
struct RowSums {
  const QuantizedLayout* layout;
  const char* body;
  Matrix a;
  int64_t col, cols;
  float* sums;
};

/// The sums of some rounded rows, likewise. They are padded to whole tiles.
struct Strip {
  const QuantizedLayout* layout;
  const char* body;
  const void* blocks;
  int64_t rows, col, cols;
  Matrix sums;
  char* buffer;
  RowReading reading;
};

/// Some blocks of the panel that starts at `col`.
struct SlabFilling {
  const QuantizedLayout& layout;
  const char* body;
  int64_t col, first, blocks;
  bool leaves_codes;  // Rather than filling the lines. The format must have `code_bits`.
  Slab* to;
};

struct Tiling {
  int64_t mr, nr, wide_nr;  // As in `TileShape`, but in whole panels.
  int64_t block_bytes;      // Of the rounded activations.
  int64_t buffer_bytes;     // For a strip.
};

/// Calls `body(first, rows)` for each tile of rows.
template <class Body>
[[gnu::always_inline]] inline void ForEachTile(int64_t rows, int64_t mr, const Body& body) {
  for (int64_t row = 0, count = mr; row < rows; row += count) {
    while (count > rows - row) count /= 2;
    body(row, count);
  }
}

/// These serve GGUF's formats too, from a build of their own.
struct Kernels {
  Tiling (*tiling)(const QuantizedLayout&);

  /// The first row of `a` becomes every `step`-th block. Unless `outliers` is null, it gets a bit
  /// for each k of those blocks, set for outliers. Returns whether there are any.
  bool (*quantize_row)(const QuantizedLayout&, const Matrix& a, void* blocks, int64_t step,
                       uint16_t* outliers);
  void (*multiply)(const Strip&);
  void (*add_outliers)(const RowSums&, const uint16_t* outliers);
  void (*mend_overflows)(const RowSums&);

  void (*dequantize)(const Dequantizing&);
  /// The sums that a float GEMM with those weights would give. k is a multiple of 16. It may be
  /// null.
  void (*multiply_row)(const RowSums&);
  /// Writes up to 256 floats to the first row of `to`.
  void (*store_row)(const float* from, const Matrix& to, int64_t count);

  // For `tile/slab.h`. They are null on x86, which has no kernel that takes those.
  SlabFormat (*describe_slabs)(const QuantizedLayout&);
  void (*fill_slabs)(const SlabFilling&);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::tile::quantized
