// The two ways to make quantised weights.
#include <cinttypes>
#include <span>

#include "core/packed.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "lanewise/quantized_weights.h"
#include "ops/quantized_weights/groups.h"

using namespace lw_internal;
using namespace lw_internal::quantized_weights;

namespace {

lw_status StartLayout(const char* op, lw_bits bits, QuantizedLayout& layout) {
  LinkQuantizedKernels();
  layout = {0, 0, bits, 0, 0, 0, QuantizedLayout::kWidth};
  if (bits == 2 || bits == 4 || bits == 8 || bits == LW_TERNARY || bits == LW_NF4) return LW_OK;
  return LW_INVALID(op, "bits is %d but must be 2, 4, 8, ternary or NF4", bits);
}

/// Sets the stored size of a group. A whole column is one short group of a power of two.
lw_status ChooseGroup(const char* op, int64_t given, QuantizedLayout& layout) {
  const int64_t k = layout.k;
  constexpr int64_t kLeast = 16, kMost = 1 << 30;
  const bool whole = given == LW_WHOLE_COLUMN || given == k;
  if (whole && k > kMost)
    return LW_INVALID(op, "k is %" PRId64 ", but a group holds at most 2^30", k);
  if (!whole &&
      (given < kLeast || given > kMost || !std::has_single_bit(static_cast<uint64_t>(given)))) {
    return LW_INVALID(op,
                      "group is %" PRId64
                      " but must be a power of two from 16 to 2^30; or -1 or k, for whole columns",
                      given);
  }
  layout.group =
      static_cast<int32_t>(std::bit_ceil(static_cast<uint64_t>(whole ? Max(k, kLeast) : given)));
  return LW_OK;
}

/// An item is one group of one panel, and `work` is what each weight takes.
Split SplitGroups(const Device& device, const QuantizedLayout& q, int64_t work) {
  return SplitItems(device, CeilDiv(q.n, q.width) * q.groups(), work * q.width * Min(q.group, q.k));
}

/// Clears each group, and calls `make(task, group, col)` for its columns.
template <class Make>
void ForEachGroup(const Device& device, const Split& split, const QuantizedLayout& q, char* body,
                  const Make& make) {
  const int64_t groups = q.groups();
  const auto start = [&](int64_t i) {
    return i / groups * q.panel_bytes() + i % groups * q.group_bytes();
  };
  ForEachRange(device, split, [&](int64_t task, int64_t begin, int64_t end) {
    std::fill(body + start(begin), body + start(end), 0);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t first = i / groups * q.width, group = i % groups;
      for (int64_t col = first; col < Min(q.n, first + q.width); ++col) make(task, group, col);
    }
  });
}

lw_status Quantize(const Call& call, const tile::Matrix& b, const QuantizedLayout& layout,
                   char* body) {
  if (const Backend* backend = call.backend())
    return backend->quantize_weights(call, b, layout, body);
  const Split split = SplitGroups(call.device(), layout, 8);
  const int64_t length = RoundUp(Min(layout.group, layout.k), 16);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(split.tasks * length) * sizeof(float)));
  if (call.device().dry_run) return LW_OK;

  const Coding coding(layout.bits);
  FirstFault fault;
  ForEachGroup(call.device(), split, layout, body, [&](int64_t task, int64_t group, int64_t col) {
    const int64_t first = group * layout.group, count = Min(layout.group, layout.k - first);
    float* weights = static_cast<float*>(scratch.data()) + task * length;
    for (int64_t i = 0; i < count; ++i) weights[i] = ReadFloat(b.At(first + i, col), b.dtype, 0);
    fault.Report(
        QuantizeGroup(std::span(weights, weights + count), layout, coding, first, col, body));
  });
  if (!fault) return LW_OK;
  return LW_FAIL(LW_INVALID_DATA, call.op(), "b[%" PRId64 ", %" PRId64 "] is not finite",
                 fault.index() / layout.n, fault.index() % layout.n);
}

lw_status Import(const Call& call, const Source& from, const QuantizedLayout& layout, char* body) {
  if (const Backend* backend = call.backend())
    return backend->import_weights(call, from, layout, body);
  const Split split = SplitGroups(call.device(), layout, 4);
  const int64_t groups = layout.groups();
  FirstFault fault;
  ForEachGroup(call.device(), split, layout, body, [&](int64_t, int64_t group, int64_t col) {
    if (CopyGroup(from, layout, group, col, body) != nullptr) fault.Report(col * groups + group);
  });
  if (!fault) return LW_OK;
  const int64_t col = fault.index() / groups, group = fault.index() % groups;
  return LW_FAIL(LW_INVALID_DATA, call.op(), "in group %" PRId64 " of column %" PRId64 ", the %s",
                 group, col, CopyGroup(from, layout, group, col, body));
}

