// RaBitQ's calls, for every device.
//
// unit    A vector or query, less the centre, over its norm. It is then rotated.
// level   A code less (2^bits - 1) / 2. A vector's levels point nearly along its unit.
// cost    A squared distance, or the negative of an inner product. So the least is the best.
#pragma once

#include "core/device.h"
#include "core/packed_layout.h"
#include "tile/matrix.h"

namespace lw_internal::rabitq {

inline constexpr int64_t kBlock = RabitqLayout::kWidth;

/// A search starts afresh after this many vectors, so that threads can share them. With more than
/// one bit, that is part of the numerics version.
inline constexpr int64_t kSegment = 1 << 16;

/// The parts of the body, as docs/formats.md specifies them.
struct Codes {
  Codes(const RabitqLayout& layout, const char* body)
      : count(layout.count),
        dimensions(layout.dimensions),
        depth(layout.depth()),
        seed(layout.seed),
        bits(layout.bits),
        body_(const_cast<char*>(body)) {}

  LW_ANYWHERE int64_t plane_bytes() const { return depth / 8; }
  LW_ANYWHERE float* centre() const { return reinterpret_cast<float*>(body_); }
  /// The top bits of the block that starts at vector `first`.
  LW_ANYWHERE uint8_t* Block(int64_t first) const {
    return reinterpret_cast<uint8_t*>(centre() + depth) + first * plane_bytes();
  }
  /// The bytes from one of a vector's top bits to the next eight.
  LW_ANYWHERE int64_t WidthAt(int64_t vector) const {
    return Min(kBlock, count - (vector & -kBlock));
  }
  LW_ANYWHERE uint8_t* TopBits(int64_t vector) const {
    return Block(vector & -kBlock) + vector % kBlock;
  }
  /// A plane for each of the other bits, from the highest.
  LW_ANYWHERE uint8_t* LowerBits(int64_t vector) const {
    return Block(count + vector * (bits - 1));
  }
  LW_ANYWHERE float* norms() const { return reinterpret_cast<float*>(LowerBits(count)); }
  LW_ANYWHERE float* scales() const { return norms() + count; }
  LW_ANYWHERE float* centre_products() const { return scales() + count; }
  LW_ANYWHERE uint16_t* tangents() const {
    return reinterpret_cast<uint16_t*>(centre_products() + count);
  }

  int64_t count, dimensions, depth;
  uint64_t seed;
  int bits;

 private:
  char* body_;
};

struct Encoding {
  Codes codes;
  tile::Matrix vectors, centre;  // The latter may be absent.
};

struct Problem {
  Codes codes;
  tile::Matrix queries;
  int64_t rows;
  bool is_inner_product;
  float deviations;
  tile::Matrix values, bounds, indices;  // Any may be absent.
  int64_t k;                             // Zero unless it is a search.

  LW_ANYWHERE int64_t segments() const { return CeilDiv(codes.count, kSegment); }
};

lw_status EncodeOnCpu(const Call& call, const Encoding& encoding);
lw_status RunOnCpu(const Call& call, const Problem& problem);

}  // namespace lw_internal::rabitq
