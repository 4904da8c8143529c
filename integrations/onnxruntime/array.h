// A model's values, as strided views. Their axes are always in ONNX's order, and only their strides
// say where the elements lie. So a Transpose moves nothing, and an image stays NHWC in memory from
// one convolution to the next.
#ifndef LANEWISE_ONNXRUNTIME_ARRAY_H_
#define LANEWISE_ONNXRUNTIME_ARRAY_H_

#include <memory>
#include <optional>

#include "shapes.h"

namespace lanewise::ort {

/// The type of shapes and indices, which no lanewise op takes.
inline constexpr lw_dtype kI64 = 100;

int64_t BytesOf(lw_dtype dtype);

/// ONNX sets no limit on axes, where a lanewise tensor has at most 8. With more, `rank` is negative
/// so that ops refuse it. Packed weights have their descriptor as the tensor, and keep their
/// `dims`.
struct Array : Tensor {
  Array() = default;
  Array(const void* elements, lw_dtype type, const Shape& extents, const Shape& distances,
        std::shared_ptr<void> memory = nullptr);

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
  int64_t count() const { return Count(dims); }
  /// Whether it is row-major, without gaps.
  bool IsDense() const;
  /// For `StepsOf`: its axes from the outermost in memory to the innermost.
  Order Layout() const;

  /// The elements of an array of integers.
  Shape Ints() const;
  /// The element of an array that has just one.
  double Number() const;

  // Views of the same memory. `offset` is in elements.
  Array Viewed(const Shape& extents, const Shape& distances, int64_t offset = 0) const;
  Array Permuted(const Order& order) const;
  Array Expanded(const Shape& extents) const;
  Array Narrowed(size_t axis, int64_t first, int64_t length) const;
  Array Unsqueezed(size_t axis) const;
  /// A vector's elements along `axis`, to broadcast to an array of `axes` axes.
  Array Along(size_t axis, size_t axes) const;
  /// In another shape of as many elements; or nothing, if the strides do not allow that.
  std::optional<Array> ViewedAs(const Shape& extents) const;

  Shape dims, steps;
  std::shared_ptr<void> owner;  ///< Null if the memory is the runtime's.
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_ARRAY_H_
