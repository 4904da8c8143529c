// Reductions over any axes, and global pooling.
#include "lanewise/reduce.h"

#include <cmath>

#include "catalogue.h"
#include "check.h"
#include "lanewise/softmax.h"
#include "nest.h"

namespace lanewise::ort {
namespace {

/// One op. Both functions are given at least one element for each result.
struct Reduction {
  decltype(&lw_sum) over_axes;  ///< Or null, if only `over_rows` computes it.
  void (*over_rows)(const lw_device*, const Array& x, const Array& y);
  float of_nothing;
};

void LogSumExp(const lw_device* device, const Array& x, const Array& y) {
  Check(lw_logsumexp(device, &x, &y, nullptr));
}

// In f64 and in order.
void Multiply(const lw_device*, const Array& x, const Array& y) {
  for (int64_t row = 0; row < x.dims[0]; ++row) {
    double product = 1;
    for (int64_t i = 0; i < x.dims[1]; ++i)
      product *= x.as<float>()[row * x.steps[0] + i * x.steps[1]];
    y.as<float>()[row] = static_cast<float>(product);
  }
}

Reduction ReductionOf(const std::string& op) {
  if (op == "ReduceSum") return {lw_sum, nullptr, 0};
  if (op == "ReduceMean" || op == "GlobalAveragePool") return {lw_mean, nullptr, 0};
  if (op == "ReduceMax" || op == "GlobalMaxPool") return {lw_max, nullptr, -INFINITY};
  if (op == "ReduceMin") return {lw_min, nullptr, INFINITY};
  if (op == "ReduceProd") return {nullptr, Multiply, 1};
  return {nullptr, LogSumExp, -INFINITY};
}

// The result has the shape `kept`, which is that of `x` with 1 for each axis that is reduced.
Array Reduced(const Context& context, const Reduction& reduction, const Array& x,
              const Shape& kept) {
  std::vector<int32_t> axes;
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (kept[axis] != x.dims[axis]) axes.push_back(static_cast<int32_t>(axis));
  }
  if (axes.empty()) return x;
  const bool has_axes = reduction.over_axes && x.rank >= 0;
  Array y = context.New(LW_F32, kept, has_axes ? x.Layout() : Order());
  if (x.count() == 0) {
    std::fill_n(y.as<float>(), y.count(), reduction.of_nothing);
  } else if (has_axes) {
    const lw_reduce_options options = {.axes = axes.data(), .axis_count = axes.size()};
    Check(reduction.over_axes(context.device(), &x, &y, &options));
  } else {
    Order order = Unchanged(kept.size());
    std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(kept[i] != x.dims[i], i); });
    const Array rows = Reshaped(context, x.Permuted(order), {y.count(), x.count() / y.count()});
    if (reduction.over_axes) {
      return Reshaped(context, Reduced(context, reduction, rows, {y.count(), 1}), kept);
    }
    reduction.over_rows(context.device(), rows, y.Viewed({y.count()}, {1}));
  }
  return y;
}

Step Reduce(const Node& node) {
  return [reduction = ReductionOf(node.op), argument = IntsArgument(node, "axes", 1),
          is_pooling = node.op.starts_with("Global"), keeps = node.Int("keepdims", 1) != 0,
          none_is_all = node.Int("noop_with_empty_axes", 0) == 0](Call& call) {
    const Array& x = call[0];
    const size_t rank = x.dims.size();
    const Shape axes = argument(call);
    Shape is_reduced(rank), kept = x.dims, dropped;
    if (axes.empty() && none_is_all) {
      std::fill(is_reduced.begin() + (is_pooling ? Axis(2, rank) : 0), is_reduced.end(), 1);
    }
    // The runtime lets a scalar be reduced along any axis.
    for (size_t i = 0; i < axes.size() && rank > 0; ++i) is_reduced[Axis(axes[i], rank)] = 1;
    for (size_t axis = 0; axis < rank; ++axis) {
      is_reduced[axis] != 0 ? void(kept[axis] = 1) : dropped.push_back(kept[axis]);
    }
    const Array y = Reduced(call, reduction, x, kept);
    call.set_output(0, keeps ? y : Reshaped(call, y, dropped));
  };
}

const Value* ExpandSum(const Node& node, Builder& b) {
  const Value* x = node.input(0);
  if (node.op == "ReduceL1") x = b("Abs", {x});
  if (node.op == "ReduceL2" || node.op == "ReduceSumSquare") x = b("Mul", {x, x});
  const Value* sum = b.Like(node, "ReduceSum", {x, node.input(1)});
  if (node.op == "ReduceL2") return b("Sqrt", {sum});
  return node.op == "ReduceLogSum" ? b("Log", {sum}) : sum;
}

constexpr Op kOps[] = {
    {"GlobalAveragePool", Floats, Reduce},
    {"GlobalMaxPool", Floats, Reduce},
    {"ReduceL1", Floats, nullptr, ExpandSum},
    {"ReduceL2", Floats, nullptr, ExpandSum},
    {"ReduceLogSum", Floats, nullptr, ExpandSum},
    {"ReduceLogSumExp", Floats, Reduce},
    {"ReduceMax", Floats, Reduce},
    {"ReduceMean", Floats, Reduce},
    {"ReduceMin", Floats, Reduce},
    {"ReduceProd", Floats, Reduce},
    {"ReduceSum", Floats, Reduce},
    {"ReduceSumSquare", Floats, nullptr, ExpandSum},
};

}  // namespace

Ops ReducingOps() { return kOps; }

}  // namespace lanewise::ort
