#include "core/packed_layout.h"

#include <algorithm>
#include <bit>
#include <initializer_list>

#include "core/call.h"
#include "core/gguf.h"

namespace lw_internal {
namespace {

/// Whether these are extents, and their product leaves room for padding and element sizes.
bool IsSize(std::initializer_list<int64_t> extents) {
  int64_t product = 1;
  for (const int64_t extent : extents) {
    if (extent < 0 || extent > kMaxSpan || __builtin_mul_overflow(product, extent, &product))
      return false;
  }
  return product <= kMaxSpan / 16;
}

bool IsAmong(int64_t value, std::initializer_list<int64_t> values) {
  return std::ranges::find(values, value) != values.end();
}

bool HasValidLevels(const FilterLayout& f) {
  const bool weights = (f.flags & FilterLayout::kWeightLevels) != 0;
  const bool activations = (f.flags & FilterLayout::kActivationLevels) != 0;
  const auto [low, high] = std::ranges::minmax(f.activation_levels);
  return (weights ? f.weight_bits == 2 : std::bit_cast<int32_t>(f.weight_levels) == 0) &&
         (activations ? f.activation_bits <= 2 : low == 0 && high == 0) && low >= -128 &&
         high <= (low < 0 ? 127 : 255);
}

}  // namespace

int64_t BodyBytes(const MatrixLayout& m) {
  if (m.dtype < LW_F32 || m.dtype > LW_U8 || m.width < 1 || m.width > MatrixLayout::kMaxWidth ||
      m.interleave != MatrixLayout::InterleaveOf(m.dtype) || m.zero != 0 || !IsSize({m.k}) ||
      !IsSize({m.n}) || !IsSize({m.k + 8, m.n + m.width})) {
    return -1;
  }
  return m.sums_offset() + (ElementBytes(m.dtype) == 1 ? 4 * RoundUp(m.n, m.width) : 0);
}

int64_t BodyBytes(const QuantizedLayout& q) {
  if (q.width != QuantizedLayout::kWidth || !IsSize({q.k}) || !IsSize({q.n}) ||
      !IsSize({q.k + 32, q.n + q.width})) {
    return -1;
  }
  if (gguf::IsGguf(q.bits)) {
    const gguf::Format& f = gguf::FormatOf(q.bits);
    const bool is_valid = f.length != 0 && q.group == f.length && q.k % f.length == 0 &&
                          q.scale_dtype == 0 && q.zero_type == 0;
    return is_valid ? RoundUp(q.n, q.width) * q.GroupOf(q.k) * f.bytes : -1;
  }
  if (!IsAmong(q.bits, {2, 4, 8, LW_TERNARY, LW_NF4}) || q.group < 16 ||
      !std::has_single_bit(static_cast<uint32_t>(q.group)) || !IsFloat(q.scale_dtype) ||
      !IsAmong(q.zero_type, {0, LW_U8, LW_F32}) || (q.zero_type != 0 && q.bits > 8)) {
    return -1;
  }
  return CeilDiv(q.n, q.width) * q.panel_bytes();
}

int64_t BodyBytes(const FilterLayout& f) {
  if (!IsAmong(f.weight_bits, {1, 2, 4, 8, LW_TERNARY}) ||
      !IsAmong(f.activation_bits, {1, 2, 4, 8}) || f.flags >= 8 || !HasValidLevels(f) ||
      f.outputs < 0 || f.height < 1 || f.width < 1 || f.inputs < 0 || !f.HasBoundedWindow() ||
      !IsSize({f.outputs + FilterLayout::kWidth, f.height, f.width, f.inputs + int64_t{1}})) {
    return -1;
  }
  return f.ColumnOffset(FilterLayout::kColumns);
}

int64_t BodyBytes(const FloatFilterLayout& f) {
  const bool is_winograd = f.tile() != 0 && f.height == 3 && f.width == 3;
  if (!IsFloat(f.dtype) || f.zero != 0 || (f.algorithm != LW_DIRECT && !is_winograd) ||
      f.outputs < 0 || f.height < 1 || f.width < 1 || f.inputs < 0 ||
      SaturatingProduct(int64_t{f.height} * f.width, Max(f.inputs, 1)) > INT32_MAX ||
      !IsSize({f.outputs + FloatFilterLayout::kWidth, f.height, f.width, f.inputs + int64_t{1}})) {
    return -1;
  }
  const int64_t points = is_winograd ? (f.tile() + 2) * (f.tile() + 2) : 0;
  return f.transformed_offset() + f.panels() * points * f.inputs * FloatFilterLayout::kLineBytes;
}

int64_t BodyBytes(const RabitqLayout& r) {
  if (r.count < 0 || r.count > INT32_MAX || r.dimensions < 1 || r.dimensions > 1 << 20 ||
      r.bits < 1 || r.bits > 8 || r.zero != 0)
    return -1;
  return 4 * r.depth() + r.count * (r.bits * r.depth() / 8 + 14);
}

}  // namespace lw_internal
