// Quantising and packing a filter, on every device. The functions for one output return the
// row-major index of the first element that they refuse, or `kNoFault`.
#pragma once

#include <cstring>

#include "core/coding.h"
#include "core/scalars.h"
#include "ops/conv/filter.h"

namespace lw_internal::conv {

inline constexpr int64_t kNoFault = INT64_MAX;

/// A call of `lw_quantize_filter`. Each output has `length` weights.
struct FilterWeights {
  lw_tensor weights, codes, scales;
  int64_t length;
  lw_bits bits;
  Coding coding;
};

/// Calls `body(index, offset)` for each of one output's elements, in order.
template <class Body>
LW_ANYWHERE void ForEachWeight(const lw_tensor& t, int64_t output, const Body& body) {
  const int64_t inputs = t.shape[3], stride = t.strides[3];
  for (int64_t row = 0, index = 0; t.shape[2] * inputs > 0 && row < t.shape[1]; ++row) {
    for (int64_t col = 0; col < t.shape[2]; ++col) {
      const int64_t first = output * t.strides[0] + row * t.strides[1] + col * t.strides[2];
      for (int64_t input = 0; input < inputs; ++input) body(index++, first + input * stride);
    }
  }
}

template <class Weights>
LW_ANYWHERE int64_t QuantizeOutput(const FilterWeights& all, int64_t output,
                                   const Weights& weights) {
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!IsFinite(weights[i])) return output * all.length + static_cast<int64_t>(i);
  }
  const float covering = all.coding.CoveringScale(weights, false);
  const float scale = all.bits == 8 ? covering : all.coding.FittedScale(weights, covering);
  static_cast<float*>(all.scales.data)[output * all.scales.strides[0]] = scale;
  ForEachWeight(all.codes, output, [&](int64_t i, int64_t at) {
    static_cast<int8_t*>(all.codes.data)[at] = static_cast<int8_t>(
        all.coding.Code(scale == 0 ? 0 : weights[static_cast<size_t>(i)] / scale));
  });
  return kNoFault;
}

/// A call of `lw_pack_filter`. Absent zero points have no type.
struct FilterCodes {
  lw_tensor codes, zeros;
  FilterLayout layout;
  // By byte of `codes`. The stored code is negative if that is outside its width.
  int16_t stored[256];
  int8_t values[256];

  int64_t lines() const { return layout.ColumnOffset(0) / kPanelWidth; }
};

LW_ANYWHERE void PackLine(const FilterCodes& from, int64_t line, char* body) {
  const FilterLayout& f = from.layout;
  const int64_t* strides = from.codes.strides;
  const int64_t bits = StoredBits(f.weight_bits), input = line % f.tap_lines() * 8 / bits,
                count = Min(8 / bits, f.inputs - input), tap = line / f.tap_lines() % f.taps(),
                first = line / f.tap_lines() / f.taps() * kPanelWidth;
  const uint8_t* codes = static_cast<const uint8_t*>(from.codes.data) + first * strides[0] +
                         tap / f.width * strides[1] + tap % f.width * strides[2] +
                         input * strides[3];
  uint8_t bytes[kPanelWidth] = {};
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t col = 0; col < Min(kPanelWidth, f.outputs - first); ++col)
      bytes[col] |=
          static_cast<uint8_t>(from.stored[codes[col * strides[0] + i * strides[3]]] << i * bits);
  }
  std::memcpy(body + line * kPanelWidth, bytes, kPanelWidth);
}

/// Checks an output's codes, and fills its columns.
LW_ANYWHERE int64_t SumOutput(const FilterCodes& from, int64_t output, char* body) {
  const FilterLayout& f = from.layout;
  const lw_tensor &codes = from.codes, &zeros = from.zeros;
  int64_t fault = kNoFault, sum = 0, negative = 0;
  ForEachWeight(codes, output, [&](int64_t i, int64_t at) {
    const uint8_t byte = static_cast<const uint8_t*>(codes.data)[at];
    if (from.stored[byte] < 0) fault = Min(fault, output * f.taps() * f.inputs + i);
    sum += from.values[byte];
    negative += Min(from.values[byte], 0);
  });
  const int zero = zeros.dtype == 0
                       ? 0
                       : ReadByte(zeros.data, zeros.dtype, output * BroadcastStride(zeros, 1, 0));
  const int64_t columns[] = {sum - negative, negative, codes.dtype == LW_U8 ? zero - 128 : zero};
  for (int i = 0; i < FilterLayout::kColumns; ++i)
    reinterpret_cast<int32_t*>(body + f.ColumnOffset(i))[output] = static_cast<int32_t>(columns[i]);
  return fault;
}

}  // namespace lw_internal::conv
