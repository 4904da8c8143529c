#include <cmath>
#include <numeric>

#include "bench/workload.h"
#include "support/random.h"

namespace lanewise::bench {
namespace {

/// [heads, tokens, width]. With `bykey`, each token's heads lie together, as in llama.cpp.
Buffer Heads(const Case& c, lw_dtype type, int64_t tokens, int64_t width) {
  Buffer x = Zeros(c, type, {c.sizes[0], tokens, width});
  if (c.Has("bykey")) {
    x.strides[0] = width;
    x.strides[1] = c.sizes[0] * width;
  }
  return x;
}

int64_t CachedRowBytes(const Case& c) {
  const int64_t width = c.sizes[3];
  if (!c.Has("q8_0")) return width * SizeOf(FloatType(c));
  const lw_gguf_block block = lw_gguf_block_of(LW_Q8_0);
  if (width % block.length != 0) throw Misuse(c.Name() + ": the width must be whole blocks of 32");
  return width / block.length * block.bytes;
}

Buffer Cache(const Case& c, uint64_t seed) {
  Buffer cache = Heads(c, FloatType(c), c.sizes[2], c.sizes[3]).Fill(-2, 2, seed);
  if (!c.Has("q8_0")) return cache;
  Buffer blocks = Heads(c, LW_U8, c.sizes[2], CachedRowBytes(c));
  Require(quantize_q8_0({}, cache, blocks));
  return blocks;
}

Buffer ShuffledPages(const Case& c, int64_t count) {
  const Buffer pages = Zeros(c, LW_I32, {count});
  std::iota(pages.as<int32_t>().begin(), pages.as<int32_t>().end(), 0);
  support::Random(4).Shuffle(pages.as<int32_t>());
  return pages;
}

/// GGUF's number for it.
int32_t CacheType(const Case& c) {
  return c.Has("q8_0") ? LW_Q8_0 - LW_GGUF : c.Has("f16") ? 1 : c.Has("bf16") ? 30 : 0;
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
  const lw_dtype type = c.Has("bykey") ? LW_F32 : FloatType(c);  // Of the queries and the output.
  const int64_t window = c.Number("window", keys), page = c.Number("pages", 0);
  const bool causal = c.Has("causal") || window != keys, has_mask = c.Has("mask") || c.Has("added");
  if (has_mask && !causal) throw Misuse(c.Name() + ": a mask needs causal or a window");
  if (page != 0 && keys % page != 0) throw Misuse(c.Name() + ": the keys must be whole pages");
  const int64_t outputs = heads * queries * width, cached = 2 * heads * keys * CachedRowBytes(c);
  const int64_t copies = c.Has("cold") ? ColdCopies(cached) : 1;
  const float cap = c.Has("cap") ? 5 : 0;
  const auto instantiate = [=] {
    const Buffer q = Heads(c, type, queries, width).Fill(-2, 2, 1),
                 y = Heads(c, type, queries, width),
                 mask = MaskOf(c, has_mask ? queries : 0, keys, window),
                 pages = ShuffledPages(c, page != 0 ? keys / page : 0),
                 sinks = Zeros(c, LW_F32, {heads}).Fill(0, 8, 5);
    std::vector<std::pair<Buffer, Buffer>> caches;
    AttentionProblem problem = {heads, queries,      keys,
                                width, CacheType(c), causal ? window : 0,
                                cap,   q.data,       c.Has("sinks") ? sinks.data : nullptr,
                                {},    y.data};
    for (int64_t i = 0; i < copies; ++i) {
      const auto& [k, v] = caches.emplace_back(Cache(c, 2), Cache(c, 3));
      problem.caches.emplace_back(k.data, v.data);
    }
    const Call call = [=](DeviceRef device) {
      const AttentionOptions options = {.mask = has_mask ? &mask : nullptr,
                                        .causal = causal && !has_mask,
                                        .window = window == keys || has_mask ? 0 : window,
                                        .pages = page != 0 ? &pages : nullptr,
                                        .page_size = std::max<int64_t>(page, 1),
                                        .sinks = problem.sinks != nullptr ? &sinks : nullptr,
                                        .soft_cap = cap};
      for (const auto& [k, v] : caches) Require(attention(device, q, k, v, y, options));
    };
    // Where every key is seen, a peer needs no pages. ggml rounds queries as the keys are, and sums
    // f16 in f16.
    const bool suits_peers = c.Has("bykey") && (page == 0 || !causal);
    return Instance{y, OnAnyDevice(call), [=](const Peer& peer) {
                      return suits_peers ? Rival{peer.attention(problem), {0, 0.03}} : Rival();
                    }};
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
          .bytes_read = (outputs * SizeOf(type) + cached) * copies,
          .bytes_written = outputs * SizeOf(type),
          .other_bytes = has_mask ? 4 * queries * keys : 0,
          .instantiate = instantiate};
}

}  // namespace

Op DescribeAttention(std::string_view) {
  Op op = {.sizes = {"heads", "queries", "keys", "width"},
           .options = {"causal|windowN", "mask|added", "f16|bf16|q8_0", "bykey", "cold", "pagesN",
                       "sinks", "cap"},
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
  for (const char* more : {"q8_0,bykey,cold", "f16,bykey,cold,pages16", "f16,bykey,cold,pages1",
                           "f16,bykey,cold,sinks", "f16,bykey,cold,cap"})
    op.usual.push_back(std::string("8x1x4096x128,") + more);
  for (const char* more : {"f16,bykey", "q8_0,bykey", "f16,bykey,sinks", "f16,bykey,cap"})
    op.usual.push_back(std::string("8x512x512x128,causal,") + more);
  return op;
}

}  // namespace lanewise::bench
