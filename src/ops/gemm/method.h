// What differs between element types. The blocking and packing around it are shared.
#pragma once

#include <cstdint>

#include "ops/gemm/problem.h"

namespace lw_internal::gemm {

/// The block of outputs that the micro-kernel keeps in registers.
struct TileShape {
  int64_t rows;
  int64_t cols;
  int64_t lanes;  // It reads b in whole vectors of this many.
};

/// Runs of memory that will be needed next. The micro-kernel asks for `rate` more lines of them
/// after each `kFetchSteps`, so that they arrive while it computes.
struct Fetcher {
  uintptr_t run = 0;
  int64_t offset = 0;
  int64_t run_bytes = 0;
  int64_t pitch = 0;
  int64_t runs = 0;
  int64_t rate = 0;
};
inline constexpr int64_t kFetchSteps = 16;

/// One row of tiles, for one block of k. A step is one word of b. Strides are in bytes.
struct Strip {
  int64_t rows;  // At most one tile's.
  int64_t cols;
  int64_t steps;
  const char* a;
  int64_t a_stride;
  const char* b;  // Readable up to a whole vector beyond `cols`.
  int64_t b_stride;
  int64_t b_tile_stride;  // From one tile's columns to the next one's.
  const char* carried;    // Chains to continue, padded to whole vectors; or null to start at zero.
  int64_t carried_stride;
  char* sums;
  int64_t sums_stride;
  bool accumulate;  // Adds to `sums` rather than replacing them.
  Fetcher* fetcher;
};

/// How the micro-kernel wants the rows of a. Bytes change sign by adding or subtracting 128.
enum class Form {
  kF32,
  kF64,
  kBf16,
  kUnsigned,
  kSigned,
  kSignedHalves,  // Each four bytes become 16-bit integers: 0 and 2, then 256 times 1 and 3.
};

struct Method {
  TileShape (*tile_shape)();
  void (*multiply)(const Strip&);
  Form form;
  int64_t a_bytes;  // For each step.
  int64_t depth;    // Of a block of k.

  /// Null, or takes up to `kColumnsRows` rows and a column-major b, whose columns come in whole
  /// tiles and are `b_tile_stride` apart.
  void (*multiply_columns)(const Strip&);
};
inline constexpr int64_t kColumnsRows = 4;

}  // namespace lw_internal::gemm
