// Compiled once for each ISA.
#include "limit_loops.h"

#include <hwy/highway.h>

#include <utility>

namespace lanewise::bench::LW_ISA {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 64>;

int64_t Lanes() { return static_cast<int64_t>(hn::Lanes(Tag())); }

/// Repeats `chain = step(chain, factor)`, which makes `each` products in a lane.
template <class D, class Step, class... Chain>
HWY_INLINE float Repeat(D d, int64_t products, int64_t each, const Step& step, Chain... chain) {
  // Hidden from the compiler, so that it cannot simplify a step.
  const volatile hn::TFromD<D> zero = 0;
  const auto factor = hn::Set(d, zero);
  const auto stride = static_cast<int64_t>(each * hn::Lanes(d) * sizeof...(chain));
  for (; products > 0; products -= stride) ((chain = step(chain, factor)), ...);
  return (static_cast<float>(hn::ReduceSum(d, chain)) + ...);
}

/// With enough independent chains to cover the latency of every unit.
template <class T, class Step>
HWY_NOINLINE float Chains(int64_t products, int64_t each, const Step& step) {
  const hn::ScalableTag<T> d;
  return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return Repeat(d, products, each, step, hn::Iota(d, kIndex + 2)...);
  }(std::make_integer_sequence<int, HWY_REGISTERS * 3 / 4>());
}

template <class T>
float Plain(int64_t products) {
  return Chains<T>(products, 1, [](auto sum, auto x) { return hn::MulAdd(sum, x, sum); });
}

float Bf16(int64_t products) {
#ifdef __AVX512BF16__
  return Chains<float>(products, 2, [](auto sum, auto x) {
    const auto pairs = reinterpret_cast<__m512bh>(x.raw);
    return decltype(sum){_mm512_dpbf16_ps(sum.raw, pairs, pairs)};
  });
#else
  return Plain<float>(products);
#endif
}

/// By the ISA's quickest instruction, even if that one saturates.
float Bytes(int64_t products) {
  // On x86 these are written out, since GCC 12 spills sums that it gets from intrinsics.
#if defined(__AVX512VNNI__)
  return Chains<int32_t>(products, 4, [](auto sum, auto x) {
    asm volatile("vpdpbusd %1, %1, %0" : "+v"(sum.raw) : "v"(x.raw));
    return sum;
  });
#elif defined(__AVXVNNI__)
  return Chains<int32_t>(products, 4, [](auto sum, auto x) {
    asm volatile("%{vex%} vpdpbusd %1, %1, %0" : "+x"(sum.raw) : "x"(x.raw));
    return sum;
  });
#elif defined(__AVX2__)
  return Chains<int32_t>(products, 4, [](auto sum, auto x) {
    decltype(x.raw) pairs;
    asm volatile("vpmaddubsw %2, %2, %1; vpaddw %1, %0, %0"
                 : "+v"(sum.raw), "=&v"(pairs)
                 : "v"(x.raw));
    return sum;
  });
#elif HWY_TARGET_IS_SVE
  return Chains<int32_t>(products, 4, [](auto sum, auto x) {
    return svdot_s32(sum, svreinterpret_s8_s32(x), svreinterpret_s8_s32(x));
  });
#elif defined(__ARM_FEATURE_DOTPROD)
  return Chains<int32_t>(products, 4, [](auto sum, auto x) {
    const int8x16_t bytes = vreinterpretq_s8_s32(x.raw);
    return decltype(sum)(vdotq_s32(sum.raw, bytes, bytes));
  });
#else
  return Plain<int16_t>(products);
#endif
}

float MultiplyAdd(Unit unit, int64_t products) {
  if (unit == Unit::kInt8) return Bytes(products);
  if (unit == Unit::kBf16) return Bf16(products);
  return unit == Unit::kF64 ? Plain<double>(products) : Plain<float>(products);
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
