// The nodes that reduce along an axis.
#include "check.h"
#include "lanewise/norm.h"
#include "lanewise/softmax.h"
#include "steps/steps.h"

namespace lanewise::ort {
namespace {

/// An axis, and the counts of elements that the axes before it, itself and those after it span.
struct Split {
  size_t axis;
  int64_t outer, extent, inner;
};

Split SplitAt(const char* op, const Shape& shape, int64_t axis) {
  if (axis < -std::ssize(shape) || axis >= std::ssize(shape)) {
    throw std::invalid_argument(std::string(op) + ": x has no axis " + std::to_string(axis));
  }
  const auto at = static_cast<size_t>(axis < 0 ? axis + std::ssize(shape) : axis);
  const Tensor::Dims dims = shape;
  return {at, Count(dims.first(at)), shape[at], Count(dims.subspan(at + 1))};
}

void Normalize(Call& call, int64_t axis, float eps) {
  const Array& x = *call.input(0);
  const Split split = SplitAt("layer_norm", x.dims, axis);
  Shape statistics = x.dims;
  std::ranges::fill(std::span(statistics).subspan(split.axis), 1);
  const Array& y = *call.output(0, x.dims);
  const Array *mean = call.output(1, statistics), *inv_std = call.output(2, statistics);
  lw_layer_norm_options options = {.weight = call.input(1),
                                   .bias = call.input(2),
                                   .axis = static_cast<int32_t>(split.axis),
                                   .eps = eps,
                                   .mean = mean,
                                   .inv_std = inv_std};
  if (x.rank >= 0) return Check(lw_layer_norm(call.device(), &x, &y, &options));

  // With too many axes, everything is seen as a matrix.
  const Tensor::DimList matrix = {split.outer, split.extent * split.inner};
  const std::vector<float> weights = Repeated(*call.input(1), x.dims);
  const auto biases = options.bias ? Repeated(*call.input(2), x.dims) : std::vector<float>();
  const Tensor from = x.As(matrix), to = y.As(matrix);
  const Tensor weight(weights.data(), matrix), bias(biases.data(), matrix);
  const Tensor means = mean ? mean->As({split.outer}) : Tensor();
  const Tensor inv_stds = inv_std ? inv_std->As({split.outer}) : Tensor();
  options = {.weight = &weight,
             .bias = options.bias ? &bias : nullptr,
             .eps = eps,
             .mean = mean ? &means : nullptr,
             .inv_std = inv_std ? &inv_stds : nullptr};
  Check(lw_layer_norm(call.device(), &from, &to, &options));
}

}  // namespace

Step LayerNormStep(const Node& node) {
  return [axis = node.Int("axis", -1), eps = node.Float("epsilon", 1e-5f)](Call& call) {
    Normalize(call, axis, eps);
  };
}

// Patterns take it only with one axis, which it keeps.
Step MeanStep(const Node& node) {
  return [axis = node.Ints("axes").at(0)](Call& call) {
    const Array& x = *call.input(0);
    if (x.dims.empty()) {
      *call.output(0, {})->floats() = *x.floats();
      return;
    }
    const Split split = SplitAt("mean", x.dims, axis);
    Shape shape = x.dims;
    shape[split.axis] = 1;
    float* y = call.output(0, shape)->floats();
    call.ForEach(split.outer * split.inner, split.extent, [&](int64_t i) {
      const float* row =
          x.floats() + i / split.inner * split.extent * split.inner + i % split.inner;
      double sum = 0;
      for (int64_t j = 0; j < split.extent; ++j) sum += static_cast<double>(row[j * split.inner]);
      y[i] = static_cast<float>(sum / static_cast<double>(split.extent));
    });
  };
}

Step SoftmaxStep(const Node& node) {
  return [axis = SoftmaxAxis(node), flattens = node.version < kSingleAxisSoftmax](Call& call) {
    const Array& input = *call.input(0);
    const Array& output = *call.output(0, input.dims);
    if (input.count() == 0) return;
    const auto [at, outer, extent, inner] = SplitAt("softmax", input.dims, axis);
    // Rows take less setting up as a matrix.
    const bool has_rows = flattens || inner == 1;
    const int64_t extents[] = {outer, has_rows ? extent * inner : extent, inner};
    const Tensor::Dims shape(extents, has_rows ? 2 : 3);
    const Tensor x(input.floats(), shape), y(output.floats(), shape);
    const lw_softmax_options options = {.axis = 1};
    Check(lw_softmax(call.device(), &x, &y, &options));
  };
}

}  // namespace lanewise::ort
