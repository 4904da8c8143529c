#include "ops/conv/make_filter.h"

#include <span>

#include "core/packed.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "lanewise/conv.h"
#include "ops/conv/arguments.h"
#include "ops/conv/element.h"
#include "ops/conv/fp/api.h"

using namespace lw_internal;
using namespace lw_internal::conv;

namespace {

/// Fills in the widths and levels.
lw_status ReadFilterOptions(const char* op, const lw_filter_options& options,
                            FilterLayout& layout) {
  const auto is_width = [](lw_bits bits) {
    return bits == 1 || bits == 2 || bits == 4 || bits == 8;
  };
  if (!is_width(options.weight_bits) && options.weight_bits != LW_TERNARY) {
    if (options.weight_bits == LW_NF4)
      return LW_INVALID(op, "weight_bits is NF4, which only gemm takes");
    return LW_INVALID(op, "weight_bits is %d but must be 1, 2, 4, 8 or ternary",
                      options.weight_bits);
  }
  if (!is_width(options.activation_bits))
    return LW_INVALID(op, "activation_bits is %d but must be 1, 2, 4 or 8",
                      options.activation_bits);
  if (options.algorithm != LW_DIRECT) return LW_INVALID(op, "algorithm is for float filters");
  layout = {};
  layout.weight_bits = static_cast<int16_t>(options.weight_bits);
  layout.activation_bits = static_cast<uint8_t>(options.activation_bits);

  if (const int32_t* levels = options.weight_levels) {
    if (options.weight_bits != 2) return LW_INVALID(op, "weight_levels need weights of 2 bits");
    layout.flags |= FilterLayout::kWeightLevels;
    for (int i = 0; i < 4; ++i) {
      if (levels[i] < -128 || levels[i] > 127)
        return LW_INVALID(op, "weight_levels[%d] is %d, outside -128 to 127", i, levels[i]);
      layout.weight_levels[i] = static_cast<int8_t>(levels[i]);
    }
  }
  if (const int32_t* levels = options.activation_levels) {
    if (options.activation_bits > 2)
      return LW_INVALID(op, "activation_levels need activations of 1 or 2 bits");
    const int count = 1 << options.activation_bits;
    const auto [low, high] = std::minmax_element(levels, levels + count);
    if (*low < -128 || *high > (*low < 0 ? 127 : 255)) {
      return LW_INVALID(
          op, "activation_levels run from %d to %d, but must lie within 0 to 255 or -128 to 127",
          *low, *high);
    }
    layout.flags |= FilterLayout::kActivationLevels;
    for (int i = 0; i < count; ++i) layout.activation_levels[i] = static_cast<int16_t>(levels[i]);
  }
  return LW_OK;
}

lw_status Quantize(const Call& call, const FilterWeights& all) {
  if (const Backend* backend = call.backend()) return backend->quantize_filter(call, all);
  const lw_tensor& weights = all.weights;
  const Split split = SplitItems(call.device(), weights.shape[0], 16 * all.length);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(split.tasks * all.length) * sizeof(float)));
  if (call.device().dry_run) return LW_OK;
  FirstFault fault;
  ForEachRange(call.device(), split, [&](int64_t task, int64_t begin, int64_t end) {
    float* const values = static_cast<float*>(scratch.data()) + task * all.length;
    for (int64_t output = begin; output < end; ++output) {
      ForEachWeight(weights, output, [&](int64_t i, int64_t at) {
        values[i] = ReadFloat(weights.data, weights.dtype, at);
      });
      fault.Report(QuantizeOutput(all, output, std::span(values, values + all.length)));
    }
  });
  if (!fault) return LW_OK;
  return LW_FAIL(LW_INVALID_DATA, call.op(), "weights%s is not finite",
                 Element(weights, fault.index()).text);
}

/// Negative if the code is outside its width.
int StoredCode(lw_bits bits, lw_dtype dtype, int byte) {
  const int code = (byte ^ 0x80) - 0x80, half = 1 << (StoredBits(bits) - 1);
  if (dtype == LW_U8) return byte;
  if (bits == 1) return code == 1 ? 1 : code == -1 ? 0 : -1;
  return code >= half || (bits == LW_TERNARY && code == -2) ? -1 : code + half;
}

