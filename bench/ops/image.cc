// Pooling and resizing.
#include "bench/workload.h"

namespace lanewise::bench {
namespace {

template <class Body>
Workload ImageWorkload(const Case& c, int64_t height, int64_t width, const Body& body) {
  const lw_dtype type = FloatType(c);
  const int64_t channels = c.sizes[2], outputs = height * width * channels;
  const auto instantiate = [=] {
    const Buffer x = Zeros(c, type, {1, c.sizes[0], c.sizes[1], channels}).Fill(-1, 1, 1);
    const Buffer y = Zeros(c, type, {1, height, width, channels});
    return Instance{y, OnAnyDevice([=](DeviceRef device) { Require(body(device, x, y)); })};
  };
  return {.outputs = outputs,
          .bytes_read = c.sizes[0] * c.sizes[1] * channels * SizeOf(type),
          .bytes_written = outputs * SizeOf(type),
          .instantiate = instantiate};
}

/// An odd window is padded by half. With none, the pooling is global.
Workload DescribePooling(const Case& c) {
  const int64_t window = c.sizes.size() > 3 ? c.sizes[3] : 0, stride = c.Number("stride", 1);
  const int64_t pad = window % 2 * (window / 2);
  if (window > std::min(c.sizes[0], c.sizes[1]) + 2 * pad)
    throw Misuse(c.Name() + ": the window is larger than the image");
  const auto extent = [&](int64_t n) {
    return window == 0 ? 1 : (n + 2 * pad - window) / stride + 1;
  };
  const Pool2dOptions options = {
      .window = {window, window}, .stride = {stride, stride}, .padding = {pad, pad, pad, pad}};
  const auto op = c.op->name == "max_pool2d" ? max_pool2d : avg_pool2d;
  return ImageWorkload(c, extent(c.sizes[0]), extent(c.sizes[1]),
                       [=](auto&&... tensors) { return op(tensors..., options); });
}

/// To twice the size.
Workload DescribeResizing(const Case& c) {
  const Resize2dOptions options = {.mode = c.Has("linear") ? LW_LINEAR : LW_NEAREST};
  return ImageWorkload(c, 2 * c.sizes[0], 2 * c.sizes[1],
                       [=](auto&&... tensors) { return resize2d(tensors..., options); });
}

}  // namespace

Op DescribePool(std::string_view) {
  return {.sizes = {"height", "width", "channels", "window"},
          .optional_sizes = 1,
          .options = {"f16|bf16", "strideN"},
          .usual = {"112x112x64x3,stride2", "7x7x2048"},
          .describe = DescribePooling};
}

Op DescribeResize(std::string_view) {
  return {.sizes = {"height", "width", "channels"},
          .options = {"f16|bf16", "linear"},
          .usual = {"40x40x128,linear", "40x40x128", "256x256x3,linear"},
          .describe = DescribeResizing};
}

}  // namespace lanewise::bench
