// What is done to one vector or query at a time, in scalar code for every device. All of it is part
// of the numerics version.
#pragma once

#include "core/float_bits.h"
#include "core/scalars.h"
#include "ops/rabitq/problem.h"

namespace lw_internal::rabitq {

/// The elements of one vector among several that lie side by side. Two more follow them.
struct Column {
  float* data;
  int64_t stride;

  LW_ANYWHERE float& operator[](int64_t i) const { return data[i * stride]; }
};
inline constexpr int64_t kExtraRows = 2;

/// Of a vector less the centre.
struct Measures {
  double norm, centre_product, centre_square;

  /// Beyond this, squares and products would leave f32.
  LW_ANYWHERE bool is_usable() const {
    return norm <= 0x1p60 && norm * norm + 2 * centre_product + centre_square <= 0x1p120;
  }
};

/// A row's elements as floats, however they are stored.
struct AnyRow {
  tile::Matrix row;

  LW_ANYWHERE float operator[](int64_t i) const { return ReadFloat(row.At(0, i), row.dtype, 0); }
};

/// Element i goes to sum i % 4. `row` is an `AnyRow` or a pointer.
template <class Row>
LW_ANYWHERE Measures Measure(const Codes& codes, Row row) {
  double squares[4] = {}, products[4] = {}, centre_squares[4] = {};
  const auto add = [&](int64_t first, int64_t count) {
    for (int i = 0; i < 4; ++i) {
      const double centre = double{codes.centre()[first + i]};  // Its padding is zeros.
      const double residual = (i < count ? double{row[first + i]} : centre) - centre;
      squares[i] += residual * residual;
      products[i] += residual * centre;
      centre_squares[i] += centre * centre;
    }
  };
  const int64_t whole = codes.dimensions & -4;
  for (int64_t first = 0; first < whole; first += 4) add(first, 4);
  if (whole < codes.dimensions) add(whole, codes.dimensions - whole);
  const auto total = [](const double* x) { return (x[0] + x[1]) + (x[2] + x[3]); };
  return {__builtin_sqrt(total(squares)), total(products), total(centre_squares)};
}

template <class Row>
LW_ANYWHERE void WriteUnit(const Codes& codes, Row row, double norm, Column to) {
  const double factor = norm > 0 ? 1 / norm : 0;
  for (int64_t i = 0; i < codes.dimensions; ++i)
    to[i] = static_cast<float>((double{row[i]} - double{codes.centre()[i]}) * factor);
  for (int64_t i = codes.dimensions; i < codes.depth; ++i) to[i] = 0;
}

/// Sets `kCount` elements of the centre from `first` on, or those that there are. A value that is
/// not finite is left out of a mean, so that only its own vector is blamed.
template <int kCount>
LW_ANYWHERE void FindCentre(const Encoding& e, int64_t first) {
  const int64_t count = Min(kCount, e.codes.dimensions - first);
  double sums[kCount] = {};
  for (int64_t row = 0; !e.centre.present() && row < e.codes.count; ++row) {
    for (int i = 0; i < kCount && i < count; ++i) {
      const float x = ReadFloat(e.vectors.At(row, first + i), e.vectors.dtype, 0);
      sums[i] += IsFinite(x) ? double{x} : 0;
    }
  }
  for (int i = 0; i < kCount; ++i) {
    e.codes.centre()[first + i] =
        i < count && e.centre.present()
            ? ReadFloat(e.centre.At(0, first + i), e.centre.dtype, 0)
            : static_cast<float>(sums[i] / static_cast<double>(Max(e.codes.count, 1)));
  }
}

/// `column` is as `RoundToCodes` leaves it.
LW_ANYWHERE void StoreCodes(const Codes& codes, int64_t vector, const Measures& measures,
                            Column column) {
  for (int64_t byte = 0; byte < codes.plane_bytes(); ++byte) {
    uint64_t eight = 0;
    for (int i = 0; i < 8; ++i)
      eight |= uint64_t{static_cast<uint8_t>(column[8 * byte + i])} << 8 * i;
    for (int plane = 0; plane < codes.bits; ++plane) {
      // The product gathers one bit of each byte.
      const auto bits = static_cast<uint8_t>(
          (eight >> (codes.bits - 1 - plane) & 0x0101010101010101) * 0x0102040810204080 >> 56);
      (plane == 0 ? codes.TopBits(vector)[byte * codes.WidthAt(vector)]
                  : codes.LowerBits(vector)[(plane - 1) * codes.plane_bytes() + byte]) = bits;
    }
  }
  codes.norms()[vector] = static_cast<float>(measures.norm);
  codes.scales()[vector] = static_cast<float>(measures.norm * double{column[codes.depth]});
  codes.centre_products()[vector] = static_cast<float>(measures.centre_product);
  // A bf16, rounded up.
  codes.tangents()[vector] =
      static_cast<uint16_t>((MagnitudeBits(column[codes.depth + 1]) + 0xFFFF) >> 16);
}

/// A rotated query, rounded twice. Its tables and its levels follow it.
struct alignas(kAlignment) Query {
  /// A cost is a vector's scale times the sum of products, less `offset`, times `factor`; plus a
  /// term that needs no estimate.
  struct Rounding {
    int32_t offset;
    float factor;
  };
  Rounding coarse, fine;
  float term;       // Its part of that.
  float spread;     // The deviation of a cost, over a vector's norm and tangent.
  float roughness;  // That of the coarse or fine rounding, whichever serves, over a vector's norm.

