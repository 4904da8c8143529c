// Where each kind of packed weights keeps its parts, as docs/formats.md specifies them.
#pragma once

#include <cstdint>

#include "core/anywhere.h"
#include "core/integers.h"
#include "core/tensor.h"
#include "lanewise/packed.h"
#include "lanewise/quantize.h"

namespace lw_internal {

/// The bits that one code takes.
[[gnu::always_inline]] constexpr int64_t StoredBits(lw_bits bits) { return bits & 0xFF; }

struct MatrixLayout {
  static constexpr lw_packed_kind kKind = LW_PACKED_MATRIX;
  static constexpr int64_t kMaxWidth = 1024;

  int64_t k, n;
  lw_dtype dtype;
  int32_t width;
  int32_t interleave;
  int32_t zero;

  /// Panels hold this many consecutive k together, in one 32-bit word for each column.
  [[gnu::always_inline]] static constexpr int32_t InterleaveOf(lw_dtype dtype) {
    return dtype == LW_BF16 ? 2 : ElementBytes(dtype) == 1 ? 4 : 1;
  }
  int64_t sums_offset() const {
    return RoundUp(k, interleave) * RoundUp(n, width) * ElementBytes(dtype);
  }
};

/// Panels of 16 columns, each a run of groups: scales, zero points, then lines of codes. A line has
/// a 32-bit word for each column. One layout suits every ISA, and reads as a single stream.
///
/// In one of GGUF's formats, a group is one of its blocks, and `core/gguf.h` says where its parts
/// lie. There are no types for scales and zero points, and the sizes below do not apply.
struct QuantizedLayout {
  static constexpr lw_packed_kind kKind = LW_PACKED_QUANTIZED;
  static constexpr int64_t kWidth = 16;

  int64_t k, n;
  lw_bits bits;
  int32_t group;
  int16_t scale_dtype;
  int16_t zero_type;  // Zero if there are none.
  int32_t width;

  /// How many k share one scale of the activations. Columns are padded to whole blocks.
  LW_ANYWHERE int64_t block() const { return Min(group, 32); }
  LW_ANYWHERE int64_t blocks() const { return group == 16 ? CeilDiv(k, 16) : CeilDiv(k, 32); }
  LW_ANYWHERE int64_t groups() const { return GroupOf(k + group - 1); }
  LW_ANYWHERE int64_t GroupOf(int64_t row) const {
#ifdef __CUDA_ARCH__
    return row >> (__ffs(group) - 1);
#else
    return row >> __builtin_ctz(static_cast<unsigned>(group));
#endif
  }
  LW_ANYWHERE int64_t zeros_offset() const { return kWidth * ElementBytes(scale_dtype); }
  LW_ANYWHERE int64_t codes_offset() const {
    return zeros_offset() + kWidth * ElementBytes(zero_type);
  }
  LW_ANYWHERE int64_t CodeBytes(int64_t depth) const {
    return depth * StoredBits(bits) * (kWidth / 8);
  }
  LW_ANYWHERE int64_t group_bytes() const { return codes_offset() + CodeBytes(group); }
  LW_ANYWHERE int64_t panel_bytes() const {
    return groups() * codes_offset() + CodeBytes((k + block() - 1) & -block());
  }
};

/// Panels of 64 outputs. For each tap, a line has one byte for each output, which holds the codes
/// of consecutive inputs. Kernels widen these as they go, so the method can follow the ISA and
/// shape.
struct FilterLayout {
  static constexpr lw_packed_kind kKind = LW_PACKED_FILTER;
  static constexpr int64_t kWidth = 64;
  enum Flags : uint8_t { kWeightLevels = 1, kActivationLevels = 2, kZeroPoints = 4 };
  /// Arrays of i32 after the panels, with one value for each output.
  enum Column { kPositiveSums, kNegativeSums, kZeroPoint, kColumns };

  int32_t outputs, height, width, inputs;
  int16_t weight_bits;
  uint8_t activation_bits;
  uint8_t flags;
  int8_t weight_levels[4];  // By stored code.
  int16_t activation_levels[4];

  LW_ANYWHERE int64_t taps() const { return int64_t{height} * width; }
  /// Scratch holds a few windows of the input for each thread, so a window's size is bounded.
  bool HasBoundedWindow() const { return SaturatingProduct(taps(), Max(inputs, 1)) <= INT32_MAX; }
  LW_ANYWHERE int64_t tap_lines() const { return CeilDiv(inputs * StoredBits(weight_bits), 8); }
  LW_ANYWHERE int64_t panel_bytes() const { return taps() * tap_lines() * kWidth; }
  LW_ANYWHERE int64_t ColumnOffset(int64_t column) const {
    return CeilDiv(outputs, kWidth) * (panel_bytes() + column * kWidth * 4);
  }
};

/// Panels of 16 outputs in f32, with a line for each tap and input. Winograd's transform of the
/// filter follows, laid out as a 6x6 or 4x4 filter would be.
struct FloatFilterLayout {
  static constexpr lw_packed_kind kKind = LW_PACKED_FLOAT_FILTER;
  static constexpr int64_t kWidth = 16, kLineBytes = 4 * kWidth;

  int32_t outputs, height, width, inputs;
  lw_dtype dtype;  // Before packing.
  int32_t zero;
  lw_conv_algorithm algorithm;

  /// The side of Winograd's tiles of outputs, or zero for any other algorithm.
  constexpr int64_t tile() const {
    return algorithm == LW_WINOGRAD ? 4 : algorithm == LW_WINOGRAD_2X2 ? 2 : 0;
  }
  LW_ANYWHERE int64_t panels() const { return CeilDiv(outputs, kWidth); }
  LW_ANYWHERE int64_t transformed_offset() const {
    return panels() * height * width * inputs * kLineBytes;
  }
};

/// Vectors' top bits lie in blocks of 64 vectors. `ops/rabitq/problem.h` finds the parts.
struct RabitqLayout {
  static constexpr lw_packed_kind kKind = LW_PACKED_RABITQ;
  static constexpr int64_t kWidth = 64;

  int64_t count, dimensions;
  uint64_t seed;
  int32_t bits;
  int32_t zero;

  int64_t depth() const { return RoundUp(dimensions, 64); }
};

/// The size of the body, or -1 if the layout is none that could exist.
int64_t BodyBytes(const MatrixLayout& layout);
int64_t BodyBytes(const QuantizedLayout& layout);
int64_t BodyBytes(const FilterLayout& layout);
int64_t BodyBytes(const FloatFilterLayout& layout);
int64_t BodyBytes(const RabitqLayout& layout);

}  // namespace lw_internal
