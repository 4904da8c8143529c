// Pooling and resizing. `x` and `y` are [batch, height, width, channels], each in f32, f16 or bf16.
// A 1-D signal has a height of 1.
#ifndef LANEWISE_IMAGE_H_
#define LANEWISE_IMAGE_H_

#include "lanewise/device.h"

LW_BEGIN_C

typedef struct lw_pool2d_options {
  size_t size LW_DEFAULT(sizeof(lw_pool2d_options));
  /// Down, then across. Zero is all of that axis, so the default is global pooling.
  int64_t window[2] LW_DEFAULT({0, 0});
  int64_t stride[2] LW_DEFAULT({0, 0});  ///< Zero is the window's size.
  int64_t dilation[2] LW_DEFAULT({1, 1});
  /// Top, left, bottom, right. Each is less than the window spans.
  int64_t padding[4] LW_DEFAULT({0, 0, 0, 0});
  /// If not zero, the outputs' extents are rounded up, so long as the last window starts before
  /// the end of `x`.
  int32_t ceil_mode LW_DEFAULT(0);
  /// Whether padding counts as zeros in an average, as in PyTorch. ONNX's default is 0.
  int32_t count_include_pad LW_DEFAULT(1);
} lw_pool2d_options;
#define LW_POOL2D_OPTIONS_INIT \
  {sizeof(lw_pool2d_options), {0, 0}, {0, 0}, {1, 1}, {0, 0, 0, 0}, 0, 1}

/// `y` has the extents that `lw_conv2d` would give. Each result is `lw_max` of the elements of its
/// window that lie within `x`, or -inf if none does.
LW_API lw_status lw_max_pool2d(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                               const lw_pool2d_options* options);

/// The same with `lw_mean`, whose count may include the padding.
LW_API lw_status lw_avg_pool2d(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                               const lw_pool2d_options* options);

typedef int32_t lw_resize_mode;
enum { LW_NEAREST = 0, LW_LINEAR = 1 };

/// Where output i lies among n inputs, if there are m outputs.
typedef int32_t lw_resize_coordinates;
enum {
  LW_HALF_PIXEL = 0,     ///< (i + 1/2) n / m - 1/2. `LW_NEAREST` rounds halves up.
  LW_ALIGN_CORNERS = 1,  ///< i (n - 1) / (m - 1), or 0 if m is 1. It rounds likewise.
  LW_ASYMMETRIC = 2      ///< i n / m. `LW_NEAREST` rounds down, as PyTorch's "nearest" does.
};

typedef struct lw_resize2d_options {
  size_t size LW_DEFAULT(sizeof(lw_resize2d_options));
  lw_resize_mode mode LW_DEFAULT(LW_NEAREST);
  lw_resize_coordinates coordinates LW_DEFAULT(LW_HALF_PIXEL);
} lw_resize2d_options;
#define LW_RESIZE2D_OPTIONS_INIT {sizeof(lw_resize2d_options), LW_NEAREST, LW_HALF_PIXEL}

/// To the height and width of `y`, without antialiasing. All four extents are below 2^31.
/// Coordinates are exact, and held within `x`. Linear resizing reads only neighbours that have a
/// weight, and its error is at most 2^-21 times the largest of their magnitudes.
LW_API lw_status lw_resize2d(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                             const lw_resize2d_options* options);

LW_END_C

#endif  // LANEWISE_IMAGE_H_
