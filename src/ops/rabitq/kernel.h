#pragma once

#include "core/build.h"
#include "ops/rabitq/vectors.h"

namespace lw_internal::rabitq {

/// Vectors are rounded to codes this many at a time, side by side.
inline constexpr int64_t kSideBySide = 16;
/// The vectors whose top bits stay in cache while some queries pass over them.
inline constexpr int64_t kChunk = 512;
inline constexpr int64_t kMostTileRows = 6;

/// Some queries by some vectors, which start a block.
struct Scan {
  const Problem& p;
  const char* queries;  // Each is a `Query`.
  int64_t row, rows, first, end;
  uint64_t* keys;  // For a search, the first query's heap for these vectors.
  int32_t* sums;   // Room for `kMostTileRows` by `kChunk`,
  uint8_t* block;  // for a whole block,
  int16_t* codes;  // and for one vector.
};

struct Kernels {
  /// Leaves a row's rotated unit in `unit`, unless it is unusable.
  Measures (*turn)(const Codes&, const tile::Matrix& row, float* unit);
  void (*round_query)(const Problem&, const Measures&, float* unit, Query&);
  /// Takes the first `count` of `kSideBySide` columns.
  void (*round)(const Codes&, float* columns, int64_t count);
  void (*scan)(const Scan&);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::rabitq
