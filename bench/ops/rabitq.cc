// `bench/specialists.py` times these beside faiss, on real embeddings.
#include "bench/workload.h"

namespace lanewise::bench {
namespace {

constexpr int64_t kBest = 10;

Workload DescribeScan(const Case& c) {
  const int64_t rows = c.sizes[0], count = c.sizes[1], dimensions = c.sizes[2], bits = c.sizes[3];
  const bool searches = c.op->name == "rabitq_search";
  if (bits > 8) throw Misuse(c.Name() + ": there are at most 8 bits");
  const int64_t columns = searches ? std::min(kBest, count) : count;
  const auto instantiate = [=] {
    const Buffer vectors = Zeros(c, LW_F32, {count, dimensions}).Fill(-1, 1, 1),
                 queries = Zeros(c, LW_F32, {rows, dimensions}).Fill(-1, 1, 2),
                 y = Zeros(c, searches ? LW_I32 : LW_F32, {rows, columns});
    const Buffer codes(
        [&](auto&&... to) { return rabitq::encode({}, vectors, to..., {.bits = bits}); });
    return Instance{y, OnAnyDevice([=](DeviceRef device) {
                      Require(searches ? rabitq::search(device, codes, queries, nullptr, y)
                                       : rabitq::distances(device, codes, queries, y));
                    })};
  };
  return {.outputs = rows * count,
          .bytes_read = count * dimensions * (searches ? 1 : bits) / 8,
          .bytes_written = 4 * rows * columns,
          .other_bytes = 5 * count * dimensions,
          .instantiate = instantiate};
}

}  // namespace

Op DescribeRabitq(std::string_view) {
  return {.sizes = {"queries", "vectors", "dimensions", "bits"},
          .usual = {"1x8192x384x1", "64x8192x384x1", "64x8192x384x4"},
          .describe = DescribeScan};
}

}  // namespace lanewise::bench
