// Arrays of any element type. Doubles hold every type's values exactly.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/array.h"

namespace lanewise::test {

inline constexpr lw_dtype kFloatTypes[] = {LW_F32, LW_F16, LW_BF16};

struct Typed {
  Typed(const Array& array) : Typed(array, LW_F32) {}
  /// Rounds each value to nearest in `type`, whose range must hold it if it is an integer type.
  Typed(const Array& array, lw_dtype type)
      : Typed(array.shape, type, {array.values.begin(), array.values.end()}) {}
  Typed(Shape extents, lw_dtype type, std::vector<double> numbers);

  Array Floats() const { return {shape, {values.begin(), values.end()}}; }
  Typed BroadcastTo(const Shape& target) const;

  Shape shape;
  lw_dtype dtype;
  std::vector<double> values;
};

int64_t BytesOf(lw_dtype dtype);

/// These are written from the formats' definitions, apart from the library's conversions.
double RoundTo(lw_dtype dtype, double value);
void Encode(lw_dtype dtype, double value, void* to);
double Decode(lw_dtype dtype, const void* from);

/// All NaNs count as one value.
::testing::AssertionResult SameValues(const Typed& got, const Typed& want);

}  // namespace lanewise::test
