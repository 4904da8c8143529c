// The loop for functions of a few instructions. It takes many rows in a call, and reads a broadcast
// input where it is, since copying it would take as long as the function does.
#pragma once

#include "core/assume.h"
#include "core/integers.h"
#include "math/arithmetic.h"
#include "ops/elementwise/kernel.h"
#include "simd/row.h"

namespace lw_internal::elementwise::inline LW_ISA {

template <class T, class Step>
[[gnu::noinline]] void MapRows(const Rows& given, int inputs, const Step step) {
  const Rows r = given;  // Stores cannot change a copy.
  const int64_t lanes = Lanes<T>();
  // An input that is one value becomes a vector, whose index is masked to zero.
  alignas(kAlignment) T repeated[2][kMaxLanes];
  const int64_t masks[] = {-r.steps[0], -r.steps[inputs - 1]};
  for (int64_t row = 0; row < r.rows; ++row) {
    const auto at = [&](int t) LW_INLINE_LAMBDA {
      return static_cast<T*>(r.data[t]) + row * r.pitches[t];
    };
    const auto input = [&](int t) LW_INLINE_LAMBDA {
      if (r.steps[t] != 0) return at(t);
      Store(hn::Set(Tag<T>(), *at(t)), repeated[t], 0, Whole());
      return &repeated[t][0];
    };
    const T *const a = input(0), *const b = input(inputs - 1);
    T* const y = at(inputs);
    const auto map = [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      Store(step(Load(a, i & masks[0], width), Load(b, i & masks[1], width)), y, i, width);
    };
    // A store that straddles two cache lines costs double, so a long row's are aligned.
    const auto to_vector = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(y) / sizeof(T));
    int64_t i = r.count >= 32 * lanes ? to_vector & (lanes - 1) : 0;
    if (i != 0) map(0, Part{i});
    for (; i + 2 * lanes <= r.count; i += 2 * lanes) {
      map(i, Whole());
      map(i + lanes, Whole());
    }
    for (; i < r.count; i += lanes) map(i, Part{Min(lanes, r.count - i)});
  }
}

template <class T>
LW_INLINE void RunArithmeticIn(const Operation& operation, const Rows& rows) {
  using V = hn::Vec<Tag<T>>;
#define LW_UNARY_CASE(name, function) \
  case Function::k##function:         \
    return MapRows<T>(rows, 1, [](V x, V) LW_INLINE_LAMBDA { return math::function(x); });
#define LW_BINARY_CASE(name, function) \
  case Function::k##function:          \
    return MapRows<T>(rows, 2, [](V a, V b) LW_INLINE_LAMBDA { return math::function(a, b); });
  switch (operation.function) {
    LW_UNARY_ARITHMETIC(LW_UNARY_CASE)
    LW_BINARY_ARITHMETIC(LW_BINARY_CASE)
    default:
      LW_ASSUME(operation.function == Function::kClip);
      const auto min = static_cast<T>(operation.min), max = static_cast<T>(operation.max);
      MapRows<T>(rows, 1, [=](V x, V) LW_INLINE_LAMBDA { return AtMost(AtLeast(x, min), max); });
  }
#undef LW_UNARY_CASE
#undef LW_BINARY_CASE
}

inline void RunArithmetic(const Operation& operation, const Rows& rows) {
  if (operation.input_type == LW_F64) return RunArithmeticIn<double>(operation, rows);
  RunArithmeticIn<float>(operation, rows);
}

}  // namespace lw_internal::elementwise::inline LW_ISA
