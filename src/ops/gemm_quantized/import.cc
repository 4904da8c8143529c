// Weights as MatMulNBits stores them.
#include "core/float_bits.h"
#include "core/parallel.h"
#include "core/scalars.h"
#include "core/strided.h"
#include "ops/gemm_quantized/weights.h"
#include "ops/quantize/coding.h"

using namespace lw_internal;
using namespace lw_internal::gemm_quantized;

namespace {

/// A matrix with a row for each column of b, which may be given flat.
struct Table {
  Operand operand;
  int64_t col_stride = 0;

  lw_status CheckShape(const Call& call, int64_t rows, int64_t cols) {
    const bool flat = operand->rank == 1;
    LW_TRY(flat ? call.Shape(operand, {rows * cols}) : call.Shape(operand, {rows, cols}));
    col_stride = BroadcastStride(*operand.tensor, 1, 0);
    return LW_OK;
  }
  int64_t Index(int64_t row, int64_t col, int64_t cols) const {
    return (operand->rank == 1 ? row * cols * col_stride
                               : row * BroadcastStride(*operand.tensor, 2, 0)) +
           col * col_stride;
  }
};

struct Source {
  Operand codes;
  Table scales, zeros;
};

int Field(const void* bytes, int64_t start, int64_t stride, int64_t index, int64_t bits) {
  const int64_t bit = index * bits;
  return ReadByte(bytes, LW_U8, start + bit / 8 * stride) >> bit % 8 & ((1 << bits) - 1);
}

/// Returns what is wrong with the group, if anything.
const char* CopyGroup(const Source& from, const QuantizedLayout& layout, int64_t group, int64_t col,
                      char* body) {
  const GroupWriter writer(layout, body, group, col);
  const int64_t bits = StoredBits(layout.bits), groups = layout.groups();
  const Operand &codes = from.codes, &scales = from.scales.operand, &zeros = from.zeros.operand;
  const int64_t at = from.scales.Index(col, group, groups);
  if (!IsFinite(ReadFloat(scales->data, scales->dtype, at))) return "scale is not finite";
  writer.SetScale(Advance(scales->data, at * ElementBytes(scales->dtype)));
  if (layout.zero_type == LW_U8) {
    const auto zero =
        static_cast<uint8_t>(Field(zeros->data, from.zeros.Index(col, 0, CeilDiv(groups * bits, 8)),
                                   from.zeros.col_stride, group, bits));
    writer.SetZeroPoint(&zero);
  } else if (layout.zero_type == LW_F32) {
    const float zero = ReadFloat(zeros->data, zeros->dtype, from.zeros.Index(col, group, groups));
    if (!IsFinite(zero)) return "zero point is not finite";
    writer.SetZeroPoint(&zero);
  }
  const int64_t start =
      col * BroadcastStride(*codes.tensor, 3, 0) + group * BroadcastStride(*codes.tensor, 3, 1);
  for (int64_t k = 0; k < Least(layout.group, layout.k - group * layout.group); ++k) {
    const int code = Field(codes->data, start, codes->strides[2], k, bits);
    if (code == 0 && layout.bits == LW_TERNARY) return "codes include 0, which is not ternary";
    writer.SetCode(k, code);
  }
  return nullptr;
}

lw_status Fill(const Call& call, const Source& from, const QuantizedLayout& layout,
               const Packer& packer) {
  std::memset(packer.body(), 0, packer.body_bytes());
  const int64_t groups = layout.groups();
  FirstFault fault;
  ForEachRange(call.device(), SplitItems(call.device(), layout.n, 4 * layout.k, layout.width),
               [&](int64_t, int64_t begin, int64_t end) {
                 for (int64_t col = begin; col < end; ++col) {
                   for (int64_t group = 0; group < groups; ++group) {
                     if (CopyGroup(from, layout, group, col, packer.body()) != nullptr)
                       fault.Report(col * groups + group);
                   }
                 }
               });
  if (!fault) return LW_OK;
  const int64_t col = fault.index() / groups, group = fault.index() % groups;
  return LW_FAIL(LW_INVALID_DATA, call.op(), "in group %" PRId64 " of column %" PRId64 ", the %s",
                 group, col, CopyGroup(from, layout, group, col, packer.body()));
}

}  // namespace

lw_status lw_pack_quantized(const lw_device* device, const lw_tensor* codes,
                            const lw_tensor* scales, const lw_tensor* zero_points, int64_t k,
                            void* buffer, size_t* bytes, lw_tensor* packed,
                            const lw_weight_options* given) {
  Call call("pack_quantized");
  lw_weight_options options;
  LW_TRY(call.Begin(device, given, options));
  LW_TRY(CheckOptions(call.op(), options));
  if (k < 0 || k > kMaxSpan)
    return LW_INVALID(call.op(), "k is %" PRId64 ", which is no extent", k);
  Packer packer(call, buffer, bytes, packed);
  Source from;
  lw_dtype scale_type = 0, zero_type = 0;
  const int64_t groups = CeilDiv(k, options.group), bits = StoredBits(options.bits);
  LW_TRY(packer.Input("codes", codes, LW_U8, from.codes));
  LW_TRY(call.Rank(from.codes, 3));
  const int64_t n = codes->shape[0];
  LW_TRY(call.Shape(from.codes, {n, groups, options.group * bits / 8}));
  LW_TRY(call.FloatType("scales", scales, scale_type));
  LW_TRY(packer.Input("scales", scales, scale_type, from.scales.operand));
  LW_TRY(from.scales.CheckShape(call, n, groups));
  if (zero_points != nullptr) {
    if (options.bits > 8)
      return LW_INVALID(call.op(), "%s takes no zero_points", quantize::BitsText(options.bits));
    zero_type = IsFloat(zero_points->dtype) ? LW_F32 : LW_U8;
    if (zero_type == LW_U8 && zero_points->dtype != LW_U8)
      return call.RefuseType("zero_points", zero_points->dtype, "u8, f32, f16 or bf16");
    LW_TRY(packer.Input("zero_points", zero_points, zero_points->dtype, from.zeros.operand));
    LW_TRY(from.zeros.CheckShape(call, n, zero_type == LW_U8 ? CeilDiv(groups * bits, 8) : groups));
  }
  const QuantizedLayout layout = {k,
                                  n,
                                  options.bits,
                                  static_cast<int32_t>(options.group),
                                  static_cast<int16_t>(scale_type),
                                  static_cast<int16_t>(zero_type),
                                  QuantizedLayout::kWidth};
  LW_TRY(packer.Begin(AnyLayout::Of(layout),
                      {&from.codes, &from.scales.operand, &from.zeros.operand}));
  if (!packer.measures() && from.codes.count != 0) LW_TRY(Fill(call, from, layout, packer));
  return packer.End(AnyLayout::Of(layout));
}
