// The micro-kernel: a tile of pixels by vectors of output channels, over one chunk of steps.
#pragma once

#include <cstddef>
#include <utility>

#include "core/integers.h"
#include "ops/conv/kernel.h"
#include "simd/bytes.h"
#include "simd/dot.h"
#include "simd/stage.h"

namespace lw_internal::conv::inline LW_ISA {

inline constexpr bool kHasPairDot = HWY_ARCH_X86 && !kEmulatesFma;
inline constexpr bool kFewRegisters = HWY_REGISTERS < 32;
inline constexpr int64_t kMaxBytes = 4 * kMaxLanes;

/// What the forms with 32-bit lanes share.
struct WordForm {
  static constexpr int kSums = kEmulatesFma    ? 8
                               : kFewRegisters ? 12
                                               : 24,
                       kVectors = kEmulatesFma ? 2 : 4;
  static constexpr int kColumnBytes = 4;
  static constexpr bool kNarrow = false;

  /// Expanded weights are strips, each with this many bytes for each step.
  LW_INLINE static int64_t Pitch() { return 4 * Lanes<uint8_t>(); }

  /// `wide` is two vectors of memory, which start as zeros.
  LW_INLINE static void Widen(I32, uint8_t*) {}
  LW_INLINE static void Close(I32 sum, const uint8_t*, const int32_t* from, int32_t* to) {
    Store(Add(sum, Load(from, 0, Whole())), to, 0, Whole());
  }
};

struct Halves : WordForm {
  static constexpr int kSums = kDotSplitsHalves ? 16 : WordForm::kSums;
  LW_INLINE static I32 Step(const char* a, int64_t, I32 weights, const uint8_t*, I32 sum) {
    return DotHalvesAt(a, weights, sum);
  }
};

struct Depthwise : WordForm {
  // NEON widens in two steps, which takes registers.
  static constexpr int kSums = HWY_TARGET_IS_NEON ? 16 : WordForm::kSums;
  LW_INLINE static I32 Step(const char* a, int64_t col, I32 weights, const uint8_t*, I32 sum) {
    const I32 values = LoadBytesAsWords(reinterpret_cast<const uint8_t*>(a) + col);
    return HWY_ARCH_X86 ? DotHalves(values, weights, sum) : hn::MulAdd(values, weights, sum);
  }
};

struct Bytes : WordForm {
#if LW_HAS_BYTE_DOT
  LW_INLINE static I32 Step(const char* a, int64_t, I32 weights, const uint8_t*, I32 sum) {
    return DotBytes(SplatWord(a), weights, sum);
  }
#else
  static constexpr bool kNarrow = true;
  LW_INLINE static I32 Step(const char* a, int64_t, I32 weights, const uint8_t*, I32 sum) {
    return DotPairs(SplatWord(a), weights, sum);
  }
  LW_INLINE static void Widen(I32 sum, uint8_t* wide) {
    StoreBytes(Add(AsWords(LoadBytes(wide)), SumHalves(sum)), wide);
  }
  LW_INLINE static void Close(I32, const uint8_t* wide, const int32_t* from, int32_t* to) {
    WordForm::Close(AsWords(LoadBytes(wide)), wide, from, to);
  }
#endif
};

struct Table {
  static constexpr int kVectors = kMaxBytes < 64 ? 4 : 2;
  static constexpr int kSums = kFewRegisters ? 12 : 16;
  static constexpr int kColumnBytes = 1;
  static constexpr bool kNarrow = true;

  LW_INLINE static int64_t Pitch() { return FilterLayout::kWidth; }

  LW_INLINE static I32 Step(const char* a, int64_t, I32 weights, const uint8_t* table, I32 sum) {
    const uint8_t* row = table + *reinterpret_cast<const uint16_t*>(a);
    return AddBytes(LookupBytes(row, AsBytes(weights)), sum);
  }

  /// One 16-bit sum takes the odd bytes. The other takes both, which saves masking each time.
  LW_INLINE static void Widen(I32 sum, uint8_t* wide) {
    StoreBytes(Add(AsHalves(LoadBytes(wide)), AsHalves(sum)), wide);
    StoreBytes(Add(AsHalves(LoadBytes(wide + kMaxBytes)), ShiftRight<8>(AsHalves(sum))),
               wide + kMaxBytes);
  }

