#ifndef LANEWISE_ONNXRUNTIME_STEPS_ELEMENTWISE_H_
#define LANEWISE_ONNXRUNTIME_STEPS_ELEMENTWISE_H_

#include "catalogue.h"

namespace lanewise::ort {

/// Computes `y` from a node's inputs `x`, which all have its shape. `y` may be one of them.
using Elementwise = std::function<void(const lw_device*, const Tensor* x, const Tensor& y)>;

/// Null unless each element of the node's result depends on only the same element of its inputs.
Elementwise ElementwiseKernel(const Node& node);

/// The same for QuantizeLinear and DequantizeLinear, once their scales broadcast as others' do.
Elementwise QuantizingKernel(const Node& node);

/// The layout of the inputs that fill `dims`. One that is not row-major comes first.
Order LayoutFor(const Shape& dims, std::span<const Array* const> inputs);

/// Runs `kernel` on inputs that broadcast to the call's output.
void Map(Call& call, const Elementwise& kernel, std::span<const Array* const> inputs);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_STEPS_ELEMENTWISE_H_
