// The engine's micro-kernel, with pixels as its rows.
#pragma once

#include "ops/conv/fp/close-inl.h"
#include "tile/arithmetic/floats-inl.h"
#include "tile/micro_kernel-inl.h"

namespace lw_internal::conv::fp::inline LW_ISA {

/// The micro-kernel's totals, where the product's context is its `Outputs`.
template <class A, class Rows, int kNr, size_t... kIndex>
class ToOutputs {
 public:
  static constexpr bool kHasPeriod = false;
  struct Memory {};

  LW_INLINE ToOutputs(const Tile<A, Rows, kNr>& tile, Memory&) : tile_(tile) {}

  /// The lines of y arrive while the products are computed.
  template <class... V>
  LW_INLINE void Open(const Rows&, const char*&, V&...) const {
    const FusedEpilogue* e = outputs().epilogue;
    if (e == nullptr) return;
    const auto prefetch = [&](size_t i) LW_INLINE_LAMBDA {
      if (tile_.Vector(i) * kMaxLanes % 16 != 0) return;
      const int64_t row = tile_.first_row + tile_.Row(i);
      __builtin_prefetch(e->y + e->y_offsets[row] + 4 * tile_.Col(i), 1);
    };
    (prefetch(kIndex), ...);
  }
  template <class... V>
  LW_INLINE void Fold(Rows&, V...) const {}
  template <class... V>
  LW_INLINE void Close(V... sum) const {
    CloseTile<kNr>(outputs(), tile_.first_row, tile_.p.rows, tile_.first_col,
                   std::index_sequence<kIndex...>(), sum...);
  }

 private:
  LW_INLINE const Outputs& outputs() const { return *static_cast<const Outputs*>(tile_.p.context); }

  const Tile<A, Rows, kNr>& tile_;
};

struct Pixels : Floats<float> {
  template <int kRows>
  using Rows = ListedRows<kRows>;
  template <class A, class ItsRows, int kVectors, size_t... kIndex>
  using Totals = ToOutputs<A, ItsRows, kVectors, kIndex...>;
  static constexpr int kPanelVectors = 0;
  static constexpr bool kByLane = false, kReadsRagged = false;
  LW_INLINE static int64_t StepStride(const Product&) { return 64; }
};

template <int kMr, int kNr>
[[gnu::noinline]] void MultiplyRows(const Product& p, int64_t row, int64_t end, int64_t v) {
  const char* b = p.b.data + VectorOffset<Pixels>(v, p.b.panel_stride);
  for (; row < end; row += kMr) MultiplyTileAt<Pixels, kMr, kNr>(p, row, v * Lanes(), b);
}

/// Covers the columns from vector `v` on. Each tile's part of b stays in L1 as the rows stream
/// past.
template <int kNr>
LW_INLINE void CoverPixels(const Product& p, int64_t v, const char* next) {
  // Fewer than eight accumulators would wait on their latency.
  constexpr int kMr = kNr == 1 && !kEmulatesFma ? 8 : Pixels::kMr;
  const int64_t width = kNr * Lanes();
  for (; p.b.cols > (v + kNr - 1) * Lanes(); v += kNr) {
    const int64_t left = p.b.cols - (v + kNr) * Lanes();
    const char* ahead =
        left > 0 ? p.b.data + VectorOffset<Pixels>(v + kNr, p.b.panel_stride) : next;
    const int64_t runs = ahead == nullptr ? 0 : CeilDiv(width, 16);
    *p.prefetcher = {
        reinterpret_cast<uintptr_t>(ahead),          0, p.steps * 64, p.b.panel_stride, runs,
        CeilDiv(kPrefetchSteps * runs * kMr, p.rows)};
    int64_t end = p.rows;
    if constexpr (kMr == 6 && kNr == Pixels::kNr) {
      // So one or two tiles of four rows take what is left, or that and one tile more.
      const int64_t rest = end % kMr;
      end -= rest == 0 || rest == 5 ? 0 : rest > 2 || end < kMr ? rest : rest + kMr;
      MultiplyRows<kMr, kNr>(p, 0, end, v);
      if (end < p.rows) MultiplyRows<4, kNr>(p, end, p.rows, v);
    } else {
      MultiplyRows<kMr, kNr>(p, 0, end, v);
    }
  }
  if constexpr (kNr > 1) CoverPixels<kNr / 2>(p, v, next);
}

inline void MultiplyPixels(const Product& product, const Outputs& outputs, const char* next) {
  Prefetcher prefetcher;
  Product p = product;
  p.context = &outputs;
  p.prefetcher = &prefetcher;
  CoverPixels<Pixels::kNr>(p, 0, next);
}

}  // namespace lw_internal::conv::fp::inline LW_ISA
