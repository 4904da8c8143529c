// The window that a convolution or a pooling slides. A signal is an image of height 1.
#ifndef LANEWISE_ONNXRUNTIME_STEPS_WINDOW_H_
#define LANEWISE_ONNXRUNTIME_STEPS_WINDOW_H_

#include <array>

#include "graph/graph.h"

namespace lanewise::ort {

struct Window {
  /// Its place along one axis of one input.
  struct Fit {
    int64_t stride = 1, dilation = 1, before = 0, after = 0, extra = 0, outputs = 1;
  };
  using Fits = std::array<Fit, 2>;

  /// Whether a node's attributes are sound for `axes` axes, and those are one or two.
  static bool Suits(const Node& node, int64_t axes);

  explicit Window(const Node& node);

  /// `x` is [batch, channels, ...], with an axis for each of `kernel`.
  Fits Slide(const Shape& x, const Shape& kernel) const;
  Fits SlideTransposed(const Shape& x, const Shape& kernel) const;

  Shape strides, dilations, pads, output_padding, output_shape;
  std::string auto_pad;
  bool rounds_up;
};

/// The shape of the result, in ONNX's order.
Shape OutputDims(const Shape& x, int64_t channels, const Window::Fits& fits);

/// The layout that has the channels, which are axis 1, innermost.
inline Order ChannelsLast(size_t rank) { return Moving(1, rank - 1, rank); }

/// [batch, channels, (height), width], seen as lanewise's [batch, height, width, channels].
inline Array AsImage(const Array& x) {
  return (x.dims.size() == 3 ? x.Unsqueezed(2) : x).Permuted(ChannelsLast(4));
}

/// Sets the members that lanewise's options for convolution and pooling have in common.
template <class Options>
void SetWindow(const Window::Fits& fits, Options& options) {
  for (size_t axis = 0; axis < 2; ++axis) {
    options.stride[axis] = fits[axis].stride;
    options.dilation[axis] = fits[axis].dilation;
    options.padding[axis] = fits[axis].before;
    options.padding[axis + 2] = fits[axis].after;
  }
}

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_STEPS_WINDOW_H_
