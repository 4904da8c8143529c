// Bytes by bytes with half the multiplications, by Winograd's inner product of 1968:
//
//     a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
//
// The last two terms belong to a row or to a column, so each is summed once. In integers this is
// exact. A step has as many instructions as `Bytes` has, but three in four are additions, which any
// pipe takes. On Zen 3 that is a tenth faster.
#pragma once

#include "tile/arithmetic/bytes-inl.h"
#include "tile/micro_kernel-inl.h"

namespace lw_internal::tile::inline LW_ISA {

#if HWY_TARGET == HWY_AVX2 && !LW_HAS_BYTE_DOT

/// Accumulators start from their row's term, which is in the context, and their column's, which
/// follows the panel's last step.
template <class A, class Rows, int kNr, size_t... kIndex>
class LessTerms : public InRegisters<A, Rows, kNr, kIndex...> {
 public:
  using Base = InRegisters<A, Rows, kNr, kIndex...>;
  LW_INLINE LessTerms(const Tile<A, Rows, kNr>& tile, typename Base::Memory& memory)
      : Base(tile, memory), tile_(tile) {}

  template <class... V>
  LW_INLINE void Open(const Rows& a, const char*& b, V&... sum) const {
    const Product& p = tile_.p;
    Base::Open(a, b, sum...);
    const char* columns = b + p.steps * p.b.step_stride;
    ((sum = Add(LoadWords(columns + VectorOffset<A>(tile_.Vector(kIndex), 0)),
                static_cast<const int32_t*>(p.context)[tile_.Row(kIndex)])),
     ...);
  }

 private:
  const Tile<A, Rows, kNr>& tile_;
};

/// A step of a vector of b is two: its even k, then its odd k, as 16-bit integers.
struct CrossedBytes : Words {
  template <class A, class Rows, int kVectors, size_t... kIndex>
  using Totals = LessTerms<A, Rows, kVectors, kIndex...>;

  static constexpr int kMr = 4;
  static constexpr int WidestFor(int) { return kNr; }
  static constexpr int64_t kABytes = 8, kBBytes = 8, kVectorBytes = 32;
  static constexpr bool kAddsLate = true;
  LW_INLINE static int64_t StepStride(const Product&) { return 2 * kNr * kVectorBytes; }

  template <int kPart>
  LW_INLINE static Pair<V> Load(const char* b) {
    return {LoadWords(b), LoadWords(b + kVectorBytes)};
  }
  LW_INLINE static V Plus(const char* a, V b) {
    return AsWords(Add(AsHalves(SplatWord(a)), AsHalves(b)));
  }
  template <int kPart>
  LW_INLINE static V Products(const char* a, Pair<V> b) {
    return MultiplyHalves(Plus(a, b.second), Plus(a + 4, b.first));
  }
  template <int kPart>
  LW_INLINE static V Step(const char* a, Pair<V> b, V sum, Place) {
    return DotHalves(Plus(a, b.second), Plus(a + 4, b.first), sum);
  }

  static void Widen(const Panels& from, int64_t steps, char* to) {
    const Tag<int16_t> shorts;
    for (int64_t col = 0; col < from.cols; col += kNr * Width()) {
      const char* b = from.data + col / (kNr * Width()) * from.panel_stride;
      V terms[kNr] = {hn::Zero(Tag<int32_t>()), hn::Zero(Tag<int32_t>())};
      for (int64_t step = 0; step < steps; ++step, b += from.step_stride) {
        Unroll<kNr>([&]<int kVector>() LW_INLINE_LAMBDA {
          const auto both = hn::BitCast(shorts, LoadWords(b + kVector * kVectorBytes));
          const V even = AsWords(ShiftRight<8>(ShiftLeft<8>(both))),
                  odd = AsWords(ShiftRight<8>(both));
          terms[kVector] = Sub(terms[kVector], MultiplyHalves(even, odd));
          StoreBytes(even, to);
          StoreBytes(odd, to + kVectorBytes);
          to += 2 * kVectorBytes;
        });
      }
      StoreBytes(terms[0], to);
      StoreBytes(terms[1], to + 2 * kVectorBytes);
      to += 2 * kNr * kVectorBytes;
    }
  }

  static void MultiplyRows(const Product& given) {
    int32_t terms[kMr];
    for (int64_t row = 0; row < given.rows; ++row) {
      const auto* a = reinterpret_cast<const int32_t*>(given.a + row * given.a_stride);
      V twice = hn::Zero(Tag<int32_t>());
      ForEachVector(0, 2 * given.steps, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
        const V words = lw_internal::Load(a, i, width);
        twice = DotHalves(words, hn::Reverse2(Tag<int32_t>(), words), twice);
      });
      terms[row] = -hn::ReduceSum(Tag<int32_t>(), twice) / 2;
    }
    Product p = given;
    p.context = terms;
    Multiply<CrossedBytes>(p);
  }
};

inline constexpr MicroKernel kCrossedBytes = {ShapeOf<CrossedBytes>,     CrossedBytes::MultiplyRows,
                                              Form::kSplitShorts,        CrossedBytes::kABytes,
                                              CrossedBytes::kInterleave, 512,
                                              CrossedBytes::Widen};

#else

inline constexpr MicroKernel kCrossedBytes = {};

#endif

}  // namespace lw_internal::tile::inline LW_ISA
