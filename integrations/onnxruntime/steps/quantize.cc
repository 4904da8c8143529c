// Between floats and 8-bit codes.
#include "lanewise/quantize.h"

#include <cmath>

#include "check.h"
#include "lanewise/reduce.h"
#include "nest.h"
#include "steps/elementwise.h"

namespace lanewise::ort {
namespace {

// A scale or zero point, made to broadcast to `x`.
Array Spread(const Context& context, const Array& given, const Array& x, int64_t axis,
             int64_t block) {
  if (block == 0 && given.count() == 1) return given.Viewed({}, {});
  const size_t at = Axis(axis, x.dims.size());
  if (block == 0) return given.Along(at, x.dims.size()).Expanded(x.dims);
  Shape dims = x.dims;
  block = std::clamp<int64_t>(block, 1, std::max<int64_t>(dims[at], 1));
  dims[at] = (dims[at] + block - 1) / block;
  if (given.dims != dims) Refuse(Text(given.dims) + " are not the blocks of " + Text(x.dims));
  const Array blocks = given.Unsqueezed(at + 1);
  Shape repeated = blocks.dims;
  repeated[at + 1] = block;
  dims[at] *= block;
  return Reshaped(context, blocks.Expanded(repeated), dims).Narrowed(at, 0, x.dims[at]);
}

Step Convert(const Node& node) {
  return [kernel = QuantizingKernel(node), axis = node.Int("axis", 1),
          block = node.Int("block_size", 0)](Call& call) {
    const Array scale = Spread(call, call[1], call[0], axis, block);
    const Array zero = call.input(2) ? Spread(call, call[2], call[0], axis, block) : scale;
    Map(call, kernel, std::array{&call[0], &scale, &zero});
  };
}

// The least and the greatest of zero and the elements of `x`, leaving out NaN.
std::pair<float, float> Range(const Context& context, const Array& given) {
  const Array x = Compact(context, given, given.Layout());
  const Tensor all(x.as<float>(), {x.count()});
  float low = 0, high = 0;
  if (x.count() == 0) return {low, high};
  const Tensor least(&low, Tensor::Dims()), greatest(&high, Tensor::Dims());
  Check(lw_min(context.device(), &all, &least, nullptr));
  Check(lw_max(context.device(), &all, &greatest, nullptr));
  if (std::isnan(low)) {
    for (const float value : std::span(x.as<float>(), static_cast<size_t>(x.count()))) {
      low = std::fmin(low, value);
      high = std::fmax(high, value);
    }
  }
  return {std::fmin(low, 0.0f), std::fmax(high, 0.0f)};
}

void FindScale(Call& call) {
  const auto [low, high] = Range(call, call[0]);
  const float scale = high == low ? 1 : (high - low) / 255;
  *call.output(0, {}).as<float>() = scale;
  const float zero = std::fmin(std::fmax(0 - low / scale, 0.0f), 255.0f);
  *call.output(1, {}).as<uint8_t>() = static_cast<uint8_t>(std::nearbyint(zero));
}

const Value* ExpandDynamic(const Node& node, Builder& b) {
  const Values found =
      b.Add({"lanewise.FindScale", kNewestOpset, node.inputs, {}}, {LW_F32, LW_U8});
  b.Replace(node.output(1), found[0]);
  b.Replace(node.output(2), found[1]);
  return b("QuantizeLinear", {node.input(0), found[0], found[1]}, {}, LW_U8);
}

bool IsCode(const Value* value) { return value->dtype == LW_U8 || value->dtype == LW_I8; }

bool TakesQuantize(const Node& node) {
  return NoHalves(node) && node.input(0)->dtype == LW_F32 && node.input(1)->dtype == LW_F32 &&
         IsCode(node.output()) && node.Int("precision", 0) <= 1;
}

// The zero points of i32 should be zero, but the runtime does not insist.
bool TakesDequantize(const Node& node) {
  const Value* zero = node.input(2);
  return NoHalves(node) && (!zero || IsCode(zero) || zero->IsZero());
}

const Value* TidyDequantize(const Node& node, Builder& b) {
  if (!node.input(2) || IsCode(node.input(2))) return nullptr;
  return b.Like(node, node.op, {node.input(0), node.input(1)}, {}, LW_F32);
}

constexpr Op kOps[] = {
    {"DequantizeLinear", TakesDequantize, Convert, TidyDequantize},
    {"DynamicQuantizeLinear", NoHalves, nullptr, ExpandDynamic},
    {"QuantizeLinear", TakesQuantize, Convert},
    {"lanewise.FindScale", nullptr, Plain<FindScale>},
};

}  // namespace

Elementwise QuantizingKernel(const Node& node) {
  if (node.op != "QuantizeLinear" && node.op != "DequantizeLinear") return nullptr;
  return [convert = node.op == "QuantizeLinear" ? lw_quantize_linear : lw_dequantize_linear,
          has_zero = node.input(2) != nullptr](const lw_device* device, const Tensor* x,
                                               const Tensor& y) {
    const lw_quantize_linear_options options = {.zero_point = has_zero ? x + 2 : nullptr,
                                                .axis = -1};
    Check(convert(device, x, x + 1, &y, &options));
  };
}

Ops QuantizingOps() { return kOps; }

}  // namespace lanewise::ort
