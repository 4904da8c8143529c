// Small integers by small integers, with rows by pointer. Both sides were expanded for the
// arithmetic beforehand, which is cheap where, as in convolution, each is used many times.
#pragma once

#include "core/integers.h"
#include "simd/stage.h"
#include "tile/arithmetic/bytes-inl.h"

namespace lw_internal::tile::inline LW_ISA {

inline constexpr int64_t kMaxBytes = 4 * kMaxLanes;
inline constexpr int kWordSums = kEmulatesFma ? 8 : kFewRegisters ? 12 : 24;

/// Makes `Base` take rows by pointer, in tiles of up to `kSums` accumulators and `kVectors`
/// vectors.
template <class Base, int kSums = kWordSums, int kVectors = kEmulatesFma ? 2 : 4>
struct ByPointer : Base {
  template <int kMr>
  using Rows = ListedRows<kMr>;

  /// Each row of a tile takes a scalar register.
  static constexpr int TallestFor(int vectors) {
    return static_cast<int>(Min(kSums / vectors, kFewRegisters ? 6 : 8));
  }
  static constexpr int kNr = kVectors, kMr = kSums / kVectors;
  static constexpr int WidestFor(int) { return kNr; }
  static constexpr int RowsBelow(int) { return 0; }
  static constexpr int VectorsBelow(int vectors) { return vectors - 1; }

  static constexpr int kPanelVectors = 4, kUnroll = 0;
  LW_INLINE static int64_t StepStride(const Product&) { return 4 * Lanes<uint8_t>(); }
  static constexpr bool kByLane = false, kReloadsB = kFewRegisters;
  template <int kPart, int>
  LW_INLINE static void BeforePart(const char*&, const auto&) {}
};

/// Stores `v` at `total`, or adds it to what is there.
template <bool kAdds, class V>
LW_INLINE void KeepIn(V v, uint8_t* total) {
  StoreBytes(kAdds ? Add(hn::BitCast(hn::DFromV<V>(), LoadBytes(total)), v) : v, total);
}

/// Totals in memory, for accumulators whose lanes are narrower than 32 bits. The arithmetic's
/// `Widen` keeps one in up to two vectors of memory, and its `Finish` makes sums of those.
template <class A, class Rows, int kNr, size_t... kIndex>
class Widened {
 public:
  static constexpr bool kHasPeriod = true;

  struct Memory {
    alignas(kAlignment) uint8_t wide[sizeof...(kIndex)][2 * kMaxBytes];
  };

  LW_INLINE Widened(const Tile<A, Rows, kNr>& tile, Memory& memory)
      : tile_(tile), wide_(memory.wide) {}

  template <class... V>
  LW_INLINE void Open(const Rows&, const char*&, V&... sum) const {
    ((sum = hn::Zero(I32Tag())), ...);
  }

  template <class... V>
  LW_INLINE void Fold(Rows&, V... sum) {
    asm volatile("" : : "r"(wide_) : "memory");  // Keeps the totals out of the registers.
    if (std::exchange(is_empty_, false)) {
      (A::template Widen<false>(sum, wide_[kIndex]), ...);
    } else {
      (A::template Widen<true>(sum, wide_[kIndex]), ...);
    }
  }

  template <class... V>
  LW_INLINE void Close(V...) {
    if (is_empty_) __builtin_memset(wide_, 0, sizeof(Memory));
    tile_.template ForEach<kIndex...>([&]<size_t kAt>(int32_t* to, const auto& start)
                                          LW_INLINE_LAMBDA { A::Finish(wide_[kAt], start(), to); });
  }

 private:
  const Tile<A, Rows, kNr> tile_;
  uint8_t (*wide_)[2 * kMaxBytes];
  bool is_empty_ = true;
};

/// Two k to a step, as 16-bit integers.
struct Shorts : ByPointer<Words, kDotSplitsHalves ? 16 : kWordSums> {
  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place) {
    return DotHalvesAt(a, b, sum);
  }
};

/// One k to a step, with a byte of a for each column. NEON widens in two steps, which takes
/// registers.
struct Depthwise : ByPointer<Words, HWY_TARGET_IS_NEON ? 16 : kWordSums, kFewRegisters ? 2 : 4> {
  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place place) {
    const I32 values = LoadBytesAsWords(reinterpret_cast<const uint8_t*>(a) + place.col);
    return HWY_ARCH_X86 ? DotHalves(values, b, sum) : hn::MulAdd(values, b, sum);
  }
};

