// An arithmetic is all that differs between the micro-kernel's builds: one step, its tile shapes,
// and what becomes of its accumulators. Each derives from `Arithmetic`, and adds two functions:
//
//     Load<kPart>(b)                       one vector of a step's columns of b
//     Step<kPart>(a, loaded, sum, place)   `sum`, plus their products with one row's part of the
//     step
#pragma once

#include <cstddef>

#include "core/assume.h"
#include "simd/by_lane.h"
#include "simd/row.h"
#include "tile/rows-inl.h"

namespace lw_internal::tile::inline LW_ISA {

inline constexpr bool kFewRegisters = HWY_REGISTERS < 32;
/// A masked load or store of any type costs no more than another, so one code serves for both.
inline constexpr bool kMasksAnything =
    HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 && !HWY_MEM_OPS_MIGHT_FAULT;

/// The first column of the vector that a step works on, and the product's `context`.
struct Place {
  int64_t col;
  const void* context;
};

/// A tile's accumulators are numbered along its rows. `last` is the width of each row's last
/// vector.
template <class A, class Rows, int kNr>
struct Tile {
  using Sum = typename A::Sum;
  const Product& p;
  int64_t first_row, first_col;
  Part last;

  LW_INLINE static int64_t Row(size_t i) { return static_cast<int64_t>(i / kNr); }
  LW_INLINE static int64_t Vector(size_t i) { return static_cast<int64_t>(i % kNr); }
  LW_INLINE int64_t Col(size_t i) const { return first_col + Vector(i) * A::Width(); }
  LW_INLINE static const Sum* Start(const Product& of, int64_t row, int64_t col) {
    return reinterpret_cast<const Sum*>(of.start + row * of.start_stride) + col;
  }

  /// Calls `body(i, to, from)` with each accumulator's place in the sums and in the starts. It
  /// works from copies, or each store would make the compiler read the product again.
  template <size_t... kIndex, class Body>
  LW_INLINE void ForEach(const Body& body) const {
    const Product own = p;
    (body.template operator()<kIndex>(
         reinterpret_cast<Sum*>(own.sums + Rows::SumsOffset(own, first_row + Row(kIndex))) +
             Col(kIndex),
         [&]() LW_INLINE_LAMBDA { return Start(own, first_row + Row(kIndex), Col(kIndex)); }),
     ...);
  }
};

/// Totals that never leave the accumulators until the tile is done.
///
/// Any `Totals` has these members. The micro-kernel calls `Open` and `Fold` around each period, and
/// `Close` at the end.
template <class A, class Rows, int kNr, size_t... kIndex>
class InRegisters {
 public:
  static constexpr bool kHasPeriod = false;

  /// Arrays stay out of the class, so that its other members can live in registers.
  struct Memory {};

  LW_INLINE InRegisters(const Tile<A, Rows, kNr>& tile, Memory&) : tile_(tile) {}

  template <class... V>
  LW_INLINE void Open(const Rows&, const char*& /*b*/, V&... sum) const {
    LW_ASSUME(Rows::kByPointer || A::kResumes || tile_.p.start == nullptr);
    if (Rows::kByPointer || (A::kResumes && tile_.p.start != nullptr)) {
      ((sum = Load(tile_.Start(tile_.p, tile_.first_row + tile_.Row(kIndex), tile_.Col(kIndex)), 0,
                   Whole())),
       ...);
    } else if (tile_.p.steps >= 8) {
      // The old sums arrive while the products are computed.
      tile_.template ForEach<kIndex...>([]<size_t>(auto* to, const auto&)
                                            LW_INLINE_LAMBDA { __builtin_prefetch(to, 1); });
    }
  }

  template <class... V>
  LW_INLINE void Fold(Rows&, V...) const {}

  template <class... V>
  LW_INLINE void Close(V... sum) const {
    const auto store = [&](bool accumulate, auto last) LW_INLINE_LAMBDA {
      tile_.template ForEach<kIndex...>([&]<size_t kAt>(auto* to, const auto&) LW_INLINE_LAMBDA {
        const auto value = A::Close(Nth<kAt>(sum...));
        const auto put = [&](auto width) LW_INLINE_LAMBDA {
          Store(accumulate ? Add(Load(to, 0, width), value) : value, to, 0, width);
        };
        if constexpr (kAt % kNr == kNr - 1) {
          put(last);
        } else {
          put(Whole());
        }
      });
    };
    if constexpr (Rows::kByPointer) {
      store(false, Whole());
    } else if ((kMasksAnything && kNr < A::kNr) ||
               (kNr <= A::kNr && tile_.last.lanes != A::Width())) {
      store(tile_.p.accumulate, tile_.last);
    } else {
      tile_.p.accumulate ? store(true, Whole()) : store(false, Whole());
    }
  }

