// Softmax and the norms.
#include "steps/rows.h"

#include "catalogue.h"
#include "check.h"
#include "lanewise/norm.h"
#include "lanewise/softmax.h"
#include "nest.h"

namespace lanewise::ort {
namespace {

// The axes before `axis`, and the rest, each as one.
Shape AsRows(const Shape& dims, size_t axis) {
  return {Count(Tensor::Dims(dims).first(axis)), Count(Tensor::Dims(dims).subspan(axis))};
}

Step Softmax(const Node& node) {
  return [axis = SoftmaxAxis(node), flattens = node.version < kSingleAxisSoftmax,
          softmax = node.op == "Softmax" ? lw_softmax : lw_log_softmax](Call& call) {
    const Shape& dims = call[0].dims;
    if (call[0].count() == 0) return void(call.output(0, dims));
    const size_t at = Axis(axis, dims.size());
    lw_softmax_options options = {.axis = static_cast<int32_t>(at)};
    if (!flattens && !call[0].IsDense() && call[0].rank >= 0) {
      return Check(
          softmax(call.device(), &call[0], &call.output(0, dims, call[0].Layout()), &options));
    }
    // Rows take less setting up as a matrix.
    Shape shape = AsRows(dims, at);
    if (!flattens && shape[1] != dims[at]) shape = {shape[0], dims[at], shape[1] / dims[at]};
    const Array x = Reshaped(call, call[0], shape), y = Reshaped(call, call.output(0, dims), shape);
    options.axis = 1;
    Check(softmax(call.device(), &x, &y, &options));
  };
}

// Layer norm and RMS norm. The statistics follow the result, with the inverse deviation last.
Step Normalize(const Node& node) {
  return [axis = node.Int("axis", -1), eps = node.Float("epsilon", 1e-5f),
          centres = node.op == "LayerNormalization"](Call& call) {
    const Shape& dims = call[0].dims;
    const size_t at = Axis(axis, dims.size());
    Shape statistics = dims;
    std::fill(statistics.begin() + at, statistics.end(), 1);
    // With too many axes, everything is seen as a matrix.
    const bool is_flat = call[0].rank < 0;
    const auto seen = [&](const Array* x, const Shape& whole) -> std::optional<Array> {
      if (!x) return std::nullopt;
      return is_flat ? Reshaped(call, x->Expanded(whole), AsRows(whole, at)) : *x;
    };
    const auto statistic = [&](size_t i) {
      return seen(call.has_output(i) ? &call.output(i, statistics) : nullptr, statistics);
    };
    const auto x = seen(&call[0], dims), weight = seen(call.input(1), dims);
    const auto bias = seen(call.input(2), dims), first = statistic(1), second = statistic(2);
    const auto y = seen(&call.output(0, dims, is_flat ? Order() : call[0].Layout()), dims);
    const auto of = [](const std::optional<Array>& array) { return array ? &*array : nullptr; };
    const int32_t row = is_flat ? 1 : static_cast<int32_t>(at);
    const lw_layer_norm_options layer = {.weight = of(weight),
                                         .bias = of(bias),
                                         .axis = row,
                                         .eps = eps,
                                         .mean = of(first),
                                         .inv_std = of(second)};
    const lw_rms_norm_options rms = {
        .weight = of(weight), .axis = row, .eps = eps, .inv_rms = of(first)};
    Check(centres ? lw_layer_norm(call.device(), of(x), of(y), &layer)
                  : lw_rms_norm(call.device(), of(x), of(y), &rms));
  };
}

// Instance norm has a group for each channel. Before opset 21, group norm had a weight for each
// group.
Step NormalizeGroups(const Node& node) {
  return [given = node.Int("num_groups", 0), eps = node.Float("epsilon", 1e-5f)](Call& call) {
    const Shape& dims = call[0].dims;
    const int64_t channels = dims[Axis(1, dims.size())], groups = given != 0 ? given : channels;
    if (call[0].count() == 0) return void(call.output(0, dims));
    if (channels % groups != 0)
      Refuse(std::to_string(groups) + " groups do not divide " + Text(dims));
    const Shape rows = {dims[0], groups, channels / groups, AsRows(dims, 2)[1]};
    const auto by_channel = [&](const Array& x) {
      return Reshaped(call, x, {groups, x.count() == groups ? 1 : rows[2], 1});
    };
    const Array x = Reshaped(call, Compact(call, call[0]), rows);
    const Array y = Reshaped(call, call.output(0, dims), rows);
    const Array weight = by_channel(call[1]), bias = by_channel(call[2]);
    const lw_layer_norm_options options = {.weight = &weight, .bias = &bias, .axis = 2, .eps = eps};
    Check(lw_layer_norm(call.device(), &x, &y, &options));
  };
}

bool TakesNorm(const Node& node) {
  return Floats(node) && node.Int("stash_type", 1) == 1 && IsEpsilon(node.Float("epsilon", 0)) &&
         node.Int("num_groups", 1) > 0;
}

constexpr Op kOps[] = {
    {"GroupNormalization", TakesNorm, NormalizeGroups},
    {"InstanceNormalization", TakesNorm, NormalizeGroups},
    {"LayerNormalization", TakesNorm, Normalize},
    {"LogSoftmax", Floats, Softmax},
    {"RMSNormalization", TakesNorm, Normalize},
    {"SimplifiedLayerNormalization", TakesNorm, Normalize},
    {"Softmax", Floats, Softmax},
};

}  // namespace

Ops NormOps() { return kOps; }

}  // namespace lanewise::ort
