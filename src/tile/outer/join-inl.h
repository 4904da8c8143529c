// From the exact sums of slabs to the floats of their chains.
#pragma once

#include "simd/row.h"
#include "simd/stage.h"
#include "tile/outer/operands-inl.h"

namespace lw_internal::tile::outer::inline LW_ISA {

/// Where a block of a has its floats.
inline constexpr int64_t kNumbers = 32;

/// A `SlabFormat`'s formula.
template <int kLength, int kCount, bool kZeros, bool kMin>
struct Formula {
  static constexpr int kGroups = kCount, kLines = kLength / 4 / kCount;  // The latter in a group.

  /// `sum(group)` gives a vector of sums. `column(floats)` and `row(i)` give the numbers of its
  /// columns and of its rows, in the same lanes.
  LW_INLINE static F32 Join(const Slab& b, float lift, const auto& sum, const auto& column,
                            const auto& row, F32 chain) {
    F32 s = hn::ConvertTo(F32Tag(), sum(0));
    // These are integers below 2^24, so the first two steps are exact.
    if constexpr (kGroups == 2) {
      s = Fma(hn::ConvertTo(F32Tag(), sum(1)), column(b.multipliers[1]),
              Mul(s, column(b.multipliers[0])));
    }
    if constexpr (kZeros) s = Fnma(column(b.terms[0]), row(1), Fma(row(1), lift, s));
    chain = Fma(s, Mul(column(b.factor), row(0)), chain);
    for (int group = 0; kMin && group < kGroups; ++group)
      chain = Fma(column(b.terms[group]), row(1 + group), chain);
    return chain;
  }
};

/// Calls `body(Formula())`.
LW_INLINE void WithFormula(const SlabFormat& f, const auto& body) {
  if (f.length == 16)
    return f.has_zeros ? body(Formula<16, 1, true, false>()) : body(Formula<16, 1, false, false>());
  if (f.groups == 2)
    return f.has_min ? body(Formula<32, 2, false, true>()) : body(Formula<32, 2, false, false>());
  if (f.has_zeros) return body(Formula<32, 1, true, false>());
  f.has_min ? body(Formula<32, 1, false, true>()) : body(Formula<32, 1, false, false>());
}

LW_INLINE void EndChain(const SlabChain& c, F32 chain, int64_t row, int64_t col) {
  float* const sums = c.sums + row * c.pitch;
  Store(Add(c.is_first ? Splat(0) : Load(sums, col, Whole()), chain), sums, col, Whole());
}

/// For units whose sums pass through memory: each group's, for up to 32 rows of two panels.
struct GroupSums {
  int32_t of[kMostSlabs][kMostRows][32];
};

LW_INLINE GroupSums& GroupSumsOf(const SlabChain& c) LW_ANY_MODE {
  return *reinterpret_cast<GroupSums*>(c.room);
}

/// Joins those, for `rows` rows from `first` on.
template <class F>
[[gnu::noinline]] void JoinRows(const SlabChain& given, int64_t first, int64_t rows) {
  const SlabChain c = given;  // Stores cannot change a copy.
  const float lift = c.format.lift;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < 16 * c.panels; col += Lanes()) {
      const char* numbers = c.a + (first + row) * c.row_bytes + kNumbers;
      F32 chain = Splat(0);
      for (int64_t block = 0; block < c.blocks; ++block, numbers += c.block_bytes) {
        chain = F::Join(
            c.slabs[col >> 4][block], lift,
            [&](int group) LW_INLINE_LAMBDA {
              return Load(GroupSumsOf(c).of[block * F::kGroups + group][row], col, Whole());
            },
            [&](const float* floats) LW_INLINE_LAMBDA { return Load(floats, col & 15, Whole()); },
            [&](int i)
                LW_INLINE_LAMBDA { return Splat(reinterpret_cast<const float*>(numbers)[i]); },
            chain);
      }
      EndChain(c, chain, first + row, col);
    }
  }
}

LW_INLINE void JoinRows(const SlabChain& c, int64_t first, int64_t rows) {
  WithFormula(c.format, [&]<class F>(F) LW_INLINE_LAMBDA { JoinRows<F>(c, first, rows); });
}

}  // namespace lw_internal::tile::outer::inline LW_ISA
