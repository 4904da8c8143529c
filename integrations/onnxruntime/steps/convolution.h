// Conv or ConvTranspose as one call, with whatever has been folded into it.
#ifndef LANEWISE_ONNXRUNTIME_STEPS_CONVOLUTION_H_
#define LANEWISE_ONNXRUNTIME_STEPS_CONVOLUTION_H_

#include "call.h"
#include "lanewise/conv.h"
#include "steps/window.h"

namespace lanewise::ort {

/// activation(scale conv(x, w) + bias + residual), with its channels last in memory. Codes have
/// zero points; the weights' are in their packed form.
struct Convolution {
  /// A node that a rewrite makes may have any of them.
  enum Input { kX, kW, kBias, kScale, kXZero, kYZero, kResidual, kInputs };

  /// Whether the node's attributes are served, if `w` holds its weights.
  static bool Suits(const Node& node, const Value& w);

  explicit Convolution(const Node& node);

  /// Returns false, having done nothing, if the residual would broadcast the result.
  bool operator()(Call& call) const;

  Window window;
  Shape kernel_shape;
  bool is_transposed;
  lw_conv2d_options options;  ///< Its groups and activation.
};

/// ONNX's weights, as lanewise's [outputs, height, width, inputs in a group].
Array AsFilter(const Context& context, const Array& w, bool is_transposed, int64_t groups);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_STEPS_CONVOLUTION_H_
