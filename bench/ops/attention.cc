#include <cmath>

#include "bench/workload.h"

namespace lanewise::bench {
namespace {

/// [heads, keys, width]. With `bykey`, each key's heads lie together, as in llama.cpp's cache.
Buffer Cache(const Case& c, int64_t heads, int64_t keys, int64_t width, uint64_t seed) {
  Buffer cache = Zeros(c, FloatType(c), {heads, keys, width}).Fill(-2, 2, seed);
  if (c.Has("bykey")) {
    cache.strides[0] = width;
    cache.strides[1] = heads * width;
  }
  return cache;
}

/// What the options `causal` and `window` would hide, written out.
Buffer MaskOf(const Case& c, int64_t queries, int64_t keys, int64_t window) {
  const bool adds = c.Has("added");
  const Buffer mask = Zeros(c, adds ? LW_F32 : LW_BOOL, {queries, keys});
  for (int64_t i = 0; i < queries * keys; ++i) {
    const int64_t age = i / keys + keys - queries - i % keys;
    const bool is_seen = age >= 0 && age < window;
    if (adds) {
      mask.as<float>()[i] = is_seen ? 0 : -INFINITY;
    } else {
      mask.as<bool>()[i] = is_seen;
    }
  }
  return mask;
}

Workload Describe(const Case& c) {
  const int64_t heads = c.sizes[0], queries = c.sizes[1], keys = c.sizes[2], width = c.sizes[3];
  const int64_t size = SizeOf(FloatType(c)), window = c.Number("window", keys);
  const bool causal = c.Has("causal") || window != keys, has_mask = c.Has("mask") || c.Has("added");
  if (has_mask && !causal) throw Misuse(c.Name() + ": a mask needs causal or a window");
  const int64_t outputs = heads * queries * width, cached = heads * keys * width;
  const int64_t copies = c.Has("cold") ? ColdCopies(2 * cached * size) : 1;
  const auto instantiate = [=] {
    const Buffer q = Zeros(c, FloatType(c), {heads, queries, width}).Fill(-2, 2, 1);
    const Buffer y = Zeros(c, FloatType(c), {heads, queries, width});
    const Buffer mask = MaskOf(c, has_mask ? queries : 0, keys, window);
    std::vector<std::pair<Buffer, Buffer>> caches;
    caches.reserve(static_cast<size_t>(copies));
    for (int64_t i = 0; i < copies; ++i)
      caches.emplace_back(Cache(c, heads, keys, width, 2), Cache(c, heads, keys, width, 3));
    return Instance{y, OnAnyDevice([=](DeviceRef device) {
                      const AttentionOptions options =
                          has_mask ? AttentionOptions{.mask = &mask}
                                   : AttentionOptions{.causal = causal,
                                                      .window = window == keys ? 0 : window};
                      for (const auto& [k, v] : caches)
                        Require(attention(device, q, k, v, y, options));
                    })};
  };
  // The pairs that are seen, by queries that have as many keys as `before` or fewer.
  const auto pairs_up_to = [&](int64_t before) {
    const int64_t growing = std::min(before, window);
    return growing * (growing + 1) / 2 + (before - growing) * window;
  };
  const int64_t pairs = causal
                            ? pairs_up_to(keys) - pairs_up_to(std::max<int64_t>(keys - queries, 0))
                            : queries * keys;
  return {.flops = 4 * heads * pairs * width * copies,
          .outputs = outputs * copies,
          .bytes_read = (outputs + 2 * cached) * size * copies,
          .bytes_written = outputs * size,
          .other_bytes = has_mask ? 4 * queries * keys : 0,
          .instantiate = instantiate};
}

}  // namespace

Op DescribeAttention(std::string_view) {
  Op op = {.sizes = {"heads", "queries", "keys", "width"},
           .options = {"causal|windowN", "mask|added", "f16|bf16", "bykey", "cold"},
           .usual = {"12x197x197x64", "12x1024x1024x64", "12x4096x4096x64", "12x1x4096x64",
                     "1x256x32768x64"},
           .sweeps = {"2x1..1970x1..1970x64", "2x1..1970x512x64", "2x1x1..40960x64"},
           .describe = Describe};
  for (const char* hidden : {"causal", "window256"}) {
    for (const char* form : {"", ",mask", ",added"})
      op.usual.push_back(std::string("12x1024x1024x64,") + hidden + form);
  }
  for (const char* shape : {"1x1x32768x128", "3x1x4096x64", "8x1x4096x128"}) {
    for (const char* layout : {"", ",bykey"})
      op.usual.push_back(std::string(shape) + ",f16" + layout + ",cold");
  }
  std::erase(op.usual, "1x1x32768x128,f16,bykey,cold");  // With one head, it is the same.
  return op;
}

}  // namespace lanewise::bench
