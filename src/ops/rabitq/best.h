// The k least costs so far, as a heap whose root is the worst of them.
#pragma once

#include "ops/rabitq/problem.h"

namespace lw_internal::rabitq {

class Best {
 public:
  LW_ANYWHERE Best(uint64_t* keys, int64_t k) : keys_(keys), k_(k) {}

  LW_ANYWHERE void Clear() const {
    for (int64_t i = 0; i < k_; ++i) keys_[i] = UINT64_MAX;
  }

  /// What a later vector must beat. It is NaN while there is room.
  LW_ANYWHERE float worst() const { return CostOf(keys_[0]); }

  LW_ANYWHERE void Offer(float cost, int64_t index) const {
    const auto bits = __builtin_bit_cast(uint32_t, cost + 0.0f);
    Offer(uint64_t{bits >> 31 != 0 ? ~bits : bits | kSign} << 32 | static_cast<uint64_t>(index));
  }

  /// Takes in the heaps that follow this one, and writes a row of the results. That uses it up.
  LW_ANYWHERE void Finish(const Problem& p, int64_t row) const {
    for (int64_t i = k_; i < p.segments() * k_; ++i) Offer(keys_[i]);
    for (int64_t left = k_ - 1; left >= 0; --left) {
      *reinterpret_cast<int32_t*>(p.indices.At(row, left)) =
          static_cast<int32_t>(keys_[0] & INT32_MAX);
      if (p.values.present())
        *reinterpret_cast<float*>(p.values.At(row, left)) =
            p.is_inner_product ? 0 - worst() : worst();
      Sink(keys_[left], left);
    }
  }

 private:
  static constexpr uint32_t kSign = 0x80000000;

  LW_ANYWHERE static float CostOf(uint64_t key) {
    const auto rank = static_cast<uint32_t>(key >> 32);
    return __builtin_bit_cast(float, rank >= kSign ? rank ^ kSign : ~rank);
  }

  LW_ANYWHERE void Offer(uint64_t key) const {
    if (key < keys_[0]) Sink(key, k_);
  }

  /// Puts `key` in place of the root, in a heap of `count`.
  LW_ANYWHERE void Sink(uint64_t key, int64_t count) const {
    int64_t at = 0;
    for (int64_t child = 1; child < count; at = child, child = 2 * at + 1) {
      if (child + 1 < count && keys_[child + 1] > keys_[child]) ++child;
      if (keys_[child] <= key) break;
      keys_[at] = keys_[child];
    }
    keys_[at] = key;
  }

  uint64_t* keys_;
  int64_t k_;
};

}  // namespace lw_internal::rabitq