/// Scales or zero points, which may be given flat.
lw_status ReadTable(const Call& call, const Packer& packer, const Operand& operand, int64_t rows,
                    int64_t cols, tile::Matrix& table) {
  const bool flat = operand->rank == 1;
  LW_TRY(flat ? call.Shape(operand, {rows * cols}) : call.Shape(operand, {rows, cols}));
  if (operand.count == 0 || packer.measures()) return LW_OK;  // Its strides are unchecked.
  table = tile::AsMatrix(*operand.tensor, 2);
  if (flat) table.row_stride = cols * table.col_stride;
  return LW_OK;
}

}  // namespace

lw_status lw_quantize(const lw_device* device, const lw_tensor* b_tensor, void* buffer,
                      size_t* bytes, lw_tensor* packed, const lw_weight_options* given) {
  Call call("quantize");
  lw_weight_options options;
  LW_TRY(call.Begin(device, given, options));
  QuantizedLayout layout;
  LW_TRY(StartLayout(call.op(), options.bits, layout));
  if (options.scale_dtype != LW_BF16 && options.scale_dtype != LW_F32)
    return call.RefuseType("scale_dtype", options.scale_dtype, "bf16 or f32");
  Packer packer(call, buffer, bytes, packed);
  lw_dtype dtype = 0;
  Operand b;
  LW_TRY(call.FloatType("b", b_tensor, dtype));
  LW_TRY(packer.Input("b", b_tensor, dtype, b));
  LW_TRY(call.Rank(b, 2));
  layout.k = b->shape[0];
  layout.n = b->shape[1];
  layout.scale_dtype = static_cast<int16_t>(options.scale_dtype);
  LW_TRY(ChooseGroup(call.op(), options.group, layout));
  LW_TRY(packer.Begin(AnyLayout::Of(layout), {&b}));
  // A dry run needs only the scratch, and leaves the strides unchecked.
  if (b.count != 0 && call.device().dry_run) LW_TRY(Quantize(call, {}, layout, nullptr));
  if (b.count != 0 && !packer.measures())
    LW_TRY(Quantize(call, tile::AsMatrix(*b_tensor, 2), layout, packer.body()));
  return packer.End(AnyLayout::Of(layout));
}

lw_status lw_pack_quantized(const lw_device* device, const lw_tensor* codes,
                            const lw_tensor* scales, const lw_tensor* zero_points, int64_t k,
                            void* buffer, size_t* bytes, lw_tensor* packed,
                            const lw_weight_options* given) {
  Call call("pack_quantized");
  lw_weight_options options;
  LW_TRY(call.Begin(device, given, options));
  QuantizedLayout layout;
  LW_TRY(StartLayout(call.op(), options.bits, layout));
  if (k < 0 || k > kMaxSpan)
    return LW_INVALID(call.op(), "k is %" PRId64 ", which is no extent", k);
  layout.k = k;
  LW_TRY(ChooseGroup(call.op(), options.group, layout));
  Packer packer(call, buffer, bytes, packed);
  Operand codes_operand, scales_operand, zeros_operand;
  Source from = {};
  lw_dtype scale_dtype = 0, zero_type = 0;
  const int64_t groups = layout.groups(), bits = StoredBits(options.bits);
  const int64_t codes_in_group = options.group == LW_WHOLE_COLUMN ? k : options.group;
  LW_TRY(packer.Input("codes", codes, LW_U8, codes_operand));
  LW_TRY(call.Rank(codes_operand, 3));
  from.codes = *codes;
  const int64_t n = layout.n = codes->shape[0];
  LW_TRY(call.Shape(codes_operand, {n, groups, CeilDiv(codes_in_group * bits, 8)}));
  LW_TRY(call.FloatType("scales", scales, scale_dtype));
  LW_TRY(packer.Input("scales", scales, scale_dtype, scales_operand));
  LW_TRY(ReadTable(call, packer, scales_operand, n, groups, from.scales));
  if (zero_points != nullptr) {
    if (options.bits > 8)
      return LW_INVALID(call.op(), "%s takes no zero_points", BitsText(options.bits));
    zero_type = IsFloat(zero_points->dtype) ? LW_F32 : LW_U8;
    if (zero_type == LW_U8 && zero_points->dtype != LW_U8)
      return call.RefuseType("zero_points", zero_points->dtype, "u8, f32, f16 or bf16");
    LW_TRY(packer.Input("zero_points", zero_points, zero_points->dtype, zeros_operand));
    LW_TRY(ReadTable(call, packer, zeros_operand, n,
                     zero_type == LW_U8 ? CeilDiv(groups * bits, 8) : groups, from.zeros));
  }
  layout.scale_dtype = static_cast<int16_t>(scale_dtype);
  layout.zero_type = static_cast<int16_t>(zero_type);
  LW_TRY(packer.Begin(AnyLayout::Of(layout), {&codes_operand, &scales_operand, &zeros_operand}));
  if (!packer.measures() && codes_operand.count != 0)
    LW_TRY(Import(call, from, layout, packer.body()));
  return packer.End(AnyLayout::Of(layout));
}
