// Compiled once for each ISA.
#include "limit_loops.h"

#include <hwy/highway.h>

#include <utility>

namespace lanewise::bench::LW_ISA {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 64>;

int64_t Lanes() { return static_cast<int64_t>(hn::Lanes(Tag())); }

template <class... Chain>
HWY_INLINE float Chains(int64_t count, Chain... chain) {
  const auto half = hn::Set(Tag(), 0.5f);
  const int64_t step = Lanes() * int64_t{sizeof...(chain)};
  for (; count > 0; count -= step) ((chain = hn::MulAdd(chain, half, half)), ...);
  return (hn::ReduceSum(Tag(), chain) + ...);
}

float MultiplyAdd(int64_t count) {
  // Enough independent chains to cover the latency of every unit.
  return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return Chains(count, hn::Iota(Tag(), kIndex + 2)...);
  }(std::make_integer_sequence<int, HWY_REGISTERS * 3 / 4>());
}

float Read(const float* from, int64_t count) {
  const int64_t lanes = Lanes();
  auto a = hn::Zero(Tag()), b = a, c = a, d = a;
  for (const float* end = from + count; from != end; from += 8 * lanes) {
    const auto pair = [&](int64_t i) {
      return hn::Xor(hn::LoadU(Tag(), from + i * lanes), hn::LoadU(Tag(), from + (i + 1) * lanes));
    };
    a = hn::Xor(a, pair(0));
    b = hn::Xor(b, pair(2));
    c = hn::Xor(c, pair(4));
    d = hn::Xor(d, pair(6));
  }
  return hn::GetLane(hn::Xor(hn::Xor(a, b), hn::Xor(c, d)));
}

void Copy(const float* from, float* to, int64_t count) {
  // Negating keeps the compiler from calling memcpy, which would use the best ISA.
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i += Lanes()) {
    hn::StoreU(hn::Neg(hn::LoadU(Tag(), from + i)), Tag(), to + i);
  }
}

}  // namespace

extern const LimitLoops kLoops;
constinit const LimitLoops kLoops = {MultiplyAdd, Read, Copy};

}  // namespace lanewise::bench::LW_ISA
