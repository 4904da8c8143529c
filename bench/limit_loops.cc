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

#ifdef LW_HAS_TILES

/// Four tiles of sums, from two that hold zeros.
float OnTiles(Unit unit, int64_t products) {
  struct alignas(64) {
    uint8_t palette = 1, reserved[15] = {};
    uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64};
    uint8_t rows[16] = {16, 16, 16, 16, 16, 16};
  } const layout;
  asm volatile("ldtilecfg %0" : : "m"(layout));
#define LW_FOUR(name) \
  asm volatile(".irp i, 0, 1, 2, 3\n" #name " %%tmm5, %%tmm4, %%tmm\\i\n.endr" : :)
  for (; unit == Unit::kInt8 && products > 0; products -= int64_t{4} * 16 * 16 * 64)
    LW_FOUR(tdpbusd);
  for (; products > 0; products -= int64_t{4} * 16 * 16 * 32) LW_FOUR(tdpbf16ps);
#undef LW_FOUR
  asm volatile("tilerelease");
  return 0;
}

#elif defined(__ARM_FEATURE_SME)

/// Four tiles of ZA, from vectors that hold zeros. Changing the mode clears the others.
HWY_NOINLINE float OnTiles(Unit unit, int64_t products) {
  int64_t bytes = 0;
  asm("rdsvl %0, #1" : "=r"(bytes));
  const int64_t each = bytes * bytes / (unit == Unit::kInt8 ? 1 : unit == Unit::kBf16 ? 2 : 4);
#define LW_FOUR(name, type)                                          \
  asm volatile("smstart\nptrue p0.b\n1:\n.irp i, 0, 1, 2, 3\n" #name \
               " za\\i\\().s, p0/m, p0/m, z0." #type ", z1." #type   \
               "\n.endr\nsubs %0, %0, %1\nb.gt 1b\nsmstop"           \
               : "+&r"(products)                                     \
               : "r"(each)                                           \
               : "cc", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15")
  if (unit == Unit::kInt8) LW_FOUR(smopa, b);
  if (unit == Unit::kBf16) LW_FOUR(bfmopa, h);
  if (unit == Unit::kF32) LW_FOUR(fmopa, s);
#undef LW_FOUR
  return 0;
}

#endif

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
#elif defined(__ARM_FEATURE_MATMUL_INT8) && HWY_TARGET_IS_SVE
  return Chains<int32_t>(products, 8, [](auto sum, auto x) {
    asm volatile("smmla %0.s, %1.b, %1.b" : "+w"(sum) : "w"(x));
    return sum;
  });
#elif defined(__ARM_FEATURE_MATMUL_INT8)
  return Chains<int32_t>(products, 8, [](auto sum, auto x) {
    asm volatile("smmla %0.4s, %1.16b, %1.16b" : "+w"(sum.raw) : "w"(x.raw));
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
#ifdef LW_HAS_TILES
  if (unit == Unit::kInt8 || unit == Unit::kBf16) return OnTiles(unit, products);
#elif defined(__ARM_FEATURE_SME)
  if (unit != Unit::kF64) return OnTiles(unit, products);  // Not every SME has f64.
#endif
  if (unit == Unit::kInt8) return Bytes(products);
  if (unit == Unit::kBf16) return Bf16(products);
  return unit == Unit::kF64 ? Plain<double>(products) : Plain<float>(products);
}

/// As four streams, since one does not keep enough lines in flight from memory.
float Read(const float* from, int64_t count) {
  const int64_t lanes = Lanes(), quarter = count / 4;
  auto a = hn::Zero(Tag()), b = a, c = a, d = a;
  for (const float* end = from + quarter; from != end; from += 2 * lanes) {
    const auto pair = [&](int64_t i) {
      return hn::Xor(hn::LoadU(Tag(), from + i), hn::LoadU(Tag(), from + i + lanes));
    };
    a = hn::Xor(a, pair(0));
    b = hn::Xor(b, pair(quarter));
    c = hn::Xor(c, pair(2 * quarter));
    d = hn::Xor(d, pair(3 * quarter));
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
