// Quantising and packing one output of a filter, on every device. Each returns the row-major index
// of the first element that it refuses, or `kNoFault`.
#pragma once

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

/// Calls `body(tap, input, offset)` for each of one output's elements, in order.
template <class Body>
LW_ANYWHERE void ForEachWeight(const lw_tensor& t, int64_t output, const Body& body) {
  const int64_t inputs = t.shape[3], stride = t.strides[3];
  for (int64_t row = 0, tap = 0; t.shape[2] * inputs > 0 && row < t.shape[1]; ++row) {
    for (int64_t col = 0; col < t.shape[2]; ++col, ++tap) {
      const int64_t first = output * t.strides[0] + row * t.strides[1] + col * t.strides[2];
      for (int64_t input = 0; input < inputs; ++input) body(tap, input, first + input * stride);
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
  size_t next = 0;
  ForEachWeight(all.codes, output, [&](int64_t, int64_t, int64_t at) {
    static_cast<int8_t*>(all.codes.data)[at] =
        static_cast<int8_t>(all.coding.Code(scale == 0 ? 0 : weights[next++] / scale));
  });
  return kNoFault;
}

/// Negative if the code is outside its width.
constexpr int StoredCode(lw_bits bits, lw_dtype dtype, int code) {
  if (dtype == LW_U8) return code;
  if (bits == 1) return code == 1 ? 1 : code == -1 ? 0 : -1;
  const int half = 1 << (StoredBits(bits) - 1);
  return code >= half || (bits == LW_TERNARY && code == -2) ? -1 : code + half;
}

/// Into a body that starts as zeros. Absent zero points have no type.
LW_ANYWHERE int64_t PackOutput(const lw_tensor& codes, const lw_tensor& zeros, const FilterLayout f,
                               int64_t output, char* body) {
  const int64_t bits = StoredBits(f.weight_bits);
  int64_t fault = kNoFault, positive = 0, negative = 0;
  ForEachWeight(codes, output, [&](int64_t tap, int64_t input, int64_t at) {
    const int stored =
        StoredCode(f.weight_bits, codes.dtype, ReadByte(codes.data, codes.dtype, at));
    if (stored < 0) return void(fault = Min(fault, (output * f.taps() + tap) * f.inputs + input));
    body[CodesOffset(f, output, tap) + input * bits / 8 * kPanelWidth] |=
        static_cast<char>(stored << input * bits % 8);
    positive += Max(WeightValue(f, stored), 0);
    negative += Min(WeightValue(f, stored), 0);
  });
  const int zero = zeros.dtype == 0
                       ? 0
                       : ReadByte(zeros.data, zeros.dtype, output * BroadcastStride(zeros, 1, 0));
  const int64_t columns[] = {positive, negative, codes.dtype == LW_U8 ? zero - 128 : zero};
  for (int i = 0; i < FilterLayout::kColumns; ++i)
    reinterpret_cast<int32_t*>(body + f.ColumnOffset(i))[output] = static_cast<int32_t>(columns[i]);
  return fault;
}

}  // namespace lw_internal::conv
