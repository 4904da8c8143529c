// Images, and the windows that slide over them, for every device.
#pragma once

#include <cstdint>

#include "core/anywhere.h"
#include "core/integers.h"
#include "tile/matrix.h"

namespace lw_internal {
class Call;
struct Operand;
}  // namespace lw_internal

namespace lw_internal::tile {

struct Pixel {
  int64_t image, row, col;
};

/// A tensor that broadcasts to [batch, height, width, channels]. Strides are in bytes.
struct Image {
  char* data = nullptr;
  lw_dtype dtype = 0;  // Zero if it is absent.
  int64_t strides[4] = {};

  LW_ANYWHERE int64_t Offset(const Pixel& pixel) const {
    return pixel.image * strides[0] + pixel.row * strides[1] + pixel.col * strides[2];
  }
  bool is_per_channel() const { return (strides[0] | strides[1] | strides[2]) == 0; }
  /// One pixel's channels from `channel` on, as a row.
  LW_ANYWHERE Matrix At(const Pixel& pixel, int64_t channel) const {
    return {data + Offset(pixel) + channel * strides[3], 0, strides[3], dtype};
  }
};

Image ImageOf(const Operand& operand);

/// Checks an op's x and y: floats, of rank 4, and disjoint.
lw_status ReadImages(const Call& call, const lw_tensor* x_tensor, const lw_tensor* y_tensor,
                     Operand& x, Operand& y);

/// How a window slides down or across.
struct Axis {
  int64_t inputs, outputs;
  int64_t taps, stride, dilation, before;

  /// The input that an output reads through a tap. It may lie in the padding.
  LW_ANYWHERE int64_t Input(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - before;
  }
  LW_ANYWHERE bool Has(int64_t input) const { return input >= 0 && input < inputs; }
  LW_ANYWHERE int64_t span() const { return (taps - 1) * dilation + 1; }
};

/// Pixel `index` of the outputs, in row-major order.
LW_ANYWHERE Pixel PixelAt(const Axis& rows, const Axis& cols, int64_t index) {
  const int64_t line = index / cols.outputs;
  return {line / rows.outputs, line % rows.outputs, index % cols.outputs};
}

lw_status CheckRange(const char* op, const char* name, int64_t value, int64_t low,
                     int64_t high = INT32_MAX);

/// Checks the stride, the dilation and the padding on both sides.
lw_status CheckAxis(const char* op, const Axis& axis, int64_t after);

/// The same, and then sets `outputs` to the number of windows. `index` is 0 for rows, or 1. With
/// `overhangs`, a last window that starts before the end of x may pass the end of the padding.
lw_status CountWindows(const char* op, int index, int64_t after, Axis& axis,
                       bool overhangs = false);

}  // namespace lw_internal::tile
