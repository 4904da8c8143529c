#pragma once

#include <cstdint>

#include "core/build.h"
#include "ops/gemm/problem.h"

namespace lw_internal::gemm {

/// The block of outputs that the micro-kernel keeps in registers.
struct TileShape {
  int64_t rows;
  int64_t cols;
  int64_t lanes;  // It reads b in whole vectors of this many.
};

/// One row of tiles, for one block of k: sums = a b, or sums += a b.
struct Strip {
  int64_t rows;  // At most one tile's.
  int64_t cols;
  int64_t depth;  // At most `kDepth`.
  bool accumulate;
  const float* a;
  int64_t a_stride;
  const float* b;  // Readable up to a whole vector beyond `cols`.
  int64_t b_stride;
  int64_t b_tile_stride;  // From one tile's columns to the next one's.
  float* sums;
  int64_t sums_stride;
};

/// What turns finished sums into outputs: c = alpha sums + beta c + bias.
struct Ending {
  int64_t rows;
  int64_t cols;
  Matrix<const float> sums;  // With dense rows. It may be `c`, if beta is zero.
  Matrix<const float> bias;  // Its data is null if it is absent.
  Matrix<float> c;
  float alpha;
  float beta;
};

struct Kernels {
  TileShape (*tile_shape)();
  void (*multiply)(const Strip&);
  void (*finish)(const Ending&);
  /// Copies a matrix into panels of `width` columns, each `rows` x `width`, padded with zeros.
  void (*pack)(Matrix<const float> from, int64_t rows, int64_t cols, int64_t width, float* panels);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::gemm
