// Softmax and the norms, along the middle axis of rows x length x columns.
#include <cmath>

#include "workload.h"

namespace lanewise::bench {
namespace {

/// "tiny" makes a sixth of the probabilities subnormal, and "hidden" nine tenths of the logits
/// -inf. "offset" has a mean of 1000.
Buffer Input(const Case& c, lw_dtype type, int64_t count) {
  const double reach = c.Has("tiny") ? 50 : 5, mean = c.Has("offset") ? 1000 : 0;
  const Buffer x = Uniform(c, type, count, mean - reach, mean + reach, 1);
  if (c.Has("hidden")) std::ranges::replace_if(x.span(), [](float v) { return v < 4; }, -INFINITY);
  return x;
}

Workload Describe(const Case& c) {
  const int64_t rows = c.sizes[0], length = c.sizes[1];
  const int64_t columns = c.sizes.size() > 2 ? c.sizes[2] : 1, count = rows * length * columns;
  const lw_dtype type = FloatType(c);
  const std::string_view op = c.op->name;
  const int64_t kept = op == "logsumexp" ? 1 : length;
  const int64_t parameters = op.ends_with("norm") ? length : 0;
  const auto instantiate = [=] {
    const Buffer input = Input(c, type, count), output = Zeros(c, type, rows * kept * columns);
    const Buffer weights = Uniform(c, type, parameters, -1, 1, 2);
    const Buffer biases = Uniform(c, type, parameters, -1, 1, 3);
    const Tensor x = View(input, type, {rows, length, columns});
    const Tensor y = View(output, type, {rows, kept, columns});
    const Tensor weight = View(weights, type, {length, 1}), bias = View(biases, type, {length, 1});
    const auto prepare = [op, x, y, weight, bias, input, weights, biases](DeviceRef) -> Call {
      if (!op.ends_with("norm")) {
        const auto function = op == "softmax"     ? softmax
                              : op == "logsumexp" ? logsumexp
                                                  : log_softmax;
        return [=](DeviceRef device) { Require(function(device, x, y, {.axis = 1})); };
      }
      if (op == "rms_norm") {
        return [=](DeviceRef device) {
          Require(rms_norm(device, x, y, {.weight = &weight, .axis = 1}));
        };
      }
      return [=](DeviceRef device) {
        Require(layer_norm(device, x, y, {.weight = &weight, .bias = &bias, .axis = 1}));
      };
    };
    const RowProblem p = {op,           rows,           length,        columns,
                          input.data(), weights.data(), biases.data(), output.data()};
    const bool has_peers = type == LW_F32 && op != "logsumexp";
    return Instance{output, type, prepare,
                    [=](Peer& peer) { return has_peers ? peer.Prepare(p) : Run(); }};
  };
  return {.outputs = count,
          .bytes_read = count * SizeOf(type),
          .bytes_written = rows * kept * columns * SizeOf(type),
          .other_bytes = 2 * parameters * SizeOf(type),
          .instantiate = instantiate};
}

}  // namespace

void AddRows(std::vector<Op>& ops) {
  const auto add = [&](const char* name, std::vector<std::string> usual,
                       std::vector<std::string> sweeps) {
    ops.push_back({.name = name,
                   .sizes = {"rows", "length", "columns"},
                   .optional_sizes = 1,
                   .options = {"f16|bf16|tiny|hidden|offset"},
                   .usual = std::move(usual),
                   .sweeps = std::move(sweeps),
                   .describe = Describe});
  };
  add("softmax",
      {"64x1000", "4096x16", "1536x128", "2364x197", "8x32000", "1x151936", "1x67108864",
       "1x21x262144", "64x1000,tiny", "64x1000,hidden"},
      {"256x1..10000", "1..640x1000", "1x1..1519360", "4x21x1..40960"});
  add("log_softmax", {"64x1000", "8x32000"}, {});
  add("logsumexp", {"64x1000", "8x32000"}, {});
  add("layer_norm", {"197x768", "1536x128", "16x4096", "2048x4096", "197x768,offset"},
      {"197x1..7680", "1..1970x768"});
  add("rms_norm", {"197x768", "1536x128", "16x4096", "2048x4096"}, {"197x1..7680"});
}

}  // namespace lanewise::bench
