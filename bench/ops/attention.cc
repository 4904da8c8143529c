#include "workload.h"

namespace lanewise::bench {
namespace {

Workload Describe(const Case& c) {
  const int64_t heads = c.sizes[0], queries = c.sizes[1], keys = c.sizes[2], width = c.sizes[3];
  const lw_dtype type = FloatType(c);
  const bool causal = c.Has("causal");
  const int64_t outputs = heads * queries * width, cached = heads * keys * width;
  const auto instantiate = [=] {
    const Buffer q = Uniform(c, type, outputs, -2, 2, 1), y = Zeros(c, type, outputs);
    const Buffer k = Uniform(c, type, cached, -2, 2, 2), v = Uniform(c, type, cached, -2, 2, 3);
    const Call call = [=](DeviceRef device) {
      const auto view = [&](const Buffer& x, int64_t length) {
        return View(x, type, {heads, length, width});
      };
      Require(attention(device, view(q, queries), view(k, keys), view(v, keys), view(y, queries),
                        {.causal = causal}));
    };
    return Instance{y, type, OnAnyDevice(call)};
  };
  const int64_t seeing = std::min(queries, keys);
  const int64_t pairs = causal ? seeing * keys - seeing * (seeing - 1) / 2 : queries * keys;
  return {.flops = 4 * heads * pairs * width,
          .outputs = outputs,
          .bytes_read = (outputs + 2 * cached) * SizeOf(type),
          .bytes_written = outputs * SizeOf(type),
          .instantiate = instantiate};
}

}  // namespace

void AddAttention(std::vector<Op>& ops) {
  ops.push_back({.name = "attention",
                 .sizes = {"heads", "queries", "keys", "width"},
                 .options = {"causal", "f16|bf16"},
                 .usual = {"12x197x197x64", "12x1024x1024x64", "12x4096x4096x64", "12x1x4096x64",
                           "12x1024x1024x64,causal", "1x256x32768x64"},
                 .sweeps = {"2x1..1970x1..1970x64", "2x1..1970x512x64", "2x1x1..40960x64"},
                 .describe = Describe});
}

}  // namespace lanewise::bench