 private:
  const Tile<A, Rows, kNr>& tile_;
};

/// The defaults, for accumulators of type T.
template <class T>
struct Arithmetic {
  using Sum = T;
  using V = hn::Vec<Tag<T>>;
  template <int kMr>
  using Rows = StridedRows<>;
  template <class A, class Rows, int kNr, size_t... kIndex>
  using Totals = InRegisters<A, Rows, kNr, kIndex...>;

  // The tile, in rows and vectors. Its accumulators, one step of b and one element of a must fit in
  // registers: 24 + 4 + 1 of 32, or 12 + 2 + 1 of 16. An emulated multiply-add needs most for
  // itself.
  static constexpr int kMr = kEmulatesFma ? 2 : 6;
  static constexpr int kNr = kEmulatesFma || kFewRegisters ? 2 : 4;
  /// Hiding latency takes eight accumulators, so one or two rows span several panels.
  static constexpr int WidestFor(int rows) {
    return kEmulatesFma || rows * kNr >= 8 ? kNr : 8 / rows;
  }
  /// For the same reason, a tile of one vector may have this many rows more.
  static constexpr int kTallerBy = 0;
  /// The next smaller tiles that are built. Zero vectors means that columns come in whole tiles.
  static constexpr int RowsBelow(int rows) { return rows - 1; }
  static constexpr int VectorsBelow(int vectors) { return vectors > kNr ? kNr : vectors - 1; }

  /// The columns in one vector of accumulators.
  LW_INLINE static int64_t Width() { return Lanes<T>(); }
  /// The vectors in one step of a panel; or zero if that is 64 bytes at any vector length.
  static constexpr int kPanelVectors = kNr;
  LW_INLINE static int64_t StepStride(const Product& p) { return p.b.step_stride; }

  static constexpr int64_t kInterleave = 1;      // The k in a step.
  static constexpr int kParts = 1;               // Multiply-adds in a step, for each accumulator.
  static constexpr int64_t kABytes = sizeof(T);  // What a step takes of a row of a,
  static constexpr int64_t kBBytes = sizeof(T);  // and of each lane of b.
  static constexpr int kUnroll =
      kEmulatesFma ? 0 : 4;  // Steps in a turn. Zero also never prefetches.
  static constexpr bool kByLane = LW_MULTIPLIES_BY_LANE;  // `StepByLane` can stand for `Step`.
  static constexpr bool kReloadsB = false;     // Each row loads all but two vectors of b again.
  static constexpr bool kResumes = false;      // With rows by stride, it takes a `start`.
  static constexpr bool kReadsRagged = false;  // It has `LoadLast`, so b needs no padding.
  /// `Step` adds `Products(a, loaded)`, and two of those come before their additions. On Zen 3, an
  /// addition that follows each multiplication takes the next one's pipe, and costs a quarter.
  static constexpr bool kAddsLate = false;

  /// `offset(v)` leads from `b` to vector v of the tile's `kVectors`.
  template <int kPart, int kVectors>
  LW_INLINE static void BeforePart(const char*& b, const auto& /*offset*/) {
    // There are no registers to keep b's words in, so each part must load them again.
    // On RVV, this also stops clang from loading several steps ahead.
    if constexpr (kPart > 0 || HWY_TARGET == HWY_RVV) asm volatile("" : "+r"(b));
  }
#if LW_MULTIPLIES_BY_LANE
  template <int kLane>
  LW_INLINE static V StepByLane(U8 a, V b, V sum) {
    return AddProductByLane<kLane>(a, b, sum);
  }
#endif
  LW_INLINE static V Close(V sum) { return sum; }
};

LW_INLINE auto LoadWords(const char* from) {
  return Load(reinterpret_cast<const int32_t*>(from), 0, Whole());
}

}  // namespace lw_internal::tile::inline LW_ISA
