#include "support/samples.h"

namespace lanewise::support {

void DigestAttention(std::string_view, DeviceRef device, Digest& digest) {
  Random random(8);
  for (const lw_dtype dtype : {LW_F32, LW_BF16, LW_F16}) {
    const int64_t queries = dtype == LW_F32 ? 9 : 1, keys = dtype == LW_F16 ? 33 : 300;
    const Buffer q = Values(random, dtype, {4, queries, 17});
    const Buffer k = Values(random, dtype, {2, keys, 17}), v = Values(random, dtype, {2, keys, 24});
    const Buffer mask = Values(random, dtype, {queries, keys});
    const Buffer y = Values(random, dtype, {4, queries, 24});
    Mirror on(device);
    Require(on.Finish(attention(
        device, on(q), on(k), on(v), on(y),
        {.mask = on(&mask), .scale = dtype == LW_F32 ? 3 : NAN, .causal = 1, .window = 270})));
    digest.Add(y.Doubles());
  }
}

void DigestAttentionRange(std::string_view, DeviceRef device, Digest& digest) {
  Random random(10);
  // The last queries overflow when they are scaled, and some columns when they are summed.
  const std::vector<float> q = RisingRows(random, 8, 5, 120, 127),
                           k = RisingRows(random, 300, 5, -131, -127),
                           v = RisingRows(random, 9, 300, 119, 127);
  std::vector<float> y(size_t{8} * 9);
  Mirror on(device);
  Require(on.Finish(attention(device, on(Tensor(q.data(), {8, 5})), on(Tensor(k.data(), {300, 5})),
                              on(Tensor(v.data(), {9, 300}).transposed()),
                              on(Tensor(y.data(), {8, 9})), {.scale = 5, .causal = 1})));
  digest.Add(y);
}

void DigestAttentionCache(std::string_view, DeviceRef device, Digest& digest) {
  Random random(15);
  const std::vector<int32_t> pages = {3, 0, 4, 1};
  const Buffer q = Values(random, LW_F32, {4, 3, 32}), k = Values(random, LW_F32, {2, 350, 32}),
               codes(LW_U8, {2, 350, 34}), v = Values(random, LW_F16, {2, 350, 19}),
               sinks = Values(random, LW_F32, {4}), y(LW_F32, {4, 3, 19});
  Mirror on(device);
  Require(on.Finish(quantize_q8_0(device, on(k), on(codes))));
  Require(on.Finish(attention(device, on(q), on(codes), on(v), on(y),
                              {.scale = 2,
                               .causal = 1,
                               .pages = &on(View(pages)),
                               .page_size = 70,
                               .sinks = on(&sinks),
                               .soft_cap = 5})));
  digest.Add(y.Doubles());
}

Samples SampleAttention(std::string_view) {
  const auto causal = [](const char* variant, int64_t queries, int64_t keys) -> Sample {
    const Operand q = {LW_F32, {4, queries, 32}}, cache = {LW_F16, {2, keys, 32}};
    return {
        variant, {q, cache}, q, LW_CALL(attention(device, in[0], in[1], in[1], y, {.causal = 1}))};
  };
  const Operand q = {LW_F32, {5, 19}}, cache = {LW_F32, {19, 19}};
  const auto masked = LW_CALL(attention(device, in[0], in[1], in[2], y, {.mask = &in[3]}));
  const Operand heads = {LW_F32, {4, 2, 32}};
  const Sample paged = {
      "paged",
      {heads, {LW_U8, {2, 100, 34}, 0, 48}, {LW_I32, {900}, 0, 99}, {LW_F32, {4}}},
      heads,
      LW_CALL(attention(device, in[0], in[1], in[1], y,
                        {.pages = &in[2], .sinks = &in[3], .soft_cap = 9}))};
  return {{{"", {q, cache, cache, q}, q, masked}},
          {causal("", 20, 300), causal("decoding", 1, 900), paged}};
}

}  // namespace lanewise::support