  LW_ANYWHERE static int64_t Bytes(const Codes& codes) {
    return int64_t{sizeof(Query)} + 6 * codes.depth;
  }
  /// For each four dimensions, the products with their sixteen possible top bits.
  LW_ANYWHERE uint8_t* tables() const {
    return reinterpret_cast<uint8_t*>(const_cast<Query*>(this) + 1);
  }
  /// Dimension 8 j + t of each 64 is at 8 t + j, which is where a vector's test of bits leaves it.
  LW_ANYWHERE int16_t* levels(const Codes& codes) const {
    return reinterpret_cast<int16_t*>(tables() + 4 * codes.depth);
  }
  LW_ANYWHERE static int64_t PlaceOf(int64_t i) { return (i & -64) + i % 8 * 8 + i / 8 % 8; }
};

/// Ties go to even, so that it has no bias.
LW_ANYWHERE int32_t Nearest(float x) {
  return __builtin_bit_cast(int32_t, x + 0x1.8p23f) - 0x4B400000;
}

/// `unit` is rotated.
LW_ANYWHERE void RoundQuery(const Problem& p, const Measures& measures, Column unit, Query& query) {
  const int64_t depth = p.codes.depth;
  float total = 0, heaviest = 0x1p-10f, largest = 0x1p-10f;
  for (int64_t first = 0; first < depth; first += 64) {
    float sums[8] = {}, most[8] = {}, sum = 0;
    for (int64_t line = first; line < first + 64; line += 8) {
      for (int i = 0; i < 8; ++i) {
        const float size = __builtin_fabsf(unit[line + i]);
        sums[i] += size;
        most[i] = size > most[i] ? size : most[i];
      }
    }
    for (int i = 0; i < 8; ++i) {
      sum += sums[i];
      largest = most[i] > largest ? most[i] : largest;
    }
    heaviest = sum > heaviest ? sum : heaviest;
    total += sum;
  }

  // The entries for 64 dimensions add up in a byte, whichever way each of the sixteen was rounded.
  const float coarse = 238 / heaviest;
  int32_t coarse_offset = 0;
  for (int64_t first = 0; first < depth; first += 4) {
    float half[4];
    for (int i = 0; i < 4; ++i) half[i] = unit[first + i] * (coarse / 2);
    const int32_t most = Nearest((__builtin_fabsf(half[0]) + __builtin_fabsf(half[1])) +
                                 (__builtin_fabsf(half[2]) + __builtin_fabsf(half[3])));
    for (uint32_t i = 0; i < 16; ++i) {
      const auto term = [&](int bit) {
        return __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, half[bit]) ^ ~i >> bit << 31);
      };
      query.tables()[4 * first + i] =
          static_cast<uint8_t>(most + Nearest((term(0) + term(1)) + (term(2) + term(3))));
    }
    coarse_offset += most;
  }

  // Levels fit in i16, and twice the sum of their products with codes in i32.
  const float fine = total * 32767 > largest * 0x1.8p21f ? 0x1.8p21f / total : 32767 / largest;
  int32_t sum = 0;
  for (int64_t i = 0; p.codes.bits > 1 && i < depth; ++i)
    sum += query.levels(p.codes)[Query::PlaceOf(i)] = static_cast<int16_t>(Nearest(unit[i] * fine));

  const double size = (p.is_inner_product ? 1 : 2) * measures.norm,
               dimensions = static_cast<double>(depth);
  query.coarse = {coarse_offset, static_cast<float>(-size / double{coarse})};
  query.fine = {((1 << p.codes.bits) - 1) * sum, static_cast<float>(-size / double{2 * fine})};
  query.term =
      static_cast<float>(p.is_inner_product ? -(measures.centre_product + measures.centre_square)
                                            : measures.norm * measures.norm);
  query.spread = static_cast<float>(size / __builtin_sqrt(dimensions - 1));
  // Each rounding has a variance of 1/12. A unit is about 1.25 sqrt(4 / dimensions) times its top
  // bits' levels.
  query.roughness =
      static_cast<float>(size / __builtin_sqrt(12.0) *
                         (p.codes.bits == 1 ? 1.25 / double{coarse} : 1.1 / double{fine}));
}

}  // namespace lw_internal::rabitq
