// A patch is the part of x that a box of output pixels reads, as f32 with its padding. Each input
// is in it once, however many windows hold it, so this is no im2col.
#pragma once

#include <cstdlib>

#include "ops/conv/fp/layer.h"
#include "tile/floats.h"

namespace lw_internal::conv::fp {

/// The inputs along one axis that some outputs read. They are kept in order, unless the gaps that
/// a stride or dilation leaves would take more room than a copy for each tap does.
class PatchAxis {
 public:
  PatchAxis(const Axis& axis, int64_t first, int64_t outputs)
      : axis_(axis),
        first_(first),
        outputs_(outputs),
        lowest_(axis.Input(first, axis.dilation < 0 ? axis.taps - 1 : 0)),
        span_((outputs - 1) * axis.stride + (axis.taps - 1) * std::abs(axis.dilation) + 1),
        by_tap_(axis.taps * outputs < span_) {}

  int64_t size() const { return by_tap_ ? axis_.taps * outputs_ : span_; }
  bool has_padding() const { return lowest_ < 0 || lowest_ + span_ > axis_.inputs; }

  /// Output i, counted from the first, reads place `i * output_step() + TapPlace(t)` through tap t.
  int64_t output_step() const { return by_tap_ ? 1 : axis_.stride; }
  int64_t TapPlace(int64_t tap) const {
    return by_tap_ ? tap * outputs_ : axis_.Input(first_, tap) - lowest_;
  }

  /// Calls `body(place, input, step, count)` for runs of places whose inputs are `step` apart.
  template <class Body>
  void ForEachRun(const Body& body) const {
    if (!by_tap_) return body(0, lowest_, 1, span_);
    for (int64_t tap = 0; tap < axis_.taps; ++tap)
      body(tap * outputs_, axis_.Input(first_, tap), axis_.stride, outputs_);
  }

 private:
  Axis axis_;
  int64_t first_, outputs_, lowest_, span_;
  bool by_tap_;
};

/// The channels of a patch. Each of x's comes `repeats` times, and `first` counts those too.
struct Channels {
  int64_t first, count, repeats;
  int64_t pitch;  // The floats from one pixel to the next.
};

/// Fills `to` with [images, rows, cols] pixels.
void CopyPatch(const floats::Kernels& copies, const Layer& layer, int64_t first_image,
               int64_t images, const PatchAxis& rows, const PatchAxis& cols,
               const Channels& channels, float* to);

}  // namespace lw_internal::conv::fp
