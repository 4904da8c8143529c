#pragma once

#include "ops/rope/kernel.h"
#include "ops/rope/turn.h"
#include "simd/stage.h"

namespace lw_internal::rope::inline LW_ISA {

static_assert(2 * kPiece <= kStageLength);

/// One position's sines and cosines: for each pair, or if they are interleaved, each element.
class Angles {
 public:
  LW_INLINE Angles(const Problem& p, int64_t first, int64_t pairs) : p_(p), pairs_(pairs) {
    alignas(kAlignment) double exponents[kMaxLanes], factors[kMaxLanes];
    for (int64_t i = 0; i < pairs; i += Lanes<double>()) {
      for (int64_t lane = 0; lane < Lanes<double>(); ++lane) {
        exponents[lane] = p.Exponent(first + Min(i + lane, pairs - 1));
        factors[lane] = p.Factor(first + Min(i + lane, pairs - 1));
      }
      Store(Frequency(p.base, Load(exponents, 0, Whole()), Load(factors, 0, Whole())), frequencies_,
            i, Whole());
    }
  }

  LW_INLINE void MoveTo(int32_t position) {
    const hn::Rebind<float, Tag<double>> narrow;
    for (int64_t i = 0; i < pairs_; i += Lanes<double>()) {
      hn::Vec<Tag<double>> sine, cosine;
      FindAngle(Load(frequencies_, i, Whole()), position, p_.early_scale(), sine, cosine);
      const auto s = hn::DemoteTo(narrow, sine), c = hn::DemoteTo(narrow, cosine);
      if (p_.interleaved) {
        hn::StoreInterleaved2(hn::Neg(s), s, narrow, sines_ + 2 * i);
        hn::StoreInterleaved2(c, c, narrow, cosines_ + 2 * i);
      } else {
        hn::StoreU(s, narrow, sines_ + i);
        hn::StoreU(c, narrow, cosines_ + i);
      }
    }
  }

  LW_INLINE void TurnNeighbours(const float* x, float* y) const {
    const float scale = p_.late_scale();
    ForEachVector(0, 2 * pairs_, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      const F32 own = Load(x, i, width);
      Store(Turned(own, hn::Reverse2(F32Tag(), own), Load(sines_, i, width),
                   Load(cosines_, i, width), scale),
            y, i, width);
    });
  }

  LW_INLINE void TurnHalves(const float* x0, const float* x1, float* y0, float* y1) const {
    const float scale = p_.late_scale();
    ForEachVector(0, pairs_, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      const F32 first = Load(x0, i, width), second = Load(x1, i, width),
                sine = Load(sines_, i, width), cosine = Load(cosines_, i, width);
      Store(Turned(first, second, Neg(sine), cosine, scale), y0, i, width);
      Store(Turned(second, first, sine, cosine, scale), y1, i, width);
    });
  }

 private:
  const Problem& p_;
  int64_t pairs_;
  alignas(kAlignment) double frequencies_[kPiece];
  alignas(kAlignment) float sines_[2 * kPiece], cosines_[2 * kPiece];
};

inline void Turn(const Problem& p, int64_t first, int64_t begin, int64_t end) {
  const int64_t pairs = Min(kPiece, p.pairs - first), count = p.interleaved ? 2 * pairs : pairs;
  const int64_t starts[] = {p.interleaved ? 2 * first : first, first + p.pairs};
  const bool is_direct = p.y.dtype == LW_F32 && p.y.has_dense_rows();
  Angles angles(p, first, pairs);
  alignas(kAlignment) float buffers[2][kStageLength];
  const int32_t* last = nullptr;
  for (int64_t row = begin; row < end; ++row) {
    const auto at = p.rows.At(row);
    const tile::Matrix x = p.x.Moved(at[0]), y = p.y.Moved(at[1]);
    if (const int32_t* position = p.positions + at[2]; position != last)
      angles.MoveTo(*(last = position));
    const auto from = [&](int part) LW_INLINE_LAMBDA {
      return Staged(x.At(0, starts[part]), x.dtype, x.step(), count, buffers[part]);
    };
    const auto to = [&](int part) LW_INLINE_LAMBDA {
      return is_direct ? reinterpret_cast<float*>(y.At(0, starts[part])) : buffers[part];
    };
    p.interleaved ? angles.TurnNeighbours(from(0), to(0))
                  : angles.TurnHalves(from(0), from(1), to(0), to(1));
    for (int part = 0; !is_direct && part < (p.interleaved ? 1 : 2); ++part)
      Unstage(buffers[part], y.At(0, starts[part]), y.dtype, y.step(), count);
    if (const int64_t turned = 2 * p.pairs; first == 0 && turned < p.width && x.data != y.data)
      CopyStrided(x.At(0, turned), x.step(), y.At(0, turned), y.step(), p.width - turned,
                  x.element());
  }
}

inline constexpr Kernels kKernels = {Turn};

}  // namespace lw_internal::rope::inline LW_ISA
