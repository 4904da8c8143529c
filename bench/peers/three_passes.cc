// Softmax as it is usually written, with lanewise's own exponential: find the maximum, store the
// exponentials while summing them, and scale those. It shows what two passes gain on a row that
// does not fit in cache, so it takes no others.
#include <algorithm>
#include <experimental/simd>

#include "bench/peers/peers.h"

namespace lanewise::bench {
namespace {

namespace stdx = std::experimental;
using Floats = stdx::native_simd<float>;
constexpr int64_t kLanes = Floats::size(), kBlock = 1024, kShortest = 1 << 24;

Floats Load(const float* from) { return {from, stdx::element_aligned}; }

/// Twice e^x, for x up to zero.
Floats TwiceExp(Floats x) {
  constexpr float kRounder = 0x1.8p23f + 127;
  x = max(x, Floats(-88));
  const Floats rounded = x * 0x1.715476p+0f + kRounder,
               r = x - (rounded - kRounder) * 0x1.62e43p-1f;
  Floats sum = 0x1.0fa83cp-6f;
  for (const float c : {0x1.573b88p-4f, 0x1.555a72p-2f, 0x1.fffdc2p-1f, 0x1.fffff6p+0f, 2.0f})
    sum = sum * r + c;
  using stdx::__proposed::simd_bit_cast;
  return sum *
         simd_bit_cast<Floats>(simd_bit_cast<stdx::rebind_simd_t<uint32_t, Floats>>(rounded) << 23);
}

void Softmax(const float* x, int64_t length, float* y) {
  Floats even = Load(x), odd = even;
  for (int64_t i = 0; i < length; i += 2 * kLanes) {
    even = max(even, Load(x + i));
    odd = max(odd, Load(x + i + kLanes));
  }
  const float most = hmax(max(even, odd));
  double total = 0;
  for (int64_t first = 0; first < length; first += kBlock) {
    Floats sum = 0;
    for (int64_t i = first; i < first + kBlock; i += kLanes) {
      const Floats term = TwiceExp(Load(x + i) - most);
      term.copy_to(y + i, stdx::element_aligned);
      sum += term;
    }
    total += reduce(sum);
  }
  const auto scale = static_cast<float>(1 / total);
  std::transform(y, y + length, y, [=](float term) { return term * scale; });
}

}  // namespace

void AddThreePasses(Peers& peers) {
  const auto prepare = [](const RowProblem& p) -> Run {
    if (p.op != "softmax" || p.rows * p.columns != 1 || p.length < kShortest ||
        p.length % kBlock != 0)
      return {};
    return [p] { Softmax(p.x, p.length, p.y); };
  };
  peers.push_back({.name = "three passes", .version = "a softmax in bench/peers", .rows = prepare});
}

}  // namespace lanewise::bench
