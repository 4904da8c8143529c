#include <cstring>

#include "core/parallel.h"
#include "core/scalars.h"
#include "ops/conv/element.h"
#include "ops/conv/filter.h"
#include "ops/quantize/coding.h"

using namespace lw_internal;
using namespace lw_internal::conv;

namespace {

constexpr int64_t kWidth = FilterLayout::kWidth;

/// Negative if the code is outside its width.
int StoredCode(lw_bits bits, lw_dtype dtype, int code) {
  if (dtype == LW_U8) return code;
  if (bits == 1) return code == 1 ? 1 : code == -1 ? 0 : -1;
  const int half = 1 << (StoredBits(bits) - 1);
  return code >= half || (bits == LW_TERNARY && code == -2) ? -1 : code + half;
}

int32_t& Column(const FilterLayout& layout, char* body, FilterLayout::Column column,
                int64_t output) {
  return reinterpret_cast<int32_t*>(body + layout.ColumnOffset(column))[output];
}

void PackOutput(const lw_tensor& codes, const Nest<1>& elements, const FilterLayout& layout,
                int64_t output, char* body, FirstFault& fault) {
  const int64_t bits = StoredBits(layout.weight_bits), stride = BroadcastStride(codes, 4, 3);
  auto* line =
      reinterpret_cast<uint8_t*>(body + output / kWidth * layout.panel_bytes() + output % kWidth);
  uint32_t positive = 0, negative = 0;
  for (int64_t tap = 0; tap < layout.taps(); ++tap, line += layout.tap_lines() * kWidth) {
    const int64_t first = (output * layout.taps() + tap) * layout.inputs,
                  at = elements.At(first)[0];
    for (int64_t i = 0; i < layout.inputs; ++i) {
      const int stored = StoredCode(layout.weight_bits, codes.dtype,
                                    ReadByte(codes.data, codes.dtype, at + i * stride));
      if (stored < 0) return fault.Report(first + i);
      line[i * bits / 8 * kWidth] |= static_cast<uint8_t>(stored << i * bits % 8);
      const int value = WeightValue(layout, stored);
      positive += static_cast<uint32_t>(std::max(value, 0));
      negative += static_cast<uint32_t>(std::min(value, 0));
    }
  }
  Column(layout, body, FilterLayout::kPositiveSums, output) = static_cast<int32_t>(positive);
  Column(layout, body, FilterLayout::kNegativeSums, output) = static_cast<int32_t>(negative);
}

lw_status Fill(const Call& call, const Operand& codes, const Operand& zero_point,
               const Packer& packer, FilterLayout& layout) {
  char* body = packer.body();
  std::memset(body, 0, packer.body_bytes());
  bool any_zero_point = false;
  for (int64_t output = 0; output < layout.outputs; ++output) {
    int32_t zero = codes->dtype == LW_U8 ? -128 : 0;
    if (zero_point.tensor != nullptr)
      zero += ReadByte(zero_point->data, codes->dtype,
                       output * BroadcastStride(*zero_point.tensor, 1, 0));
    Column(layout, body, FilterLayout::kZeroPoint, output) = zero;
    any_zero_point |= zero != 0;
  }
  // This only ever lowers the scratch that a dry run found, since these widths take no tables.
  if (!any_zero_point && StoredBits(layout.weight_bits) > 2)
    layout.flags &= static_cast<uint8_t>(~FilterLayout::kZeroPoints);
  if (codes.count == 0) return LW_OK;

  const Nest<1> elements = ElementsOf(*codes.tensor);
  FirstFault fault;
  ForEachRange(call.device(),
               SplitItems(call.device(), layout.outputs, 4 * layout.taps() * layout.inputs, kWidth),
               [&](int64_t, int64_t begin, int64_t end) {
                 for (int64_t output = begin; output < end; ++output)
                   PackOutput(*codes.tensor, elements, layout, output, body, fault);
               });
  if (!fault) return LW_OK;
  const lw_bits bits = layout.weight_bits;
  return LW_FAIL(LW_INVALID_DATA, call.op(), "%s is %d, but codes for %s are %s",
                 ElementText("codes", *codes.tensor, fault.index()).c_str(),
                 ReadByte(codes->data, codes->dtype, elements.At(fault.index())[0]),
                 quantize::BitsText(bits),
                 bits == 1   ? "-1 or 1"
                 : bits == 2 ? "-2 to 1"
                 : bits == 4 ? "-8 to 7"
                             : "-1 to 1");
}

}  // namespace

lw_status lw_pack_filter(const lw_device* device, const lw_tensor* codes_tensor, void* buffer,
                         size_t* bytes, lw_tensor* filter, const lw_filter_options* given) {
  Call call("pack_filter");
  lw_filter_options options;
  FilterLayout layout;
  LW_TRY(call.Begin(device, given, options));
  LW_TRY(ReadFilterOptions(call.op(), options, layout));
  Packer packer(call, buffer, bytes, filter);
  lw_dtype dtype = LW_I8;
  Operand codes, zero_point;
  if (options.weight_bits == 8) LW_TRY(call.ByteType("codes", codes_tensor, dtype));
  LW_TRY(packer.Input("codes", codes_tensor, dtype, codes));
  LW_TRY(call.Rank(codes, 4));
  const int64_t* shape = codes->shape;
  if (shape[1] == 0 || shape[2] == 0 || *std::max_element(shape, shape + 4) > INT32_MAX) {
    return LW_INVALID(call.op(),
                      "codes is %s, but a kernel cannot be empty, nor an extent reach 2^31",
                      ShapeText(*codes_tensor).c_str());
  }
  layout.outputs = static_cast<int32_t>(shape[0]);
  layout.height = static_cast<int32_t>(shape[1]);
  layout.width = static_cast<int32_t>(shape[2]);
  layout.inputs = static_cast<int32_t>(shape[3]);
  if (options.zero_point != nullptr) {
    LW_TRY(packer.Input("zero_point", options.zero_point, dtype, zero_point));
    if (zero_point.count != 1 || zero_point->rank > 1) LW_TRY(call.Shape(zero_point, {shape[0]}));
  }
  if (options.zero_point != nullptr || dtype == LW_U8) layout.flags |= FilterLayout::kZeroPoints;
  LW_TRY(packer.Begin(AnyLayout::Of(layout), {&codes, &zero_point}));
  if (!packer.measures()) LW_TRY(Fill(call, codes, zero_point, packer, layout));
  return packer.End(AnyLayout::Of(layout));
}