/// With a word's worth of a for each column: four bytes for a dot instruction, or else two.
struct Grouped : ByPointer<Words, kDotSplitsHalves && !LW_HAS_BYTE_DOT ? 12 : kWordSums,
                           kFewRegisters ? 2 : 4> {
  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place place) {
#if LW_HAS_BYTE_DOT
    return DotBytes(LoadWords(a + 4 * place.col), b, sum);
#else
    const auto pairs = hn::LoadU(hn::Rebind<uint8_t, U16Tag>(),
                                 reinterpret_cast<const uint8_t*>(a) + 2 * place.col);
    return DotHalves(AsWords(hn::PromoteTo(U16Tag(), pairs)), b, sum);
#endif
  }
};

#if LW_HAS_BYTE_DOT

struct SmallBytes : ByPointer<Bytes> {};

#else

/// Four k to a step, whose products are small enough to add up in 16 bits for a period.
struct SmallBytes : ByPointer<Words> {
  template <class A, class Rows, int kVectors, size_t... kIndex>
  using Totals = Widened<A, Rows, kVectors, kIndex...>;

  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place) {
    return DotPairs(SplatWord(a), b, sum);
  }
  template <bool kAdds>
  LW_INLINE static void Widen(I32 sum, uint8_t* wide) {
    KeepIn<kAdds>(SumHalves(sum), wide);
  }
  LW_INLINE static void Finish(const uint8_t* wide, const int32_t* start, int32_t* to) {
    Store(Add(AsWords(LoadBytes(wide)), lw_internal::Load(start, 0, Whole())), to, 0, Whole());
  }
};

#ifdef LW_HAS_REDUCED_BYTES
/// Where only one pair of products fits in 16 bits.
struct PairedBytes : ByPointer<ReducedBytes, kFewRegisters ? 8 : 24, kFewRegisters ? 2 : 4> {};
#endif

#endif

/// A step's part of a is the 16-bit offset of a row of the table, and each byte of b indexes that
/// row in one shuffle (after Ganji et al., "DeepGEMM", 2023). Entries add up in bytes for a period.
struct Table : ByPointer<Words, kFewRegisters ? 12 : 16, kMaxBytes == 64 ? 2 : 4> {
  template <class A, class Rows, int kVectors, size_t... kIndex>
  using Totals = Widened<A, Rows, kVectors, kIndex...>;

  LW_INLINE static int64_t Width() { return Lanes<uint8_t>(); }
  static constexpr int kPanelVectors = 0;
  LW_INLINE static int64_t StepStride(const Product&) { return 64; }

  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, Place place) {
    const uint8_t* row =
        static_cast<const uint8_t*>(place.context) + *reinterpret_cast<const uint16_t*>(a);
    return AddBytes(LookupBytes(row, AsBytes(b)), sum);
  }

  /// One 16-bit total takes the odd bytes. The other takes both, which saves masking each time.
  template <bool kAdds>
  LW_INLINE static void Widen(I32 sum, uint8_t* wide) {
    KeepIn<kAdds>(AsHalves(sum), wide);
    KeepIn<kAdds>(ShiftRight<8>(AsHalves(sum)), wide + kMaxBytes);
  }

  LW_INLINE static void Finish(uint8_t* wide, const int32_t* start, int32_t* to) {
    const U16 odd = AsHalves(LoadBytes(wide + kMaxBytes));
    const U16 even = Sub(AsHalves(LoadBytes(wide)), ShiftLeft<8>(odd));
    auto* ordered = reinterpret_cast<uint16_t*>(wide);
    hn::StoreInterleaved2(even, odd, U16Tag(), ordered);
    LW_UNROLL
    for (int64_t i = 0; i < 4; ++i) {
      const I32 sum =
          hn::PromoteTo(I32Tag(), hn::LoadU(hn::Rebind<uint16_t, I32Tag>(), ordered + i * Lanes()));
      Store(Add(sum, lw_internal::Load(start, i * Lanes(), Whole())), to, i * Lanes(), Whole());
    }
  }
};

}  // namespace lw_internal::tile::inline LW_ISA
