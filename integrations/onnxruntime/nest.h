// Loops over the elements of arrays that have any strides and any number of axes.
#ifndef LANEWISE_ONNXRUNTIME_NEST_H_
#define LANEWISE_ONNXRUNTIME_NEST_H_

#include <array>
#include <span>
#include <utility>

#include "context.h"

namespace lanewise::ort {

inline constexpr size_t kMostOperands = 8;

/// An output, and inputs that broadcast to it, seen through as few axes as their strides allow. The
/// axes are in the order of the output's memory.
class Nest {
 public:
  Nest(const Array& y, std::span<const Array* const> inputs);

  const Shape& dims() const { return dims_; }

  /// Calls `body(inputs, output)` with tensors of one shape, which together cover the arrays.
  template <class Body>
  void ForEachPart(const Body& body) const {
    const size_t outer = dims_.size() - std::min<size_t>(dims_.size(), LW_MAX_RANK);
    const int64_t parts = Count(dims_) == 0 ? 0 : Count(Tensor::Dims(dims_).first(outer));
    for (int64_t index = 0; index < parts; ++index) {
      Tensor tensors[kMostOperands + 1];
      for (size_t i = 0; i <= inputs_; ++i) tensors[i] = Part(i, outer, index);
      body(tensors, tensors[inputs_]);
    }
  }

 private:
  Tensor Part(size_t operand, size_t outer, int64_t index) const;

  size_t inputs_;
  Shape dims_;
  std::array<const Array*, kMostOperands + 1> arrays_ = {};  // The output comes last.
  std::array<Shape, kMostOperands + 1> steps_;
};

/// `Loop` from `axis` on.
template <class Function, size_t... kIndex, class Y, class... X>
void LoopFrom(int32_t axis, const Tensor* x, const Tensor& y, const Function& function,
              std::index_sequence<kIndex...> each, Y* to, const X*... from) {
  const int64_t length = y.shape[axis], step = y.strides[axis];
  const int64_t steps[] = {x[kIndex].strides[axis]...};
  if (axis + 1 < y.rank) {
    for (int64_t i = 0; i < length; ++i) {
      LoopFrom(axis + 1, x, y, function, each, to + i * step, (from + i * steps[kIndex])...);
    }
  } else if (step == 1 && ((steps[kIndex] == 1) && ...)) {
    for (int64_t i = 0; i < length; ++i) to[i] = function(from[i]...);
  } else {
    for (int64_t i = 0; i < length; ++i) to[i * step] = function(from[i * steps[kIndex]]...);
  }
}

/// y = function(x...), over tensors of one shape, for what no lanewise op computes.
template <class Y, class... X, class Function>
void Loop(const Tensor* x, const Tensor& y, const Function& function) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...> each) {
    LoopFrom(0, x, y, function, each, static_cast<Y*>(y.data),
             static_cast<const X*>(x[kIndex].data)...);
  }(std::index_sequence_for<X...>());
}

/// Calls `body(T())` with an unsigned type of the size of `dtype`.
template <class Body>
void WithBits(lw_dtype dtype, const Body& body) {
  const int64_t bytes = BytesOf(dtype);
  if (bytes == 8) return body(uint64_t());
  if (bytes == 4) return body(uint32_t());
  if (bytes == 2) return body(uint16_t());
  body(uint8_t());
}

/// `from` broadcasts to `to`, and has its type. They may be different parts of one array.
void Copy(const Context& context, const Array& from, const Array& to);

/// `x` itself if it has no gaps and its axes lie in this order, or else a copy that does.
Array Compact(const Context& context, const Array& x, const Order& layout = {});

/// A view of `x` in another shape, or if its strides allow none, a copy.
Array Reshaped(const Context& context, const Array& x, const Shape& dims);

/// `x` itself, or a copy if it is in the runtime's memory.
Array Owned(const Context& context, const Array& x);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_NEST_H_
