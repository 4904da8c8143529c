#include <cinttypes>

#include "core/packed.h"
#include "core/parallel.h"
#include "lanewise/quantized_weights.h"
#include "ops/quantized_weights/floats.h"
#include "tile/gguf.h"

using namespace lw_internal;
using namespace lw_internal::quantized_weights;
using tile::Matrix;

namespace {

constexpr int64_t kWidth = QuantizedLayout::kWidth, kDepth = 128;

/// Up to `kDepth` rows from `k` on, of `count` columns in one panel from `first` on, start `y`.
void CopyBlock(const tile::quantized::Kernels& kernels, const Packed& packed, int64_t k,
               int64_t first, int64_t count, const Matrix& y) {
  const auto layout = packed.layout.As<QuantizedLayout>();
  const int64_t depth = Min(kDepth, layout.k - k), within = first % kWidth;
  alignas(kAlignment) float panel[kDepth * kWidth], column[kDepth];
  kernels.dequantize(
      {layout, packed.body, k, depth, first - within, within + count, kWidth, panel, y.dtype});
  if (count > 1 && y.has_dense_rows()) {
    for (int64_t i = 0; i < depth; ++i)
      kernels.store_row(panel + i * kWidth + within, y.From(i, 0), count);
    return;
  }
  for (int64_t col = 0; col < count; ++col) {
    for (int64_t i = 0; i < depth; ++i) column[i] = panel[i * kWidth + within + col];
    kernels.store_row(column, y.From(0, col).Transposed(), depth);
  }
}

void CopyFloats(const Device& device, const Unpacking& u) {
  const auto layout = u.layout.As<MatrixLayout>();
  ForEachRange(device, u.count, 4 * layout.k, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      for (int64_t k = 0; k < layout.k; ++k)
        WriteFloat(ElementAt(layout, u.body, k, u.ColumnAt(i)), u.y.At(k, i), u.y.dtype, 0);
    }
  });
}

}  // namespace

lw_status lw_dequantize(const lw_device* device, const lw_tensor* tensor, const lw_tensor* y_tensor,
                        const lw_dequantize_options* given) {
  Call call("dequantize");
  lw_dequantize_options options;
  LW_TRY(call.Begin(device, given, options));
  Operand b, columns, y;
  Packed packed;
  LW_TRY(OpenPacked(call, "packed", tensor, b, packed));
  const bool has_floats =
      packed.layout.kind == LW_PACKED_MATRIX && IsFloat(packed.layout.As<MatrixLayout>().dtype);
  if (packed.layout.kind != LW_PACKED_QUANTIZED && !has_floats) {
    return LW_INVALID(call.op(), "this is %s, not quantised weights or those of f32, f16 or bf16",
                      KindText(packed.layout.kind));
  }
  const bool chosen = options.columns != nullptr;
  LW_TRY(call.OptionalInput("columns", options.columns, LW_I32, columns));
  if (chosen) LW_TRY(call.Rank(columns, 1));
  lw_dtype dtype = 0;
  LW_TRY(call.FloatType("y", y_tensor, dtype));
  LW_TRY(call.Output("y", y_tensor, dtype, y));
  const int64_t k = b->shape[0], n = b->shape[1];
  LW_TRY(call.Shape(y, {k, chosen ? columns.count : n}));
  LW_TRY(call.Disjoint(y, packed.memory));
  LW_TRY(call.Disjoint(y, columns));
  const Matrix list = columns.count != 0 ? tile::AsMatrix(*options.columns, 2) : Matrix(),
               to = y.count == 0 ? Matrix() : tile::AsMatrix(*y_tensor, 2);
  // An empty y bounds no loop, and a repeated index needs only one check.
  const int64_t count = k == 0 && list.col_stride == 0 ? Min(y->shape[1], 1) : y->shape[1];
  const Unpacking unpacking = {packed.layout, packed.body, list, count, to};
  if (const Backend* backend = call.backend()) return backend->dequantize(call, unpacking);
  const tile::quantized::Kernels& kernels = SelectKernels(
      call.device(),
      tile::gguf::BuildsFor(has_floats ? 0 : packed.layout.As<QuantizedLayout>().bits));
  if (call.device().dry_run) return LW_OK;

  const auto index = [&](int64_t i) { return static_cast<int32_t>(unpacking.ColumnAt(i)); };
  for (int64_t i = 0; chosen && i < count; ++i) {
    if (index(i) >= 0 && index(i) < n) continue;
    return LW_FAIL(LW_INVALID_DATA, call.op(),
                   "columns[%" PRId64 "] is %d but the weights have %" PRId64, i, index(i), n);
  }
  if (has_floats) {
    if (k != 0) CopyFloats(call.device(), unpacking);
    return LW_OK;
  }
  const int64_t width = chosen ? 1 : kWidth, down = CeilDiv(k, kDepth);
  const auto copy = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i % down * kDepth, at = i / down * width;
      CopyBlock(kernels, packed, row, chosen ? index(at) : at, Min(width, count - at),
                to.From(row, at));
    }
  };
  ForEachRange(call.device(), down * CeilDiv(count, width), Min(k, kDepth) * kWidth, copy);
  return LW_OK;
}
