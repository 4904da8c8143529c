#include "harness/array.h"

#include "support/digest.h"

namespace lanewise::test {

Array Array::BroadcastTo(const Shape& target) const {
  Array result = {target, {}};
  for (const int64_t offset : BroadcastOffsets(shape, target))
    result.values.push_back(values[offset]);
  return result;
}

std::vector<int64_t> BroadcastOffsets(const Shape& shape, const Shape& target) {
  Shape strides(target.size(), 0);
  int64_t stride = 1;
  for (size_t i = 1; i <= shape.size(); ++i) {
    const int64_t extent = shape[shape.size() - i];
    if (extent != 1) strides[target.size() - i] = stride;
    stride *= extent;
  }
  return Offsets(target, strides);
}

std::vector<int64_t> Offsets(const Shape& shape, const Shape& strides) {
  std::vector<int64_t> offsets = {0};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<int64_t> finer;
    finer.reserve(offsets.size() * shape[axis]);
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < shape[axis]; ++i) finer.push_back(offset + i * strides[axis]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Shape RandomShape(Random& random, int min_rank, int max_rank, int64_t max_extent) {
  Shape shape(random.Int(min_rank, max_rank));
  for (int64_t& extent : shape) extent = random.Int(1, max_extent);
  return shape;
}

Shape RandomBroadcastSource(Random& random, const Shape& shape) {
  Shape source(shape.begin() + random.Int(0, std::ssize(shape)), shape.end());
  for (int64_t& extent : source) {
    if (random.Int(0, 2) == 0) extent = 1;
  }
  return source;
}

::testing::AssertionResult SameBits(const std::vector<float>& got, const std::vector<float>& want) {
  if (got.size() != want.size()) {
    return ::testing::AssertionFailure() << got.size() << " elements, not " << want.size();
  }
  for (size_t i = 0; i < got.size(); ++i) {
    if (support::CanonicalBits(got[i]) != support::CanonicalBits(want[i])) {
      return ::testing::AssertionFailure()
             << "element " << i << " is " << got[i] << ", not " << want[i];
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace lanewise::test
