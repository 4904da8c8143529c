// Weights in GGUF's formats as slabs.
#pragma once

#include "tile/gguf/floats-inl.h"

namespace lw_internal::tile::gguf::inline LW_ISA {

inline SlabFormat DescribeSlabs(const QuantizedLayout& q) {
  const Format& f = FormatOf(q.bits);
  return {.length = 32,
          .groups = 32 / f.group,
          .has_min = f.min >= 0,
          .largest = IsWide(f)              ? 128
                     : f.codes.width() == 6 ? 32
                                            : 16};
}

template <lw_bits kName>
void FillSlabs(const quantized::SlabFilling& f) {
  using S = Stored<kName>;
  const int64_t panel_bytes = f.layout.k / S::kFormat.length * S::kBytes;
#pragma GCC unroll 1
  for (int64_t i = 0; i < f.blocks; ++i) {
    Slab& slab = f.to[i];
    const int64_t k = 32 * (f.first + i), part = k % S::kFormat.length / 32;
    const char* const block = BlockAt<S>(f.layout, f.body, k, f.col);
    // The next panels but one follow soon.
    for (int64_t line = 0; line < S::kBytes / S::kParts; line += 64) {
      Prefetch(reinterpret_cast<uintptr_t>(block) +
               static_cast<uintptr_t>(2 * panel_bytes + part * S::kBytes / S::kParts + line));
    }
    slab.codes = nullptr;
#pragma GCC unroll 1
    for (int64_t col = 0; col < kPanelWidth; col += Lanes()) {
      const S from(block, static_cast<int>(32 * part), col);
      Unroll<8>([&]<int kQuad>() LW_INLINE_LAMBDA {
        StoreBytes(Sub(AsBytes(from.template Operand<kQuad>()), Excess(S::kFormat)),
                   slab.lines[kQuad] + 4 * col);
      });
      Store(from.Factor(), slab.factor, col, Whole());
      for (int group = 0; group < S::M::kGroups; ++group) {
        if constexpr (S::M::kHasMin) Store(from.Offset(group), slab.terms[group], col, Whole());
        if constexpr (S::M::kGroups == 2)
          Store(hn::ConvertTo(F32Tag(), from.Scale(group)), slab.multipliers[group], col, Whole());
      }
    }
  }
}

}  // namespace lw_internal::tile::gguf::inline LW_ISA
