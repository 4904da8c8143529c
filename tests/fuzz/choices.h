// Turns a fuzzer's bytes into decisions. Bytes that have run out give the plainest call.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "harness/array.h"

namespace lanewise::test {

inline void Require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\nlast error: %s\n", promise, lw_last_error());
  std::abort();
}

class Choices : public FuzzedDataProvider {
 public:
  using FuzzedDataProvider::FuzzedDataProvider;

  int64_t Int(int64_t low, int64_t high) { return ConsumeIntegralInRange(low, high); }
  bool Coin() { return ConsumeBool(); }
  bool Sometimes() { return Int(0, 3) == 3; }
  /// A call makes dozens of these, and most calls should get past validation.
  bool Rarely() { return Int(0, 63) == 63; }

  template <class T>
  T Pick(std::initializer_list<T> values) {
    return values.begin()[Int(0, std::ssize(values) - 1)];
  }
  lw_dtype FloatType() { return Pick({LW_F32, LW_F32, LW_F16, LW_BF16}); }
  lw_dtype ByteType() { return Pick({LW_U8, LW_I8}); }

  /// Near a power of two of either sign, where limits and overflows lie.
  int64_t Wild() {
    const uint64_t near = (uint64_t{1} << Int(0, 63)) + static_cast<uint64_t>(Int(-2, 1));
    return static_cast<int64_t>(Sometimes() ? 0 - near : near);
  }
  int64_t Usually(int64_t value) { return Rarely() ? Wild() : value; }
  int32_t Usually32(int64_t value) { return static_cast<int32_t>(Usually(value)); }
  float UsuallyFloat(float value) {
    return Rarely() ? Pick({0.0f, -0.0f, -1.0f, FLT_TRUE_MIN, FLT_MAX, INFINITY, -INFINITY, NAN})
                    : value;
  }

  /// Mostly small, at times past a block or a thread's share, and rarely anything. The product of a
  /// call's usual extents is bounded, and so is its time.
  int64_t Extent() {
    if (Rarely()) return Coin() ? 0 : Wild();
    const int64_t extent = Int(1, std::min(budget_, Pick<int64_t>({4, 4, 20, 70, 600, 40000})));
    budget_ /= extent;
    return extent;
  }

  Shape AnyShape(int min_rank, int max_rank) {
    Shape shape(Int(min_rank, Sometimes() ? max_rank : std::min(max_rank, min_rank + 2)));
    for (size_t i = shape.size(); i-- > 0;) shape[i] = Extent();
    return shape;
  }

  /// One that broadcasts to `shape`, keeping its last `kept` axes.
  Shape Narrowed(Shape shape, int64_t kept = 0) {
    for (int64_t i = 0; i < std::ssize(shape) - kept; ++i) shape[i] = Sometimes() ? 1 : shape[i];
    if (Sometimes()) shape.erase(shape.begin(), shape.begin() + Int(0, std::ssize(shape) - kept));
    return shape;
  }

  /// As older or newer headers would give it.
  template <class Options>
  Options Sized(Options options) {
    if (Rarely()) options.size = static_cast<size_t>(4 * Int(0, sizeof options / 4 + 2));
    return options;
  }

 private:
  int64_t budget_ = 1 << 17;
};

}  // namespace lanewise::test
