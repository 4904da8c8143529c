// Weights in GGUF's formats, and products over experts.
#include "support/gguf.h"

#include <cmath>
#include <numeric>

#include "bench/workload.h"

namespace lanewise::bench {
namespace {

using support::GgufFormat, support::kGgufFormats, support::Random;

/// Q4_0, unless the case names another.
const GgufFormat& FormatOf(const Case& c, int64_t k) {
  const auto named =
      std::ranges::find_if(kGgufFormats, [&](const GgufFormat& f) { return c.Has(f.name); });
  const GgufFormat& format = named != kGgufFormats.end() ? *named : kGgufFormats[0];
  if (k % format.length != 0)
    throw Misuse(c.Name() + ": k must be whole blocks of " + std::to_string(format.length));
  return format;
}

std::string AnyFormat() {
  std::string names;
  for (const GgufFormat& format : kGgufFormats)
    names += (names.empty() ? "" : "|") + std::string(format.name);
  return names;
}

Buffer Imported(const Tensor& data, lw_bits format) {
  return Buffer([&](auto&&... to) { return from_gguf({}, data, format, to...); });
}

/// Each side rounds the activations in its own way, by up to a few percent of a typical output.
Tolerance ToleranceOf(const Buffer& y) {
  const std::vector<double> values = y.Doubles();
  return {0, 0.1 * std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                             static_cast<double>(values.size()))};
}

Workload DescribeProduct(const Case& c) {
  const int64_t m = c.sizes[0], n = c.sizes[1], k = c.sizes[2];
  const GgufFormat format = FormatOf(c, k);
  const int64_t bytes = n * k / format.length * format.bytes;
  // Few rows by a model's weights are bound by memory.
  const int64_t copies = m <= 16 && bytes >= 1 << 20 && !c.Has("warm") ? ColdCopies(bytes) : 1;
  const auto instantiate = [=] {
    Random random(2);
    const Buffer a = Zeros(c, LW_F32, {m, k}).Fill(-1, 1, 1), y = Zeros(c, LW_F32, {m, n});
    const Buffer data = RandomGguf(random, format, k, n);
    std::vector<Buffer> weights;
    std::generate_n(std::back_inserter(weights), copies,
                    [&] { return Imported(data, format.bits); });
    Require(gemm({}, a, weights[0], y));
    const Call call = [=](DeviceRef device) {
      for (const Buffer& each : weights) Require(gemm(device, a, each, y));
    };
    return Instance{y, OnAnyDevice(call), [=, tolerance = ToleranceOf(y)](const Peer& peer) {
                      return Rival{peer.gguf({m, n, k, format.bits - LW_GGUF, copies, a.data,
                                              data.data, y.data}),
                                   tolerance};
                    }};
  };
  return {.flops = 2 * copies * m * n * k,
          .unit = Unit::kInt8,
          .outputs = m * n,
          .bytes_read = copies * bytes + 4 * m * k,
          .bytes_written = 4 * m * n,
          .other_bytes = bytes,
          .instantiate = instantiate};
}

Workload DescribeRounding(const Case& c) {
  const lw_gguf_block block = lw_gguf_block_of(LW_Q8_0);
  const int64_t rows = c.sizes[0], bytes = c.sizes[1] / block.length * block.bytes;
  FormatOf(c, c.sizes[1]);
  const auto instantiate = [=] {
    const Buffer x = Zeros(c, LW_F32, c.sizes).Fill(-1, 1, 1), y = Zeros(c, LW_U8, {rows, bytes});
    return Instance{
        y, OnAnyDevice([=](DeviceRef device) { Require(quantize_q8_0(device, x, y)); }),
        [=](const Peer& peer) {
          // On x86, ggml breaks ties to even, where its reference does not.
          return Rival{peer.tokens({"quantize_q8_0", rows, 1, c.sizes[1], x.data, nullptr, y.data}),
                       {0, 1}};
        }};
  };
  return {.outputs = rows * c.sizes[1],
          .bytes_read = 4 * rows * c.sizes[1],
          .bytes_written = rows * bytes,
          .instantiate = instantiate};
}

/// Each token picks an eighth of the experts.
Workload DescribeMixture(const Case& c) {
  const int64_t tokens = c.sizes[0], experts = c.sizes[1], n = c.sizes[2], k = c.sizes[3],
                picks = (experts + 7) / 8;
  if (n % 16 != 0) throw Misuse(c.Name() + ": n must be a multiple of 16");
  const GgufFormat format = FormatOf(c, k);
  const int64_t bytes = n * k / format.length * format.bytes;
  const auto instantiate = [=] {
    Random random(2);
    const Buffer a = Zeros(c, LW_F32, {tokens, k}).Fill(-1, 1, 1),
                 y = Zeros(c, LW_F32, {tokens, picks, n}), ids = Zeros(c, LW_I32, {tokens, picks}),
                 data = RandomGguf(random, format, k, experts * n),
                 weights = Imported(data, format.bits);
    std::vector<int32_t> all(static_cast<size_t>(experts));
    std::iota(all.begin(), all.end(), 0);
    for (int64_t token = 0; token < tokens; ++token) {
      random.Shuffle(std::span(all));
      std::copy_n(all.begin(), picks, ids.as<int32_t>().begin() + token * picks);
    }
    const Call call = [=](DeviceRef device) { Require(gemm_experts(device, a, weights, ids, y)); };
    call({});
    return Instance{y, OnAnyDevice(call), [=, tolerance = ToleranceOf(y)](const Peer& peer) {
                      return Rival{
                          peer.gguf({tokens, n, k, format.bits - LW_GGUF, 1, a.data, data.data,
                                     y.data, experts, picks, ids.as<int32_t>().data()}),
                          tolerance};
                    }};
  };
  const int64_t used = std::min(experts, tokens * picks);
  return {.flops = 2 * tokens * picks * n * k,
          .unit = Unit::kInt8,
          .outputs = tokens * picks * n,
          .bytes_read = used * bytes + 4 * tokens * k,
          .bytes_written = 4 * tokens * picks * n,
          .other_bytes = (2 * experts - used) * bytes,
          .instantiate = instantiate};
}

}  // namespace

Op DescribeGguf(std::string_view name) {
  if (name == "quantize_q8_0")
    return {
        .sizes = {"rows", "length"}, .usual = {"512x1024", "1x1024"}, .describe = DescribeRounding};
  Op op = {.sizes = {"m", "n", "k"},
           .options = {AnyFormat(), "warm"},
           .usual = {"128x768x768,q4_k"},
           .describe = DescribeProduct};
  for (const GgufFormat& format : kGgufFormats) {
    for (const char* m : {"1", "2", "3", "4", "8", "16", "128"})
      op.usual.push_back(m + ("x4096x4096," + std::string(format.name)));
  }
  return op;
}

Op DescribeExperts(std::string_view) {
  return {.sizes = {"tokens", "experts", "n", "k"},
          .options = {AnyFormat()},
          .usual = {"64x16x512x1024", "1x64x768x2048", "128x64x768x2048,q4_k"},
          .describe = DescribeMixture};
}

}  // namespace lanewise::bench
