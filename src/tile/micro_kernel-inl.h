// The micro-kernel: one body for every arithmetic, and the two loops that walk it over a product.
#pragma once

#include <cstddef>
#include <utility>

#include "core/integers.h"
#include "simd/bundle.h"
#include "simd/dot.h"
#include "tile/arithmetic/arithmetic-inl.h"
#include "tile/prefetch-inl.h"

namespace lw_internal::tile::inline LW_ISA {

/// From the first vector of a step of b to vector `v`, which may be in a later panel.
template <class A>
LW_INLINE int64_t VectorOffset(int64_t v, int64_t panel_stride) {
  const int64_t bytes = Lanes<typename A::Sum>() * A::kBBytes;
  if constexpr (A::kPanelVectors == 0) {
    return (v * bytes >> 6) * panel_stride + (v * bytes & 63);
  } else {
    const auto index = static_cast<uint64_t>(v);
    return static_cast<int64_t>(index / A::kPanelVectors) * panel_stride +
           static_cast<int64_t>(index % A::kPanelVectors) * bytes;
  }
}

#if LW_MULTIPLIES_BY_LANE

/// What `StepByLanes` takes of each row of a.
template <class A>
inline constexpr int kLaneBytes = Min(16, 4 * A::kABytes);

/// The steps in one vector of each row of a. Those and the accumulators leave two registers, so b
/// passes through two vectors at a time, or one if it needs unpacking. Returns the next step of b.
template <class A, int kNr, size_t... kIndex, class... V>
LW_INLINE const char* StepByLanes(const char* a, int64_t a_stride, const char* b, int64_t b_stride,
                                  const auto& offset, std::index_sequence<kIndex...>, V&... sum) {
  constexpr int kAtOnce = 2 / A::kParts, kLanes = kLaneBytes<A> / A::kABytes * A::kParts;
  const auto load_row = [&](int64_t row) LW_INLINE_LAMBDA {
    int64_t bytes = row * a_stride;
    asm("" : "+r"(bytes));  // Keeps it in a register, where clang would add up strides.
    return LoadFactors<kLaneBytes<A>>(a + bytes);
  };
  WithEach<sizeof...(V) / kNr>(load_row, [&](auto... rows) LW_INLINE_LAMBDA {
    Unroll<kLanes * kNr / kAtOnce>([&]<int kTurn>() LW_INLINE_LAMBDA {
      constexpr int kLane = kTurn * kAtOnce / kNr, kFirst = kTurn * kAtOnce % kNr,
                    kPart = kLane % A::kParts;
      const auto first = A::template Load<kPart>(b + offset(kFirst));
      const auto last = A::template Load<kPart>(b + offset(kFirst + kAtOnce - 1));
      ((sum = kIndex % kNr / kAtOnce != kFirst / kAtOnce
                  ? sum
                  : A::template StepByLane<kLane>(Nth<kIndex / kNr>(rows...),
                                                  kIndex % kNr == kFirst ? first : last, sum)),
       ...);
      if (kPart == A::kParts - 1 && kFirst + kAtOnce == kNr) b += b_stride;
    });
  });
  return b;
}

#endif

/// One tile. The accumulators are a parameter pack, since SVE and RVV vectors cannot be in an
/// array.
template <class A, class Rows, int kNr, size_t... kIndex, class... Sum>  // g++ 14 misreads `V`.
LW_INLINE void MultiplyTile(const Tile<A, Rows, kNr>& tile, const char* b,
                            [[maybe_unused]] std::index_sequence<kIndex...> indices, Sum... sum) {
  using Totals = typename A::template Totals<A, Rows, kNr, kIndex...>;
  const Product& p = tile.p;
  const int64_t b_stride = A::StepStride(p), panel_stride = p.b.panel_stride;
  const void* const context = p.context;
  const auto offset = [&](int64_t v) LW_INLINE_LAMBDA { return VectorOffset<A>(v, panel_stride); };
  Rows a(p, tile.first_row);

  const auto step_to = [&](auto last) LW_INLINE_LAMBDA {  // NOLINT(misc-unused-parameters)
    Unroll<A::kParts>([&]<int kPart>() LW_INLINE_LAMBDA {
      A::template BeforePart<kPart, kNr>(b, offset);
      const auto load = [&](int64_t v) LW_INLINE_LAMBDA {
        if constexpr (A::kReadsRagged) {
          if (v == kNr - 1) return A::template LoadLast<kPart>(b + offset(v), last);
        }
        return A::template Load<kPart>(b + offset(v));
      };
      const auto multiply = [&](const auto& vector) LW_INLINE_LAMBDA {
        if constexpr (A::kAddsLate && kNr % 2 == 0) {
          typename A::V pair[2];
          const auto add = [&](size_t i, auto& to) LW_INLINE_LAMBDA {
            if (const int64_t v = tile.Vector(i); v % 2 == 0) {
              pair[0] = A::template Products<kPart>(a[tile.Row(i)], vector(v));
              pair[1] = A::template Products<kPart>(a[tile.Row(i)], vector(v + 1));
            }
            to = AddAfter(pair[i % 2], pair[1], to);
          };
          (add(kIndex, sum), ...);
        } else {
          ((sum = A::template Step<kPart>(a[tile.Row(kIndex)], vector(tile.Vector(kIndex)), sum,
                                          {tile.Col(kIndex), context})),
           ...);
        }
      };
      if constexpr (kNr <= 2 || A::kReloadsB) {
        const auto first = load(0), second = load(Min(1, kNr - 1));
        multiply([&](int64_t v) LW_INLINE_LAMBDA {
          if (kNr > 2 && v == 0) asm volatile("" : "+r"(b));
          return v == 0 ? first : v == 1 ? second : load(v);
        });
      } else {
        multiply(load);
      }
    });
    a.Advance(A::kABytes);
    b += b_stride;
  };
  const auto step = [&]() LW_INLINE_LAMBDA { step_to(Whole()); };
  const auto turn = [&]() LW_INLINE_LAMBDA {
#if LW_MULTIPLIES_BY_LANE
    if constexpr (A::kByLane) {
      Unroll<A::kABytes * 4 / kLaneBytes<A> / A::kParts>([&]<int>() LW_INLINE_LAMBDA {
        b = StepByLanes<A, kNr>(a[0], a.stride(), b, b_stride, offset, indices, sum...);
        a.Advance(kLaneBytes<A>);
      });
    } else
#endif
      // AddressSanitizer's checks make unrolled code slow to compile.
      Unroll<HWY_IS_ASAN ? 1 : A::kUnroll>([&]<int>() LW_INLINE_LAMBDA { step(); });
  };
  const auto repeat = [&](int64_t steps, const auto& body) LW_INLINE_LAMBDA {
    LW_ASSUME(steps > 0);
    const void* const end = a.After(steps, A::kABytes);
    // Each compiler gets the form that it schedules best.
#if HWY_COMPILER_CLANG
#pragma nounroll
    while (a.position() != end) body();
#else
    do body();
    while (a.position() != end);
#endif
  };
  const auto run = [&](int64_t left) LW_INLINE_LAMBDA {
    constexpr bool kMayBeRagged = A::kReadsRagged && kNr <= A::kNr;
    const bool is_ragged = kMayBeRagged && tile.last.lanes != A::Width() && !p.b.is_padded;
    if constexpr (A::kUnroll != 0 &&
                  (kNr >= A::kNr || (kNr == 1 && sizeof...(Sum) == 8 && !A::kByLane))) {
      for (int64_t steps = 0; left >= 4 && !is_ragged; left -= steps) {
        steps = left & -4;
        if (steps >= kPrefetchSteps && p.prefetcher->runs > 0) {
          PrefetchMore(*p.prefetcher);
          steps = kPrefetchSteps;
        }
        repeat(steps, turn);
      }
    }
    if (!Totals::kHasPeriod && left == 0) return;
    if constexpr (kMayBeRagged) {
      // Where a masked load costs no more than another, this loop stands in for the next.
      if (is_ragged || A::kMasksFreely)
        return repeat(left, [&]() LW_INLINE_LAMBDA { step_to(tile.last); });
    }
    repeat(left, step);
  };

  typename Totals::Memory memory;
  Totals totals(tile, memory);
  if constexpr (Totals::kHasPeriod) {
    LW_ASSUME(p.period > 0);
    for (int64_t left = p.steps, period = p.period; left > 0; left -= period) {
      totals.Open(a, b, sum...);
      run(Min(left, period));
      totals.Fold(a, sum...);
    }
  } else {
    totals.Open(a, b, sum...);
    run(p.steps);
  }
  totals.Close(sum...);
}

template <class A, int kMr, int kNr>
LW_INLINE void MultiplyTileAt(const Product& p, int64_t row, int64_t col, const char* b) {
  const Part last = {Min(A::Width(), p.b.cols - col - (kNr - 1) * A::Width())};
  const Tile<A, typename A::template Rows<kMr>, kNr> tile = {p, row, col, last};
  // On RVV, `Zero` is a cast, after which clang may keep an accumulator in memory.
  [&]<size_t... kIndex>(std::index_sequence<kIndex...> indices) LW_INLINE_LAMBDA {
    MultiplyTile(tile, b, indices, ((void)kIndex, hn::Set(Tag<typename A::Sum>(), 0))...);
  }(std::make_index_sequence<size_t{kMr} * kNr>());
}

/// Tiles of one shape, from vector `v` of the columns on, while they are filled but for part of
/// their last vector. The rows of a stay in L1 as b streams past. Returns the next vector.
template <class A, int kMr, int kNr>
[[gnu::noinline]] int64_t MultiplyAcross(const Product& p, int64_t v) {
  LW_ASSUME(p.rows == kMr);
  const int64_t needed = kNr > A::kNr ? kNr * A::Width() : (kNr - 1) * A::Width() + 1;
  for (; p.b.cols - v * A::Width() >= needed; v += kNr)
    MultiplyTileAt<A, kMr, kNr>(p, 0, v * A::Width(),
                                p.b.data + VectorOffset<A>(v, p.b.panel_stride));
  return v;
}

/// Tiles of one shape, from `row` on. Their columns of b stay in L1 as the rows stream past. Only a
/// pair of rows may run over the end. Returns the next row.
template <class A, int kMr, int kNr>
[[gnu::noinline]] int64_t MultiplyDown(const Product& p, int64_t row, int64_t v) {
  const char* b = p.b.data + VectorOffset<A>(v, p.b.panel_stride);
  for (; row + (kMr == 2 ? 1 : kMr) <= p.rows; row += kMr)
    MultiplyTileAt<A, kMr, kNr>(p, row, v * A::Width(), b);
  return row;
}

/// Covers the columns from vector `v` on with the widest tiles that they fill.
template <class A, int kMr, int kNr>
LW_INLINE void CoverColumns(const Product& p, int64_t v) {
  const auto filled = [&]() LW_INLINE_LAMBDA { return p.b.cols > (v + kNr - 1) * A::Width(); };
  if constexpr (A::template Rows<kMr>::kByPointer) {
    for (; filled(); v += kNr)
      MultiplyDown<A, 2, kNr>(p, MultiplyDown<A, A::TallestFor(kNr), kNr>(p, 0, v), v);
  } else if (filled()) {
    v = MultiplyAcross<A, kMr, kNr>(p, v);
  }
  if constexpr (A::VectorsBelow(kNr) > 0) CoverColumns<A, kMr, A::VectorsBelow(kNr)>(p, v);
}

template <class A, int kMr = A::kMr + A::kTallerBy>
void Multiply(const Product& p) {
  if constexpr (A::RowsBelow(kMr) > 0) {
    if (p.rows < kMr) return Multiply<A, A::RowsBelow(kMr)>(p);
  }
  LW_ASSUME(kMr <= A::kMr || p.b.cols <= A::Width());
  CoverColumns<A, kMr, (kMr > A::kMr ? 1 : A::WidestFor(kMr))>(p, 0);
}

template <class A>
TileShape ShapeOf() {
  return {A::kMr, A::kNr * A::Width(), A::Width(), A::WidestFor(1) * A::Width(),
          A::kMr + A::kTallerBy};
}

template <class A>
constexpr MicroKernel MicroKernelOf(Form form = Form::kOwn, int64_t kc = 0) {
  return {ShapeOf<A>, Multiply<A>, form, A::kABytes, A::kInterleave, kc};
}

}  // namespace lw_internal::tile::inline LW_ISA
