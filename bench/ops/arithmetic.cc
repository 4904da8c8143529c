// Arithmetic and reductions.
#include "support/arithmetic.h"

#include "bench/workload.h"

namespace lanewise::bench {
namespace {

/// With the option "row", the second argument is one row.
Workload DescribeMap(const Case& c) {
  const support::ArithmeticOp op = support::FindArithmetic(c.op->name);
  const lw_dtype type = FloatType(c);
  const int64_t count = c.sizes[0] * c.sizes[1];
  const int64_t second_rows = op.arguments == 1 || c.Has("row") ? 1 : c.sizes[0];
  const auto instantiate = [=] {
    const Buffer a = Zeros(c, type, c.sizes).Fill(-9, 9, 1), y = Zeros(c, type, c.sizes);
    const Buffer b = Zeros(c, type, {second_rows, c.sizes[1]}).Fill(1, 2, 2);
    return Instance{y, OnAnyDevice([=](DeviceRef device) { Require(op.call(device, a, b, y)); })};
  };
  return {.outputs = count,
          .bytes_read = (count + second_rows * c.sizes[1]) * SizeOf(type),
          .bytes_written = count * SizeOf(type),
          .instantiate = instantiate};
}

/// Along the middle axis.
Workload DescribeReduction(const Case& c) {
  const Shape shape = {c.sizes[0], c.sizes[1], c.sizes.size() > 2 ? c.sizes[2] : 1};
  const auto op = support::FindReduction(c.op->name);
  const lw_dtype type = FloatType(c), result = c.op->name == "argmax" ? LW_I32 : type;
  const auto instantiate = [=] {
    const Buffer x = Zeros(c, type, shape).Fill(-1, 1, 1),
                 y = Zeros(c, result, {shape[0], shape[2]});
    return Instance{y, OnAnyDevice([=](DeviceRef device) {
                      const int32_t axis = 1;
                      Require(op(device, x, y, {.axes = &axis, .axis_count = 1}));
                    })};
  };
  return {.outputs = shape[0] * shape[2],
          .bytes_read = shape[0] * shape[1] * shape[2] * SizeOf(type),
          .bytes_written = shape[0] * shape[2] * SizeOf(result),
          .instantiate = instantiate};
}

}  // namespace

Op DescribeArithmetic(std::string_view name) {
  Op op = {.sizes = {"rows", "columns"},
           .options = {"f64|f16|bf16"},
           .usual = {"197x768"},
           .describe = DescribeMap};
  if (support::FindArithmetic(name).arguments == 2) op.options.emplace_back("row");
  return op;
}

Op DescribeReduce(std::string_view) {
  return {.sizes = {"rows", "length", "columns"},
          .optional_sizes = 1,
          .options = {"f16|bf16"},
          .usual = {"197x768", "1x197x768", "1x4194304"},
          .describe = DescribeReduction};
}

}  // namespace lanewise::bench
