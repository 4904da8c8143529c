// The three transforms of `winograd.h`, at the points 0, ±1 ("near"), ±2 if there are four outputs,
// and infinity. Lanes wrap, so only their final values need to fit.
#pragma once

#include "ops/conv/winograd.h"
#include "simd/bytes.h"
#include "simd/stage.h"

namespace lw_internal::conv::inline LW_ISA {

template <class V>
LW_INLINE V Twice(V v) {
  return Add(v, v);
}
template <class V>
LW_INLINE V FourTimes(V v) {
  if constexpr (sizeof(Lane<V>) == 1) {
    return Twice(Twice(v));  // x86 cannot shift bytes.
  } else {
    return ShiftLeft<2>(v);
  }
}

template <class T>
LW_INLINE auto LoadLanes(const char* from) {
  return hn::BitCast(Tag<T>(), LoadBytes(from));
}

template <class T, int kOutputs>
void TransformInputs(const TileInputs& given) {
  const TileInputs t = given;
  uint8_t offsets[kMostPoints];
  __builtin_memcpy(offsets, t.offsets, sizeof offsets);
  for (int64_t tile = 0; tile < t.tiles; ++tile) {
    for (int64_t i = 0; i < t.bytes; i += Lanes<uint8_t>()) {
      const auto in = [&](int pixel) LW_INLINE_LAMBDA {
        return LoadLanes<T>(t.pixels + (tile * kOutputs + pixel) * t.bytes + i);
      };
      const auto out = [&](int point, auto v) LW_INLINE_LAMBDA {
        if constexpr (sizeof(T) == 1) v = Add(v, offsets[point]);
        StoreBytes(v, t.to.data + point * t.to.stride + tile * t.bytes + i);
      };
      const auto d0 = in(0), d1 = in(1), d2 = in(2), d3 = in(3), odd = Sub(d3, d1);
      if constexpr (kOutputs == 2) {
        out(0, Sub(d0, d2));
        out(1, Add(d1, d2));
        out(2, Sub(d2, d1));
        out(3, odd);
      } else {
        const auto d4 = in(4), d5 = in(5), even = Sub(d4, d2);
        const auto near_even = Sub(d4, FourTimes(d2)), near_odd = Sub(d3, FourTimes(d1));
        out(0, Add(FourTimes(Sub(d0, d2)), even));
        out(1, Add(near_even, near_odd));
        out(2, Sub(near_even, near_odd));
        out(3, Add(even, Twice(odd)));
        out(4, Sub(even, Twice(odd)));
        out(5, Sub(Sub(d5, d3), FourTimes(odd)));
      }
    }
  }
}

template <class T, int kOutputs>
void TransformWeights(Planes taps, int64_t bytes, Planes to) {
  for (int64_t i = 0; i < bytes; i += Lanes<uint8_t>()) {
    const auto in = [&](int tap) LW_INLINE_LAMBDA {
      return LoadLanes<T>(taps.data + tap * taps.stride + i);
    };
    const auto out = [&](int point, auto v)
                         LW_INLINE_LAMBDA { StoreBytes(v, to.data + point * to.stride + i); };
    const auto g0 = in(0), g1 = in(1), g2 = in(2), near_even = Add(g0, g2);
    out(0, g0);
    out(1, Add(near_even, g1));
    out(2, Sub(near_even, g1));
    if constexpr (kOutputs == 4) {
      const auto even = Add(g0, FourTimes(g2));
      out(3, Add(even, Twice(g1)));
      out(4, Sub(even, Twice(g1)));
    }
    out(kOutputs + 1, g2);
  }
}

/// Calls `out(pixel, value, shift)`, where the value is the pixel's sum times 2^shift.
template <int kOutputs>
LW_INLINE void CombineSums(const char* sums, int64_t stride, const auto& out) {
  const auto in = [&](int point)
                      LW_INLINE_LAMBDA { return LoadLanes<int32_t>(sums + point * stride); };
  const I32 m0 = in(0), m1 = in(1), m2 = in(2), m3 = in(3);
  const I32 near_even = Add(m1, m2), near_odd = Sub(m1, m2);
  if constexpr (kOutputs == 2) {
    out(0, Add(Twice(m0), near_even), 1);
    out(1, Add(Twice(m3), near_odd), 1);
  } else {
    const I32 m4 = in(4), m5 = in(5), even = Add(m3, m4), odd = Sub(m3, m4);
    // Modulo 2^32, this divides by 3.
    const auto third = [](I32 v)
                           LW_INLINE_LAMBDA { return Mul(v, static_cast<int32_t>(0xAAAAAAAB)); };
    out(0, Add(Twice(m0), third(Sub(even, FourTimes(near_even)))), 3);
    out(1, third(Sub(odd, Twice(near_odd))), 2);
    out(2, third(Sub(even, near_even)), 1);
    out(3, Add(Twice(m5), third(Sub(Twice(odd), near_odd))), 1);
  }
}

template <int kOutputs>
void TransformSums(const TileSums& given) {
  const TileSums t = given;
  const int64_t lanes = Lanes();
  for (int64_t col = 0; col < t.vectors * lanes; col += lanes) {
    const I32 start = Load(t.starts, col, Whole());
    alignas(kAlignment) int32_t excess[kOutputs][kMaxLanes];
    CombineSums<kOutputs>(t.excess + 4 * col, t.sums.stride,
                          [&](int i, I32 v, int)
                              LW_INLINE_LAMBDA { Store(v, excess[i], 0, Whole()); });
    const char* sums = t.sums.data + 4 * col;
    const int64_t* offsets = t.offsets;
    for (int64_t line = 0; line < t.lines; ++line, offsets += t.pixels) {
      for (int64_t first = 0; first < t.pixels; first += kOutputs, sums += 16 * lanes) {
        CombineSums<kOutputs>(sums, t.sums.stride, [&](int i, I32 v, int shift) LW_INLINE_LAMBDA {
          if (first + i >= t.pixels) return;
          v = hn::ShiftRightSame(Sub(v, Load(excess[i], 0, Whole())), shift);
          StoreBytes(Add(v, start), t.to + offsets[first + i] + 4 * col);
        });
      }
    }
  }
}

/// T is the type of a transformed input or weight.
template <bool kIsBuilt, class T, int kOutputs>
constexpr WinogradKernels WinogradIf() {
  if constexpr (kIsBuilt) {
    return {TransformInputs<T, kOutputs>, TransformWeights<T, kOutputs>, TransformSums<kOutputs>};
  } else {
    return {};
  }
}

}  // namespace lw_internal::conv::inline LW_ISA
