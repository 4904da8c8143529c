// RVV has no dot product, but can add a row of bytes, times a scalar, to 16-bit sums. So small
// weights are turned until each k is such a row, and the loop is nothing but those outer products.
#pragma once

#include "simd/bundle.h"
#include "simd/unroll.h"
#include "tile/outer/join-inl.h"

namespace lw_internal::tile::outer::inline LW_ISA {

/// 16 products with activations then fit in 16 bits.
inline constexpr int kLargestWeight = 16;
/// Fewer rows would wait on their sums.
inline constexpr int kRows = 6, kCols = 32;

/// Both panels' weights for each k. They follow the groups' sums in the room.
LW_INLINE int8_t* Turned(const SlabChain& c, int64_t k) {
  return reinterpret_cast<int8_t*>(c.room + sizeof(GroupSums)) + k * kCols;
}

LW_INLINE void TurnLines(const Slab& slab, int64_t lines, int8_t* to) {
  for (int64_t i = 0; i < lines; ++i) {
    const vint8m1x4_t rows = __riscv_vlseg4e8_v_i8m1x4(slab.lines[i], 16);
    Unroll<4>([&]<int kRow>() LW_INLINE_LAMBDA {
      __riscv_vse8(to + (4 * i + kRow) * kCols, __riscv_vget_i8m1(rows, kRow), 16);
    });
  }
}

/// Sixteen k. `to` is the first row's sums.
template <size_t... kRow, class... V>
LW_INLINE void SumSixteen(const char* const* rows, int64_t offset, const int8_t* b, size_t cols,
                          bool adds, int32_t* to, std::index_sequence<kRow...>, V... sum) {
  const char* a[] = {rows[kRow] + offset...};
#pragma GCC unroll 1
  for (int half = 0; half < 2; ++half) {
    Unroll<8>([&]<int kStep>() LW_INLINE_LAMBDA {
      KeepLoadsBelow();
      const vint8m2_t weights = __riscv_vle8_v_i8m2(b, cols);
      ((sum = __riscv_vwmacc(sum, static_cast<int8_t>(a[kRow][kStep]), weights, cols)), ...);
      b += kCols;
    });
    for (const char*& row : a) {
      row += 8;
      asm("" : "+r"(row));  // Or clang would add an index to each, for each load.
    }
  }
  const auto put = [&](int32_t* own, vint16m4_t narrow) LW_INLINE_LAMBDA {
    __riscv_vse32(own,
                  adds ? __riscv_vwadd_wv(__riscv_vle32_v_i32m8(own, cols), narrow, cols)
                       : __riscv_vwcvt_x(narrow, cols),
                  cols);
  };
  (put(to + kCols * kRow, sum), ...);
}

[[gnu::noinline]] inline void SumGroups(const SlabChain& given, int64_t first) {
  const SlabChain c = given;  // Stores cannot change a copy.
  const int64_t length = c.format.length, groups = c.format.groups;
  const auto cols = static_cast<size_t>(16 * c.panels);
  const char* rows[kRows];
  for (int64_t i = 0; i < kRows; ++i) rows[i] = c.a + Least(first + i, c.rows - 1) * c.row_bytes;
  for (int64_t block = 0; block < c.blocks; ++block) {
    for (int64_t k = 0; k < length; k += 16) {
      const int64_t group = groups == 2 ? 2 * block + k / 16 : block;
      WithEach<kRows>([&](int) LW_INLINE_LAMBDA { return __riscv_vmv_v_x_i16m4(0, cols); },
                      [&](auto... sum) LW_INLINE_LAMBDA {
                        SumSixteen(rows, block * c.block_bytes + k, Turned(c, block * length + k),
                                   cols, groups == 1 && k > 0, GroupSumsOf(c).of[group][0],
                                   std::make_index_sequence<kRows>(), sum...);
                      });
    }
  }
}

inline void MultiplySlabs(const SlabChain& c) {
  for (int64_t panel = 0; panel < c.panels; ++panel) {
    for (int64_t block = 0; block < c.blocks; ++block) {
      TurnLines(c.slabs[panel][block], c.format.length / 4,
                Turned(c, block * c.format.length) + 16 * panel);
    }
  }
  for (int64_t row = 0; row < c.rows; row += kRows) {
    SumGroups(c, row);
    JoinRows(c, row, Least(kRows, c.rows - row));
  }
}

inline constexpr Kernels kKernels = [] {
  Kernels kernels = {};
  kernels.slabs = {nullptr, MultiplySlabs, kLargestWeight, false};
  return kernels;
}();

}  // namespace lw_internal::tile::outer::inline LW_ISA
