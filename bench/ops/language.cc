// Rotary embedding, gated activations and top-k.
#include <numeric>

#include "bench/workload.h"
#include "support/arithmetic.h"
#include "support/random.h"

namespace lanewise::bench {
namespace {

/// Peers take f32 alone.
auto PeerOf(const TokenProblem& problem, lw_dtype type, Tolerance tolerance) {
  return [=](const Peer& peer) {
    return type == LW_F32 ? Rival{peer.tokens(problem), tolerance} : Rival();
  };
}

Workload DescribeTurns(const Case& c) {
  if (c.sizes[2] % 2 != 0) throw Misuse(c.Name() + ": the width must be even");
  const lw_dtype type = FloatType(c);
  const int64_t count = c.sizes[0] * c.sizes[1] * c.sizes[2], interleaved = c.Has("interleaved");
  const auto instantiate = [=] {
    const Buffer x = Zeros(c, type, c.sizes).Fill(-1, 1, 1), y = Zeros(c, type, c.sizes),
                 positions = Zeros(c, LW_I32, {c.sizes[0], 1}).Fill(0, 32768, 2);
    return Instance{y, OnAnyDevice([=](DeviceRef device) {
                      Require(rope(device, x, positions, y, {.interleaved = interleaved}));
                    }),
                    // Angles in f32 are that far off at these positions.
                    PeerOf({.op = "rope",
                            .tokens = c.sizes[0],
                            .heads = c.sizes[1],
                            .width = c.sizes[2],
                            .x = x.data,
                            .other = positions.data,
                            .y = y.data,
                            .interleaved = interleaved != 0},
                           type, {0, 0.02})};
  };
  return {.outputs = count,
          .bytes_read = count * SizeOf(type),
          .bytes_written = count * SizeOf(type),
          .instantiate = instantiate};
}

Workload DescribeGating(const Case& c) {
  const lw_dtype type = FloatType(c);
  const int64_t count = c.sizes[0] * c.sizes[1];
  const auto instantiate = [=, gate = support::FindArithmetic(c.op->name).call] {
    const Buffer a = Zeros(c, type, c.sizes).Fill(-9, 9, 1),
                 b = Zeros(c, type, c.sizes).Fill(1, 2, 2), y = Zeros(c, type, c.sizes);
    // ggml looks the tanh form up in a table of f16.
    const Tolerance tolerance =
        c.op->name == "geglu_tanh" ? Tolerance{1 << 14, 2e-3} : Tolerance{8, 2e-6};
    return Instance{
        y, OnAnyDevice([=](DeviceRef device) { Require(gate(device, a, b, y)); }),
        PeerOf({c.op->name, c.sizes[0], 1, c.sizes[1], a.data, b.data, y.data}, type, tolerance)};
  };
  return {.outputs = count,
          .bytes_read = 2 * count * SizeOf(type),
          .bytes_written = count * SizeOf(type),
          .instantiate = instantiate};
}

Workload DescribeChoice(const Case& c) {
  const int64_t rows = c.sizes[0], length = c.sizes[1], k = c.sizes[2];
  if (k > length) throw Misuse(c.Name() + ": k exceeds the length");
  const auto instantiate = [=] {
    const Buffer x = Zeros(c, LW_F32, {rows, length}), y = Zeros(c, LW_I32, {rows, k});
    // Peers break ties in their own ways, so there are none.
    std::iota(x.as<float>().begin(), x.as<float>().end(), 0.0f);
    support::Random(1).Shuffle(x.as<float>());
    return Instance{y,
                    OnAnyDevice([=](DeviceRef device) { Require(top_k(device, x, nullptr, y)); }),
                    PeerOf({"top_k", rows, 1, length, x.data, nullptr, y.data, k}, LW_F32, {})};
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
          .usual = {"128x32x128", "128x32x128,interleaved", "1x32x128"},
          .describe = DescribeTurns};
}

Op DescribeGate(std::string_view) {
  return {.sizes = {"rows", "columns"},
          .options = {"f16|bf16"},
          .usual = {"128x1536", "1x14336"},
          .describe = DescribeGating};
}

Op DescribeTopK(std::string_view) {
  return {.sizes = {"rows", "length", "k"},
          .usual = {"1x151936x40", "512x128x8"},
          .describe = DescribeChoice};
}

}  // namespace lanewise::bench
