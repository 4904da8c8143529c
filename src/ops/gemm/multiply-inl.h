// The micro-kernel. A tile's rows of a stay in L1 and are broadcast from where they lie, while b
// streams from L2. So a needs no packing, and c is walked along its rows.
//
// An `Arithmetic` gives the type of the sums, and splits a step into `kParts` multiply-adds. Each
// is a `Step`; or, where a factor can come from a lane, a product with what `Unpack` loads of b.
#pragma once

#include <cstddef>
#include <utility>

#include "core/integers.h"
#include "ops/gemm/method.h"
#include "simd/bundle.h"
#include "simd/by_lane.h"
#include "simd/row.h"
#include "simd/unroll.h"

namespace lw_internal::gemm::inline LW_ISA {

// The sums, one row of b and one element of a must fit in registers: 24 + 4 + 1 of 32, or
// 12 + 2 + 1 of 16. An emulated multiply-add needs most of the registers for itself.
inline constexpr int kTileRows = kEmulatesFma ? 2 : 6;
inline constexpr int kTileVectors = kEmulatesFma || HWY_REGISTERS < 32 ? 2 : 4;

/// Hiding latency takes eight sums, so one or two rows span several tiles.
template <int kRows>
inline constexpr int kWideVectors =
    kEmulatesFma || kRows * kTileVectors >= 8 ? kTileVectors : 8 / kRows;

template <class T>
LW_INLINE T ReadUnaligned(const char* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

LW_INLINE void FetchMore(Fetcher& f) {
  int64_t offset = f.offset;
  for (const int64_t end = offset + f.rate * 64; offset < end; offset += 64) {
    Prefetch<2>(f.run + static_cast<uintptr_t>(offset));
  }
  f.offset = offset;
  if (offset < f.run_bytes) return;
  f.run += static_cast<uintptr_t>(f.pitch);
  f.offset = 0;
  --f.runs;
}

#if LW_MULTIPLIES_BY_LANE

/// The steps in 16 bytes of each row of a. Those and the sums leave two registers, so b passes
/// through two vectors at a time, or one if it needs unpacking. Returns the next row of b.
template <class Arithmetic, int kVectors, size_t... kIndex, class... V>
LW_INLINE const char* StepByLanes(const char* a, int64_t a_stride, const char* b, int64_t b_stride,
                                  const auto& vector_of, std::index_sequence<kIndex...>,
                                  V&... sum) {
  constexpr int kParts = Arithmetic::kParts, kAtOnce = 2 / kParts;
  constexpr int kLanes = 16 / Arithmetic::kABytes * kParts;
  const auto load_row = [&](int64_t row) LW_INLINE_LAMBDA {
    int64_t offset = row * a_stride;
    asm("" : "+r"(offset));  // Keeps it in a register, where clang would add up strides.
    return LoadFactors(a + offset);
  };
  WithEach<sizeof...(V) / kVectors>(load_row, [&](auto... rows) LW_INLINE_LAMBDA {
    Unroll<kLanes * kVectors / kAtOnce>([&]<int kTurn>() LW_INLINE_LAMBDA {
      constexpr int kLane = kTurn * kAtOnce / kVectors, kFirst = kTurn * kAtOnce % kVectors;
      const auto first = Arithmetic::Unpack(vector_of(b, kFirst), kLane % kParts);
      const auto last = Arithmetic::Unpack(vector_of(b, kFirst + kAtOnce - 1), kLane % kParts);
      ((sum = kIndex % kVectors / kAtOnce != kFirst / kAtOnce
                  ? sum
                  : AddProductByLane<kLane>(Nth<kIndex / kVectors>(rows...),
                                            kIndex % kVectors == kFirst ? first : last, sum)),
       ...);
      if (kLane % kParts == kParts - 1 && kFirst + kAtOnce == kVectors) b += b_stride;
    });
  });
  return b;
}

#endif

/// The sums are a parameter pack, since SVE and RVV vectors cannot be elements of an array.
/// `last` is the width of each row's last vector.
template <class Arithmetic, int kVectors, size_t... kIndex, class... V>
LW_INLINE void MultiplyTile(const Strip& strip, int64_t first_col, const char* b, Part last,
                            [[maybe_unused]] std::index_sequence<kIndex...> indices, V... sum) {
  using Sum = typename Arithmetic::Sum;
  const int64_t lanes = Lanes<Sum>();
  const int64_t a_stride = strip.a_stride, b_stride = strip.b_stride;
  const int64_t b_tile_stride = strip.b_tile_stride;
  const auto row = [](size_t i) LW_INLINE_LAMBDA { return static_cast<int64_t>(i / kVectors); };
  const auto vector = [](size_t i) LW_INLINE_LAMBDA { return static_cast<int64_t>(i % kVectors); };
  const auto at = [&](const char* matrix, int64_t stride, size_t i) LW_INLINE_LAMBDA {
    return reinterpret_cast<Sum*>(const_cast<char*>(matrix) + row(i) * stride) + first_col +
           vector(i) * lanes;
  };
  if (strip.carried != nullptr) {
    ((sum = Load(at(strip.carried, strip.carried_stride, kIndex), 0, Whole())), ...);
  } else {
    // The old sums arrive while the products are computed.
    (__builtin_prefetch(at(strip.sums, strip.sums_stride, kIndex), 1), ...);
  }

  const char* a = strip.a;
  const auto vector_of = [&](const char* b_row, int64_t v) LW_INLINE_LAMBDA {
    return b_row + v / kTileVectors * b_tile_stride +
           v % kTileVectors * lanes * Arithmetic::kBBytes;
  };
  const auto step = [&]() LW_INLINE_LAMBDA {
    const auto b_at = [&](size_t i) LW_INLINE_LAMBDA { return vector_of(b, vector(i)); };
    Unroll<Arithmetic::kParts>([&]<int kPart>() LW_INLINE_LAMBDA {
      // There are no registers to keep b's words in, so load them again.
      // On RVV, this also stops clang from loading several steps ahead.
      if constexpr (kPart > 0 || HWY_TARGET == HWY_RVV) asm volatile("" : "+r"(b));
      ((sum = Arithmetic::Step(a + row(kIndex) * a_stride, b_at(kIndex), kPart, sum)), ...);
    });
    a += Arithmetic::kABytes;
    b += b_stride;
  };
  int64_t left = strip.steps;
  if constexpr (kVectors >= kTileVectors && !kEmulatesFma) {
    while (left >= 4) {
      int64_t count = left & -4;
      if (count >= kFetchSteps && strip.fetcher->runs > 0) {
        FetchMore(*strip.fetcher);
        count = kFetchSteps;
      }
      left -= count;
      const char* const end = a + count * Arithmetic::kABytes;
#pragma GCC unroll 1
      while (a != end) {
#if LW_MULTIPLIES_BY_LANE
        // Four steps a turn, or two if they have parts.
        Unroll<Arithmetic::kABytes / 4 / Arithmetic::kParts>([&]<int>() LW_INLINE_LAMBDA {
          b = StepByLanes<Arithmetic, kVectors>(a, a_stride, b, b_stride, vector_of, indices,
                                                sum...);
          a += 16;
        });
#else
        step();
        if constexpr (HWY_IS_ASAN) continue;  // Its checks make unrolled code slow to compile.
        // Widening b takes the registers that would let steps overlap.
        if constexpr (HWY_TARGET == HWY_RVV && Arithmetic::kBBytes < sizeof(Sum)) continue;
        // So does bf16's mask, where there are only 16.
        if constexpr (HWY_REGISTERS < 32 && std::is_same_v<Sum, float> && Arithmetic::kParts > 1)
          continue;
        step();
        if constexpr (Arithmetic::kParts == 1) {
          step();
          step();
        }
#endif
      }
    }
  }
#pragma GCC unroll 1
  for (; left > 0; --left) step();

  char* const sums = strip.sums;
  const int64_t sums_stride = strip.sums_stride;
  const auto store = [&](size_t i, auto value, bool accumulate, auto width) LW_INLINE_LAMBDA {
    Sum* to = at(sums, sums_stride, i);
    value = Arithmetic::Close(value);
    if (vector(i) == kVectors - 1) {
      Store(accumulate ? Add(Load(to, 0, width), value) : value, to, 0, width);
    } else {
      Store(accumulate ? Add(Load(to, 0, Whole()), value) : value, to, 0, Whole());
    }
  };
  if (kVectors <= kTileVectors && last.lanes != lanes) {
    (store(kIndex, sum, strip.accumulate, last), ...);
  } else if (strip.accumulate) {
    (store(kIndex, sum, true, Whole()), ...);
  } else {
    (store(kIndex, sum, false, Whole()), ...);
  }
}

/// Runs tiles of one shape from `col` on, while they are filled but for part of their last vector.
/// Returns the next column.
template <class Arithmetic, int kRows, int kVectors>
[[gnu::noinline]] int64_t MultiplyTiles(const Strip& strip, int64_t col) {
  using Sum = typename Arithmetic::Sum;
  const int64_t lanes = Lanes<Sum>();
  const int64_t needed = kVectors > kTileVectors ? kVectors * lanes : (kVectors - 1) * lanes + 1;
  const char* b = strip.b + col / (kTileVectors * lanes) * strip.b_tile_stride;
  for (; strip.cols - col >= needed; col += kVectors * lanes) {
    const Part last = {Least(lanes, strip.cols - col - (kVectors - 1) * lanes)};
    // On RVV, `Zero` is a cast, after which clang may keep a sum in memory.
    [&]<size_t... kIndex>(std::index_sequence<kIndex...> indices) LW_INLINE_LAMBDA {
      MultiplyTile<Arithmetic, kVectors>(strip, col, b, last, indices,
                                         ((void)kIndex, hn::Set(Tag<Sum>(), 0))...);
    }(std::make_index_sequence<size_t{kRows} * kVectors>());
    b += kVectors / kTileVectors * strip.b_tile_stride;
  }
  return col;
}

/// Covers the columns with the widest tiles that they fill.
template <class Arithmetic, int kRows, int kVectors = kWideVectors<kRows>>
LW_INLINE void MultiplyRows(const Strip& strip, int64_t col) {
  if (strip.cols - col > (kVectors - 1) * Lanes<typename Arithmetic::Sum>()) {
    col = MultiplyTiles<Arithmetic, kRows, kVectors>(strip, col);
  }
  if constexpr (kVectors > 1) {
    MultiplyRows<Arithmetic, kRows, (kVectors > kTileVectors ? kTileVectors : kVectors - 1)>(strip,
                                                                                             col);
  }
}

template <class Arithmetic, int kRows = kTileRows>
void Multiply(const Strip& strip) {
  if constexpr (kRows > 1) {
    if (strip.rows < kRows) return Multiply<Arithmetic, kRows - 1>(strip);
  }
  MultiplyRows<Arithmetic, kRows>(strip, 0);
}

template <class Sum>
TileShape GetTileShape() {
  return {kTileRows, kTileVectors * Lanes<Sum>(), Lanes<Sum>()};
}

template <class Arithmetic>
constexpr Method MethodOf(Form form, int64_t depth,
                          void (*multiply_columns)(const Strip&) = nullptr) {
  return {GetTileShape<typename Arithmetic::Sum>,
          Multiply<Arithmetic>,
          form,
          Arithmetic::kABytes,
          depth,
          multiply_columns};
}

/// The defaults for an `Arithmetic`.
template <class T>
struct Summing {
  using Sum = T;
  using V = hn::Vec<Tag<T>>;
  static constexpr int kParts = 1;
  static constexpr int64_t kABytes = sizeof(T);
  static constexpr int64_t kBBytes = sizeof(T);
  LW_INLINE static V Close(V sum) { return sum; }
};

LW_INLINE auto LoadWords(const char* from) {
  return Load(reinterpret_cast<const int32_t*>(from), 0, Whole());
}

}  // namespace lw_internal::gemm::inline LW_ISA
