#pragma once

#include "ops/rans/decode-inl.h"
#include "ops/rans/encode-inl.h"
#include "ops/rans/runs-inl.h"

namespace lw_internal::rans::inline LW_ISA {

/// The checksum is a sum with a term for each symbol, so steps and threads can each add any part of
/// it. Changing one symbol always changes its term.
inline uint32_t Checksum(const int32_t* symbols, int64_t count, int64_t index) {
  const hn::RebindToUnsigned<I32Tag> u32;
  constexpr uint32_t kStep = 0x9E3779B1;
  auto key = Mul(hn::Iota(u32, static_cast<uint32_t>(index + 1)), kStep);
  auto sum = hn::Zero(u32);
  ForEachVector(0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    auto h = Mul(Xor(Bits(Load(symbols, i, width)), key), 0x85EBCA6B);
    h = Mul(Xor(h, ShiftRight<15>(h)), 0xC2B2AE35);
    h = Xor(h, ShiftRight<16>(h));
    sum = Add(sum, hn::IfThenElseZero(hn::FirstN(u32, static_cast<size_t>(LanesOf(width))), h));
    key = Add(key, static_cast<uint32_t>(Lanes()) * kStep);
  });
  return hn::ReduceSum(u32, sum);
}

inline constexpr Kernels kKernels = {FindRuns, FindExcess, Cost, Encode, Decode, Checksum};

}  // namespace lw_internal::rans::inline LW_ISA