  LW_INLINE static void Close(I32, uint8_t* wide, const int32_t* from, int32_t* to) {
    const U16 odd = AsHalves(LoadBytes(wide + kMaxBytes));
    const U16 even = Sub(AsHalves(LoadBytes(wide)), ShiftLeft<8>(odd));
    auto* ordered = reinterpret_cast<uint16_t*>(wide);
    hn::StoreInterleaved2(even, odd, U16Tag(), ordered);
    LW_UNROLL
    for (int64_t i = 0; i < 4; ++i) {
      const I32 sum =
          hn::PromoteTo(I32Tag(), hn::LoadU(hn::Rebind<uint16_t, I32Tag>(), ordered + i * Lanes()));
      Store(Add(sum, Load(from, i * Lanes(), Whole())), to, i * Lanes(), Whole());
    }
  }
};

/// Where a strip's first step has the weights for `col`.
template <class F>
LW_INLINE int64_t WeightsOffset(int64_t col, int64_t steps) {
  const int64_t byte = col * F::kColumnBytes, within = byte & (F::Pitch() - 1);
  return (byte - within) * steps + within;
}

template <class F, int kVectors, size_t... kIndex, class... V>
LW_INLINE void MultiplyTile(const Tiles& t, int64_t first, int64_t col, const char* weights,
                            std::index_sequence<kIndex...>, V... sum) {
  constexpr size_t kPixels = sizeof...(V) / kVectors;
  const int64_t width = Lanes<uint8_t>() / F::kColumnBytes;
  const auto vector = [](size_t i) LW_INLINE_LAMBDA { return static_cast<int64_t>(i % kVectors); };
  const char* pixels[kPixels];
  ((pixels[kIndex / kVectors] = t.pixels[first + static_cast<int64_t>(kIndex / kVectors)]), ...);
  alignas(kAlignment) uint8_t wide[sizeof...(V)][2 * kMaxBytes];
  if constexpr (F::kNarrow) {
    ((StoreBytes(sum, wide[kIndex]), StoreBytes(sum, wide[kIndex] + kMaxBytes)), ...);
  }

  const int64_t steps = t.steps;
  const auto apart = [&](int64_t v) LW_INLINE_LAMBDA { return WeightsOffset<F>(v * width, steps); };
  const uint8_t* const table = t.table;
  const int64_t* offset = t.offsets;
  for (int64_t left = steps; left > 0; left -= t.period) {
    ((sum = hn::Zero(I32Tag())), ...);
    const int64_t* const end = offset + Least(left, t.period);
    do {
      const int64_t at = *offset;
      const I32 first_weights = AsWords(LoadBytes(weights));
      const I32 second_weights = AsWords(LoadBytes(weights + apart(kVectors > 1 ? 1 : 0)));
      const auto weights_of = [&](int64_t v) LW_INLINE_LAMBDA {
        // With no registers left for them, each pixel takes the others from memory again.
        if (kFewRegisters && kVectors > 2 && v == 0) asm volatile("" : "+r"(weights));
        return v == 0   ? first_weights
               : v == 1 ? second_weights
                        : AsWords(LoadBytes(weights + apart(v)));
      };
      ((sum = F::Step(pixels[kIndex / kVectors] + at, col + vector(kIndex) * width,
                      weights_of(vector(kIndex)), table, sum)),
       ...);
      weights += F::Pitch();
    } while (++offset != end);
    if constexpr (!F::kNarrow) break;
    asm volatile("" : : "r"(wide) : "memory");  // Keeps the wide sums out of the registers.
    (F::Widen(sum, wide[kIndex]), ...);
  }

  const int32_t* const from = t.from + first * t.from_stride + col;
  const int64_t from_stride = t.from_stride;
  const int64_t* const to_offsets = t.to_offsets + first;
  char* const to = t.to + 4 * col;
  (F::Close(
       sum, wide[kIndex],
       from + static_cast<int64_t>(kIndex / kVectors) * from_stride + vector(kIndex) * width,
       reinterpret_cast<int32_t*>(to + to_offsets[kIndex / kVectors]) + vector(kIndex) * width),
   ...);
}

/// Runs tiles from pixel `first` on, and returns the next pixel. Only a pair may run over the end.
template <class F, int kPixels, int kVectors>
[[gnu::noinline]] int64_t MultiplyPixels(const Tiles& t, int64_t first, int64_t col) {
  const char* weights = t.weights + WeightsOffset<F>(col, t.steps);
  for (; first + (kPixels == 2 ? 1 : kPixels) <= t.count; first += kPixels) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...> indices) LW_INLINE_LAMBDA {
      MultiplyTile<F, kVectors>(t, first, col, weights, indices,
                                ((void)kIndex, hn::Zero(I32Tag()))...);
    }(std::make_index_sequence<size_t{kPixels} * kVectors>());
  }
  return first;
}

/// Each pixel of a tile takes a scalar register.
inline constexpr int kMostPixels = kFewRegisters ? 6 : 8;

template <class F, int kVectors = F::kVectors>
void Multiply(const Tiles& t, int64_t col) {
  const int64_t width = Lanes<uint8_t>() / F::kColumnBytes;
  for (; t.cols - col > (kVectors - 1) * width; col += kVectors * width)
    MultiplyPixels<F, 2, kVectors>(
        t, MultiplyPixels<F, Least(F::kSums / kVectors, kMostPixels), kVectors>(t, 0, col), col);
  if constexpr (kVectors > 1) Multiply<F, kVectors - 1>(t, col);
}

template <class F>
void Multiply(const Tiles& t) {
  Multiply<F>(t, 0);
}

template <class F, bool kIsBuilt = true>
constexpr Method MethodOf(int cost) {
  if constexpr (kIsBuilt) {
    return {Multiply<F>, F::kVectors, cost};
  } else {
    return {};
  }
}

}  // namespace lw_internal::conv::inline LW_ISA
