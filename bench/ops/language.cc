// Rotary embedding, gated activations and top-k.
#include "bench/workload.h"

namespace lanewise::bench {
namespace {

Workload DescribeTurns(const Case& c) {
  if (c.sizes[2] % 2 != 0) throw Misuse(c.Name() + ": the width must be even");
  const lw_dtype type = FloatType(c);
  const int64_t count = c.sizes[0] * c.sizes[1] * c.sizes[2], interleaved = c.Has("interleaved");
  const auto instantiate = [=] {
    const Buffer x = Zeros(c, type, c.sizes).Fill(-1, 1, 1), y = Zeros(c, type, c.sizes),
                 positions = Zeros(c, LW_I32, {c.sizes[0], 1}).Fill(0, 32768, 2);
    return Instance{y, OnAnyDevice([=](DeviceRef device) {
                      Require(rope(device, x, positions, y, {.interleaved = interleaved}));
                    })};
  };
  return {.outputs = count,
          .bytes_read = count * SizeOf(type),
          .bytes_written = count * SizeOf(type),
          .instantiate = instantiate};
}

Workload DescribeChoice(const Case& c) {
  const int64_t rows = c.sizes[0], length = c.sizes[1], k = c.sizes[2];
  if (k > length) throw Misuse(c.Name() + ": k exceeds the length");
  const auto instantiate = [=] {
    const Buffer x = Zeros(c, LW_F32, {rows, length}).Fill(-9, 9, 1),
                 y = Zeros(c, LW_I32, {rows, k});
    return Instance{y,
                    OnAnyDevice([=](DeviceRef device) { Require(top_k(device, x, nullptr, y)); })};
  };
  return {.outputs = rows * k,
          .bytes_read = 4 * rows * length,
          .bytes_written = 4 * rows * k,
          .instantiate = instantiate};
}

}  // namespace

Op DescribeRope(std::string_view) {
  return {.sizes = {"tokens", "heads", "width"},
          .options = {"f16|bf16", "interleaved"},
          .usual = {"128x32x128", "1x32x128"},
          .describe = DescribeTurns};
}

Op DescribeGate(std::string_view name) {
  Op op = DescribeArithmetic(name);
  op.options = {"f16|bf16", "row"};
  return op;
}

Op DescribeTopK(std::string_view) {
  return {.sizes = {"rows", "length", "k"},
          .usual = {"1x151936x40", "512x128x8"},
          .describe = DescribeChoice};
}

}  // namespace lanewise::bench
