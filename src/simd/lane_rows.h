// Many look-ups with one index, by loading each lane's row of the table and transposing.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/bundle.h"

namespace lw_internal::inline LW_ISA {

/// Whether `Lookup` takes several shuffles, so that many are quicker through `RowsOf`.
template <class T>
inline constexpr bool kLooksUpSlowly = !HWY_HAVE_SCALABLE && sizeof(T) == 8 && HWY_MAX_BYTES <= 32;

/// Each lane's own row of a table of doubles: number `index % 8`.
template <class U>
class LaneRows {
 public:
  template <size_t kCount>
  LW_INLINE LaneRows(const double (&table)[8][kCount], U index) : table_(table[0]) {
    StoreBundle(BytesOf(And(index, 7), kCount), offsets_);
    asm("" : "+m"(offsets_));  // Or each would leave its lane by shuffles, on the busy pipes.
  }

  /// Elements `i` and `i` + 1.
  template <class V>
  LW_INLINE void Get(size_t i, V& first, V& second, size_t lane = 0) const {
    if constexpr (kIsPair<V>) {
      Get(i, first.first, second.first, lane);
      Get(i, first.second, second.second, lane + sizeof(V) / 16);
    } else {
      const V even = Load<V>(i, lane), odd = Load<V>(i, lane + 1);
      first = hn::InterleaveLower(hn::DFromV<V>(), even, odd);
      second = hn::InterleaveUpper(hn::DFromV<V>(), even, odd);
    }
  }

 private:
  template <class V>
  LW_INLINE static V BytesOf(V rows, size_t count) {
    if constexpr (kIsPair<V>) {
      return {BytesOf(rows.first, count), BytesOf(rows.second, count)};
    } else {
      const hn::Repartition<uint16_t, hn::DFromV<V>> halves;  // Wider products are slow or absent.
      return hn::BitCast(hn::DFromV<V>(),
                         hn::Mul(hn::BitCast(halves, rows),
                                 hn::Set(halves, static_cast<uint16_t>(count * sizeof(double)))));
    }
  }

  LW_INLINE const double* RowOf(size_t lane) const {
    return reinterpret_cast<const double*>(reinterpret_cast<const char*>(table_) + offsets_[lane]);
  }

  template <class V>
  LW_INLINE V Load(size_t i, size_t lane) const {
    const hn::FixedTag<double, 2> two;
    const auto low = hn::LoadU(two, RowOf(lane) + i);
    if constexpr (sizeof(V) == 16) {
      return low;
    } else {
      return hn::Combine(hn::DFromV<V>(), hn::LoadU(two, RowOf(lane + 2) + i), low);
    }
  }

  const double* table_;
  uint64_t offsets_[sizeof(U) / 8];
};

template <size_t kCount, class U>
LW_INLINE LaneRows<U> RowsOf(const double (&table)[8][kCount], U index) {
  return {table, index};
}

}  // namespace lw_internal::inline LW_ISA
