// Each function has one loop, over whole bundles (see `simd/bundle.h`). The elements left over at
// either end are padded in a small buffer and go through the same loop. That halves the code, and
// cannot give other bits.
#pragma once

#include "core/assume.h"
#include "core/integers.h"
#include "math/functions.h"
#include "ops/elementwise/arithmetic-inl.h"
#include "ops/elementwise/convert-inl.h"
#include "ops/elementwise/kernel.h"
#include "simd/bundle.h"
#include "simd/transpose_lines.h"

namespace lw_internal::elementwise::inline LW_ISA {

template <class T>
using Loop = void (*)(T* first, T* second, T* third, int64_t count, bool stream);

/// Loads a bundle. Hardware prefetchers stop at the end of each page, so when the array is beyond
/// the caches this also prefetches one page ahead.
template <class T>
LW_INLINE Bundle<T> Fetch(const T* from, bool stream) {
  constexpr int64_t kPage = 4096 / sizeof(T);
  if (stream) [[unlikely]] {
    for (int64_t i = 0; i < LanesIn<Bundle<T>>(); i += int64_t{kAlignment / sizeof(T)}) {
      __builtin_prefetch(from + i + kPage);
    }
  }
  return LoadBundle<Bundle<T>>(from);
}

template <class T, Bundle<T> (*kFunction)(Bundle<T>)>
void UnaryLoop(T* x, T* y, T*, int64_t count, bool stream) {
  for (int64_t i = 0; i < count; i += LanesIn<Bundle<T>>()) {
    StoreBundle(kFunction(Fetch(x + i, stream)), y + i, stream);
  }
}

template <class T, Bundle<T> (*kFunction)(Bundle<T>, Bundle<T>)>
void BinaryLoop(T* a, T* b, T* y, int64_t count, bool) {
  for (int64_t i = 0; i < count; i += LanesIn<Bundle<T>>()) {
    StoreBundle(kFunction(LoadBundle<Bundle<T>>(a + i), LoadBundle<Bundle<T>>(b + i)), y + i);
  }
}

/// Runs a loop of f64 on either type.
template <class T, Loop<double> kLoop>
void WideLoop(T* a, T* b, T* y, int64_t count, bool) {
  if constexpr (sizeof(T) == 8) {
    kLoop(a, b, y, count, false);
  } else {
    constexpr int64_t kBatch = 128;
    alignas(kAlignment) double first[kBatch], second[kBatch];
    for (int64_t at = 0; at < count; at += kBatch) {
      const int64_t batch = Min(kBatch, count - at);
      for (int64_t i = 0; i < batch; ++i) {
        first[i] = double{a[at + i]};
        second[i] = double{b[at + i]};
      }
      kLoop(first, second, first, batch, false);
      for (int64_t i = 0; i < batch; ++i) y[at + i] = static_cast<T>(first[i]);
    }
  }
}

template <class T>
void SinCosLoop(T* x, T* sines, T* cosines, int64_t count, bool) {
  for (int64_t i = 0; i < count; i += LanesIn<Bundle<T>>()) {
    Bundle<T> sine, cosine;
    math::SinCos(LoadBundle<Bundle<T>>(x + i), sine, cosine);
    StoreBundle(sine, sines + i);
    StoreBundle(cosine, cosines + i);
  }
}

#define LW_UNARY_LOOP(name, function) UnaryLoop<T, math::function<Bundle<T>>>,
#define LW_BINARY_LOOP(name, function) BinaryLoop<T, math::function<Bundle<T>>>,
#define LW_WIDE_LOOP(name, function) \
  WideLoop<T, BinaryLoop<double, math::function<Bundle<double>>>>,
#define LW_QUICK_UNARY_LOOP(name, function) LW_UNARY_LOOP(name, Quick##function)
#define LW_QUICK_BINARY_LOOP(name, function) LW_BINARY_LOOP(name, Quick##function)
#define LW_NO_LOOP(name, function) nullptr,

template <class T>
struct Loops {
  Loop<T> by_function[static_cast<int>(Function::kConvert)];
};

template <class T>
inline constexpr Loops<T> kLoops = [] {
  // clang-format off
  if constexpr (sizeof(T) == 4) {
    return Loops<T>{{LW_UNARY_FUNCTIONS(LW_UNARY_LOOP) LW_ACTIVATIONS(LW_UNARY_LOOP)
                     LW_GATES(LW_BINARY_LOOP) LW_BINARY_FUNCTIONS(LW_BINARY_LOOP)
                     LW_WIDE_FUNCTIONS(LW_WIDE_LOOP) SinCosLoop<T>,
                     LW_QUICK_UNARY_FUNCTIONS(LW_QUICK_UNARY_LOOP)
                     LW_QUICK_ACTIVATIONS(LW_QUICK_UNARY_LOOP) LW_QUICK_GATES(LW_QUICK_BINARY_LOOP)
                     LW_QUICK_BINARY_FUNCTIONS(LW_QUICK_BINARY_LOOP)}};
  } else {
    return Loops<T>{{LW_UNARY_FUNCTIONS(LW_UNARY_LOOP) LW_ACTIVATIONS(LW_NO_LOOP)
                     LW_GATES(LW_NO_LOOP) LW_BINARY_FUNCTIONS(LW_BINARY_LOOP)
                     LW_WIDE_FUNCTIONS(LW_WIDE_LOOP) SinCosLoop<T>,
                     LW_QUICK_UNARY_FUNCTIONS(LW_QUICK_UNARY_LOOP)
                     LW_QUICK_ACTIVATIONS(LW_NO_LOOP) LW_QUICK_GATES(LW_NO_LOOP)
                     LW_QUICK_BINARY_FUNCTIONS(LW_QUICK_BINARY_LOOP)}};
  }
  // clang-format on
}();

/// Runs elements [begin, end), which fill less than a bundle or a cache line, through a buffer.
template <class T>
LW_INLINE void RunPartial(Loop<T> loop, const Operation& operation, void* const* data,
                          int64_t begin, int64_t end) {
  constexpr size_t kCapacity = 2 * kAlignment / sizeof(T);
  alignas(kAlignment) T buffers[kMaxOperands][kCapacity];
  const int64_t count = end - begin;
  LW_ASSUME(count > 0 && count <= int64_t{kCapacity});
  const int64_t padded = RoundUp(count, LanesIn<Bundle<T>>());
  // The padding is a value for which no function takes a slow path.
  const auto filler = hn::Set(Tag<T>(), T{0.5});
  for (int t = 0; t < operation.inputs; ++t) {
    const T* from = static_cast<T*>(data[t]) + begin;
    for (int64_t i = 0; i < padded; i += Lanes<T>()) {
      hn::Store(i < count ? hn::LoadNOr(filler, Tag<T>(), from + i, static_cast<size_t>(count - i))
                          : filler,
                Tag<T>(), buffers[t] + i);
    }
  }
  loop(buffers[0], buffers[1], buffers[2], padded, false);
  for (int t = operation.inputs; t < operation.operands; ++t) {
    for (int64_t i = 0; i < count; i += Lanes<T>()) {
      Store(Load(buffers[t], i, Whole()), static_cast<T*>(data[t]) + begin, i,
            Part{Min(count - i, Lanes<T>())});
    }
  }
}

template <class T>
LW_INLINE void RunIn(const Operation& operation, void* const* data, int64_t count, bool stream) {
  const Loop<T> loop = kLoops<T>.by_function[static_cast<int>(operation.function)];
  LW_ASSUME(loop != nullptr);
  // A store that straddles two cache lines costs double and cannot bypass the caches, so in a long
  // array the loop starts at the first whole line of the output.
  constexpr int64_t kWorthAligning = 256;
  const uintptr_t to_line = -reinterpret_cast<uintptr_t>(data[operation.inputs]) % kAlignment;
  const int64_t begin = count < kWorthAligning ? 0 : static_cast<int64_t>(to_line / sizeof(T));
  const int64_t end = count - (count - begin) % LanesIn<Bundle<T>>();
  if (begin > 0) RunPartial(loop, operation, data, 0, begin);
  if (begin < end) {
    const auto at = [&](int t) {
      return static_cast<T*>(data[t < operation.operands ? t : 0]) + begin;
    };
    loop(at(0), at(1), at(2), end - begin, stream && count >= kWorthAligning);
    if (stream) EndStreaming();
  }
  if (end < count) RunPartial(loop, operation, data, end, count);
}

inline void Run(const Operation& operation, void* const* data, int64_t count, bool stream) {
  LW_ASSUME(operation.function != Function::kConvert && operation.operands <= kMaxOperands);
  if (IsArithmetic(operation.function))
    return RunArithmetic(operation, {{data[0], data[1], data[2]}, {}, {1, 1, 1}, 1, count});
  if (operation.input_type == LW_F64) return RunIn<double>(operation, data, count, stream);
  RunIn<float>(operation, data, count, stream);
}

inline constexpr Kernels kKernels = {Run, RunArithmetic, Convert,
                                     TransposeLines<uint16_t, uint32_t, uint64_t>};

}  // namespace lw_internal::elementwise::inline LW_ISA
