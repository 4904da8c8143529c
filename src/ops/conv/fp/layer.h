// A float convolution, for every device. It is a product whose rows are pixels, whose columns are
// outputs, and whose k runs through a window: by tap row, tap column and input channel.
//
// phase   The outputs of a transposed convolution that the same taps land on. Each phase is an
//         ordinary convolution, with those taps. An ordinary convolution is one phase.
#pragma once

#include <cstdint>
#include <numeric>

#include "core/device.h"
#include "core/packed_layout.h"
#include "core/scalars.h"
#include "tile/epilogue.h"
#include "tile/image.h"

namespace lw_internal::conv::fp {

using namespace tile;

inline constexpr int64_t kPanel = FloatFilterLayout::kWidth;
inline constexpr int64_t kLineBytes = FloatFilterLayout::kLineBytes;

/// Weights, as [outputs, height, width, inputs]. If packed, the first stride is that of panels.
struct Filter {
  Image weights;
  bool is_packed;
  int64_t outputs, height, width, inputs;

  LW_ANYWHERE char* At(int64_t output, int64_t row, int64_t col, int64_t input) const {
    if (!is_packed) return weights.At({output, row, col}, input).data;
    return weights.At({output / kPanel, row, col}, input).data + output % kPanel * 4;
  }
  LW_ANYWHERE float Weight(int64_t output, int64_t row, int64_t col, int64_t input) const {
    return ReadFloat(At(output, row, col, input), weights.dtype, 0);
  }
};

/// Panels at `data`, which is null in a dry run.
inline Filter InPanels(const char* data, int64_t outputs, int64_t height, int64_t width,
                       int64_t inputs) {
  const int64_t tap = inputs * kLineBytes;
  return {{const_cast<char*>(data), LW_F32, {height * width * tap, width * tap, tap, kLineBytes}},
          true,
          outputs,
          height,
          width,
          inputs};
}
inline Filter PackedFilter(const FloatFilterLayout& f, const char* body) {
  return InPanels(body, f.outputs, f.height, f.width, f.inputs);
}
/// Winograd's transform of a packed filter, which follows it.
inline Filter Transformed(const Filter& f, int64_t tile) {
  const char* data = f.weights.data;
  if (data != nullptr) data += CeilDiv(f.outputs, kPanel) * f.weights.strides[0];
  return InPanels(data, f.outputs, tile + 2, tile + 2, f.inputs);
}

/// A phase's windows along one axis. Its output i and tap t are the layer's `Output(i)` and
/// `Tap(t)`.
struct PhaseAxis : Axis {
  int64_t first_output = 0, output_step = 1, first_tap = 0, tap_step = 1;

  LW_ANYWHERE int64_t Output(int64_t i) const { return first_output + i * output_step; }
  LW_ANYWHERE int64_t Tap(int64_t t) const { return first_tap + t * tap_step; }
};

struct Phase {
  PhaseAxis rows, cols;

  LW_ANYWHERE Pixel Output(const Pixel& p) const {
    return {p.image, rows.Output(p.row), cols.Output(p.col)};
  }
  LW_ANYWHERE Pixel Input(const Pixel& p, int64_t tap_row, int64_t tap_col) const {
    return {p.image, rows.Input(p.row, tap_row), cols.Input(p.col, tap_col)};
  }
};

/// Phase `index` of a transposed axis. Later taps read earlier inputs, so its dilation is negative.
inline PhaseAxis TransposedPhase(const Axis& a, int64_t index) {
  const int64_t common = std::gcd(a.stride, a.dilation), step = a.stride / common;
  const auto distance = [&](int64_t tap) { return index + a.before - tap * a.dilation; };
  const int64_t tried = Min(a.taps, step);
  int64_t first = 0;
  while (first < tried && distance(first) % a.stride != 0) ++first;
  const int64_t taps = first < tried ? CeilDiv(a.taps - first, step) : 0;
  return {{a.inputs, CeilDiv(a.outputs - index, a.stride), taps, 1, -a.dilation / common,
           -distance(first) / a.stride},
          index,
          a.stride,
          first,
          step};
}

struct Layer {
  int64_t batch = 0, groups = 1;
  Axis rows = {}, cols = {};
  bool is_transposed = false;
  int64_t tile = 0;  // The side of Winograd's, if the filter is for those.
  Filter filter = {};
  Image of[kRoles] = {};  // x is a, and y is c.
  Epilogue epilogue = {};

  int64_t PhasesOf(const Axis& axis) const {
    return is_transposed ? Min(axis.stride, axis.outputs) : 1;
  }
  int64_t phases() const { return PhasesOf(rows) * PhasesOf(cols); }
  Phase PhaseAt(int64_t index) const {
    if (!is_transposed) return {{rows}, {cols}};
    return {TransposedPhase(rows, index / PhasesOf(cols)),
            TransposedPhase(cols, index % PhasesOf(cols))};
  }

  /// Zero in the padding.
  LW_ANYWHERE float Input(const Pixel& pixel, int64_t channel) const {
    if (!rows.Has(pixel.row) || !cols.Has(pixel.col)) return 0;
    return ReadFloat(of[kA].At(pixel, channel).data, of[kA].dtype, 0);
  }
};

lw_status RunDirect(const Call& call, const Layer& layer);
lw_status RunWinograd(const Call& call, const Layer& layer);
void PackOnCpu(const Device& device, const Filter& plain, const FloatFilterLayout& layout,
               char* body);

}  // namespace lw_internal::conv::fp
