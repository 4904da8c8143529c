// A tensor's values, apart from any layout.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "lanewise/lanewise.hpp"
#include "support/random.h"

namespace lanewise::test {

using support::Random;
using Shape = std::vector<int64_t>;

inline int64_t Count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

struct Array {
  Shape shape;
  std::vector<float> values;  // In row-major order.

  static Array Filled(const Shape& shape, float value) {
    return {shape, std::vector<float>(Count(shape), value)};
  }
  static Array Uniform(Random& random, const Shape& shape, float low = -1, float high = 1) {
    return {shape, random.Floats(Count(shape), low, high)};
  }

  Tensor tensor() const { return {values.data(), shape}; }

  /// The same values, repeated as NumPy broadcasts them.
  Array BroadcastTo(const Shape& target) const;
};

/// The offset of each element, in row-major order.
std::vector<int64_t> Offsets(const Shape& shape, const Shape& strides);

/// The same, for a dense array that is broadcast to `target`.
std::vector<int64_t> BroadcastOffsets(const Shape& shape, const Shape& target);

/// Up to `max_rank` axes of at most `max_extent`.
Shape RandomShape(Random& random, int min_rank, int max_rank, int64_t max_extent);

/// `shape` with some extents set to 1 and some leading axes dropped.
Shape RandomBroadcastSource(Random& random, const Shape& shape);

/// All NaNs count as one value.
::testing::AssertionResult SameBits(const std::vector<float>& got, const std::vector<float>& want);

}  // namespace lanewise::test
