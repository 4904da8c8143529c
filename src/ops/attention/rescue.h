// The rare row whose f32 arithmetic overflowed on the way to a finite result is found again in f64.
// This is scalar code that sums in order, so every device gives the same bits.
//
// A logit is the f64 sum of products, scaled, masked and then rounded to f32; a soft cap sees the
// scaled sum in f32. A term is
// TwiceExp(logit - the row's maximum) in f32, and the weighted mean of the values is taken in f64.
// It replaces each output that is not finite. It replaces them all if a key that has weight was
// lost, because its f32 logit overflowed to -inf. Any other output keeps its bits, so a device may
// call for a rescue that proves needless.
#pragma once

#include <cfloat>

#include "core/float_bits.h"
#include "core/scalars.h"
#include "math/exp.h"
#include "ops/attention/problem.h"
#include "ops/attention/ratio.h"

namespace lw_internal::attention::inline LW_ISA {

/// What one row of a mask, which may be absent, adds to a key's logit.
LW_INLINE float MaskAt(const tile::Matrix& mask, int64_t key) {
  if (!mask.present()) return 0;
  if (mask.dtype == LW_BOOL) return *mask.At(0, key) != 0 ? 0 : kMaskedLogit;
  return ReadFloat(mask.At(0, key), mask.dtype, 0);
}

class Rescue {
 public:
  LW_INLINE Rescue(const Problem& p, int64_t sequence, int64_t key_head, int64_t row)
      : p_(p),
        sink_(p.SinkOf(key_head, row)),
        seen_(p.SeenBy(row, p.SequenceAt(sequence))),
        query_(p.RowOf(p.q, sequence, key_head, row)),
        keys_{p, sequence, p.k.Of(sequence, key_head)},
        values_{p, sequence, p.v.Of(sequence, key_head)},
        mask_(p.RowOf(p.mask, sequence, key_head, row)),
        y_(p.RowOf(p.y, sequence, key_head, row)) {}

  /// Returns false if no key has weight, or a logit is truly NaN or +inf. Then y stays as it is.
  LW_INLINE bool FindMaximum() {
    for (int64_t key = seen_.first; key < seen_.end; ++key) {
      const float logit = Logit(key);
      if (!(logit <= FLT_MAX)) return false;
      if (logit > max_) max_ = logit;
    }
    if (max_ == kMaskedLogit || !(sink_ <= FLT_MAX)) return false;
    if (sink_ > max_) max_ = sink_;
    return true;
  }

  /// Mends up to `kCols` elements of y, which has been written, `step` apart from column `first`.
  template <int kCols>
  LW_INLINE void Mend(int64_t first, int64_t step) const {
    const int64_t cols = Min(kCols, CeilDiv(p_.value_width - first, step));
    double sum = Term(sink_), outputs[kCols] = {};
    bool lost = false;
    for (int64_t key = seen_.first; key < seen_.end; ++key) {
      const double term = Term(Logit(key));
      if (term == 0 && !p_.propagates_nan) continue;
      lost = lost || (term != 0 && NarrowProduct(key) == kMaskedLogit);
      sum += term;
      for (int64_t i = 0; i < cols; ++i)
        outputs[i] += term * static_cast<double>(values_.At(key, first + i * step));
    }
    for (int64_t i = 0; i < cols; ++i) {
      if (const int64_t col = first + i * step; lost || !IsFinite(ElementOf(y_, col)))
        WriteFloat(static_cast<float>(outputs[i] / sum), y_.At(0, col), y_.dtype, 0);
    }
  }

 private:
  LW_INLINE double Term(float logit) const {
    return static_cast<double>(FirstLane(math::TwiceExp(Splat(logit - max_))));
  }

  LW_INLINE float Logit(int64_t key) const {
    const float added = MaskAt(mask_, key);
    if (added == kMaskedLogit) return kMaskedLogit;
    double sum = 0;
    LW_ROLLED
    for (int64_t i = 0; i < p_.width; ++i)
      sum += static_cast<double>(ElementOf(query_, i)) * static_cast<double>(keys_.At(key, i));
    if (p_.width > 0) sum *= static_cast<double>(p_.Scale());
    if (p_.soft_cap != 0)
      sum = static_cast<double>(FirstLane(Capped(Splat(static_cast<float>(sum)), p_.soft_cap)));
    return static_cast<float>(sum + static_cast<double>(added));
  }

  /// The scaled product of the query and a key, as the usual arithmetic finds it.
  LW_INLINE float NarrowProduct(int64_t key) const {
    const float scale = p_.Scale();
    F32 chain = Splat(0);
    LW_ROLLED
    for (int64_t i = 0; i < p_.width; ++i)
      chain = Fma(Splat(ElementOf(query_, i) * scale), keys_.At(key, i), chain);
    return FirstLane(chain);
  }

  const Problem& p_;
  float sink_;
  Range seen_;
  tile::Matrix query_;
  Cache keys_, values_;
  tile::Matrix mask_, y_;
  float max_ = kMaskedLogit;
};

}  // namespace lw_internal::attention::inline LW_ISA
