// One row by rows of floats. A pass takes a few whole rows of b, so the chains wait in L1.
#pragma once

#include "core/assume.h"
#include "core/integers.h"
#include "simd/half.h"
#include "simd/unroll.h"
#include "tile/micro_kernel.h"

namespace lw_internal::tile::thin::inline LW_ISA {

template <int kSteps, class T, class B>
LW_INLINE void AddRows(const T* a, const char* b, int64_t stride, int64_t cols, T* chains) {
  const auto factor = [&](int i) LW_INLINE_LAMBDA { return hn::Set(Tag<T>(), a[i]); };
  WithEach<kSteps>(factor, [&](auto... x) LW_INLINE_LAMBDA {
    const auto add = [&](int64_t col) LW_INLINE_LAMBDA {
      auto sum = Load(chains, col, Whole());
      int64_t row = 0;
      ((sum = Fma(x, Load(reinterpret_cast<const B*>(b + row++ * stride), col, Whole()), sum)),
       ...);
      Store(sum, chains, col, Whole());
    };
    for (int64_t col = 0; col + 2 * Lanes<T>() <= cols; col += 2 * Lanes<T>()) {
      add(col);
      add(col + Lanes<T>());
    }
  });
  for (int64_t col = cols & -(2 * Lanes<T>()); col < cols; col += Lanes<T>()) {
    const Part part = {Min(Lanes<T>(), cols - col)};
    auto sum = Load(chains, col, Whole());
    for (int64_t row = 0; row < kSteps; ++row)
      sum = Fma(Load(reinterpret_cast<const B*>(b + row * stride), col, part), a[row], sum);
    Store(sum, chains, col, Whole());
  }
}

template <class T, class B>
void MultiplyRow(const Product& p) {
  LW_ASSUME(p.rows == 1);
  const auto* a = reinterpret_cast<const T*>(p.a);
  T *chains = reinterpret_cast<T*>(p.chains), *sums = reinterpret_cast<T*>(p.sums);
  const int64_t stride = p.b.step_stride, cols = p.b.cols;
  // Hardware follows one stream in each page, so from memory, rows that share pages go one by one.
  const bool by_one = p.is_far && -2048 <= stride && stride <= 2048;
  for (int64_t first = 0; first < p.steps; first += p.period) {
    for (int64_t col = 0; col < cols; col += Lanes<T>())
      Store(hn::Zero(Tag<T>()), chains, col, Whole());
    const int64_t end = Min(p.steps, first + p.period);
    int64_t k = first;
    for (; !by_one && k + 8 <= end; k += 8)
      AddRows<8, T, B>(a + k, p.b.data + k * stride, stride, cols, chains);
    for (; k < end; ++k) AddRows<1, T, B>(a + k, p.b.data + k * stride, stride, cols, chains);
    const bool accumulates = first > 0 || p.accumulate;
    MapVectors<1, T>(
        cols,
        [&](int64_t i, auto width) LW_INLINE_LAMBDA {
          return accumulates ? Add(Load(sums, i, width), Load(chains, i, width))
                             : Load(chains, i, width);
        },
        [&](auto sum, int64_t i, auto width) LW_INLINE_LAMBDA { Store(sum, sums, i, width); });
  }
}

}  // namespace lw_internal::tile::thin::inline LW_ISA