lw_status Pack(const Call& call, const lw_tensor& codes, const lw_tensor* zeros,
               const FilterLayout& layout, const Packer& packer) {
  FilterCodes from = {codes, zeros != nullptr ? *zeros : lw_tensor(), layout, {}, {}};
  for (int byte = 0; byte < 256; ++byte) {
    from.stored[byte] = static_cast<int16_t>(StoredCode(layout.weight_bits, codes.dtype, byte));
    from.values[byte] =
        static_cast<int8_t>(WeightValue(layout, std::max<int>(from.stored[byte], 0)));
  }
  char* body = packer.body();
  if (const Backend* backend = call.backend()) return backend->pack_filter(call, from, body);
  std::fill(body + layout.ColumnOffset(0), body + packer.body_bytes(), 0);
  const int64_t line_work = 32 * kPanelWidth / StoredBits(layout.weight_bits);
  ForEachRange(call.device(), from.lines(), line_work, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) PackLine(from, line, body);
  });
  FirstFault fault;
  const int64_t output_work = 4 * layout.taps() * (layout.inputs + 2);
  ForEachRange(call.device(), layout.outputs, output_work, [&](int64_t begin, int64_t end) {
    for (int64_t output = begin; output < end; ++output)
      fault.Report(SumOutput(from, output, body));
  });
  if (!fault) return LW_OK;
  const Element bad(codes, fault.index());
  const lw_bits bits = layout.weight_bits;
  return LW_FAIL(LW_INVALID_DATA, call.op(), "codes%s is %d, but codes for %s are %s", bad.text,
                 ReadByte(codes.data, codes.dtype, bad.offset), BitsText(bits),
                 bits == 1   ? "-1 or 1"
                 : bits == 2 ? "-2 to 1"
                 : bits == 4 ? "-8 to 7"
                             : "-1 to 1");
}

}  // namespace

lw_status lw_quantize_filter(const lw_device* device, const lw_tensor* weights_tensor,
                             const lw_tensor* codes_tensor, const lw_tensor* scales_tensor,
                             const lw_filter_options* given) {
  Call call("quantize_filter");
  lw_filter_options options;
  FilterLayout layout;
  LW_TRY(call.Begin(device, given, options));
  LW_TRY(ReadFilterOptions(call.op(), options, layout));
  if (options.zero_point != nullptr) return LW_INVALID(call.op(), "it takes no zero_point");
  lw_dtype dtype = 0;
  Operand weights, codes, scales;
  LW_TRY(call.FloatType("weights", weights_tensor, dtype));
  LW_TRY(call.Input("weights", weights_tensor, dtype, weights));
  LW_TRY(call.Rank(weights, 4));
  LW_TRY(call.Output("codes", codes_tensor, LW_I8, codes));
  LW_TRY(call.Output("scales", scales_tensor, LW_F32, scales));
  LW_TRY(call.SameShape(codes, weights));
  LW_TRY(call.Shape(scales, {weights->shape[0]}));
  LW_TRY(call.Disjoint(codes, weights));
  LW_TRY(call.Disjoint(scales, weights));
  LW_TRY(call.Disjoint(scales, codes));
  if (scales.count == 0) return LW_OK;
  return Quantize(call,
                  {*weights_tensor, *codes_tensor, *scales_tensor, weights.count / scales.count,
                   options.weight_bits, Coding(options.weight_bits, options.weight_levels)});
}

lw_status lw_pack_filter(const lw_device* device, const lw_tensor* codes_tensor, void* buffer,
                         size_t* bytes, lw_tensor* filter, const lw_filter_options* given) {
  Call call("pack_filter");
  lw_filter_options options;
  FilterLayout layout;
  LW_TRY(call.Begin(device, given, options));
  Packer packer(call, buffer, bytes, filter);
  if (codes_tensor != nullptr && IsFloat(codes_tensor->dtype))
    return fp::PackFilter(call, codes_tensor, options, packer);
  LW_TRY(ReadFilterOptions(call.op(), options, layout));
  lw_dtype dtype = LW_I8;
  Operand codes, zero_point;
  if (options.weight_bits == 8) LW_TRY(call.ByteType("codes", codes_tensor, dtype));
  LW_TRY(packer.Input("codes", codes_tensor, dtype, codes));
  LW_TRY(CheckExtents(call, codes));
  const int64_t* shape = codes->shape;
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
  if (!packer.measures()) LW_TRY(Pack(call, *codes_tensor, options.zero_point, layout, packer));
  return packer.End(AnyLayout::Of(layout));
}
