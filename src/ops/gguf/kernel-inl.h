#pragma once

#include "ops/gguf/kernel.h"
#include "ops/gguf/q8_0.h"
#include "simd/bytes.h"
#include "simd/narrow.h"
#include "simd/reduce.h"
#include "simd/stage.h"

namespace lw_internal::gguf::inline LW_ISA {

LW_INLINE void WriteCodes(const float* x, float inverse, uint8_t* to) {
  const auto codes = [&](int64_t i) LW_INLINE_LAMBDA {
    const F32 code = UntruncatedCode(Load(x, i, Whole()), inverse);
#if HWY_TARGET == HWY_RVV
    // The instruction that truncates crashes qemu 7.2, on which this ISA is tested.
    return hn::NearestInt(CopySign(hn::Floor(Abs(code)), code));
#else
    return hn::ConvertInRangeTo(I32Tag(), code);
#endif
  };
  const int64_t n = Lanes();
  if constexpr (kMaxLanes <= 8) {
    const auto low = [&](int64_t i) LW_INLINE_LAMBDA { return And(codes(i), 0xFF); };
    for (int64_t i = 0; i < 32; i += 4 * n)
      StoreBytes(SaturateToBytes(low(i), low(i + n), low(i + 2 * n), low(i + 3 * n)), to + i);
  } else {
    const hn::Rebind<uint8_t, F32Tag> bytes;
    for (int64_t i = 0; i < 32; i += n)
      hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(Tag<uint32_t>(), codes(i))), bytes, to + i);
  }
}

/// The blocks' scales are found together, one in each lane.
inline void RoundBlocks(const Rounding& given, const Nest<2>::Steps& at, int64_t count) {
  const tile::Matrix x = given.x.Moved(at[0]), y = given.y.Moved(at[1]);
  const Nest<2>::Steps steps = given.blocks.innermost().strides;
  constexpr int64_t kRoom = Max(kRun, kMaxLanes);
  const bool is_direct = x.dtype == LW_F32 && x.has_dense_rows();
  alignas(kAlignment) float buffers[kRun][32], largest[kRoom * kMaxLanes], factors[kRoom];
  alignas(kAlignment) uint16_t scales[kRoom];
  // Compared as integers, NaN is the largest.
  const auto larger = [](F32 a, F32 b) LW_INLINE_LAMBDA {
    return FromBits(hn::Max(SignedBits(a), SignedBits(b)));
  };
  const float* values[kRun];
  for (int64_t i = 0; i < count; ++i) {
    const char* from = x.data + i * steps[0];
    values[i] = is_direct ? reinterpret_cast<const float*>(from)
                          : Staged(from, x.dtype, x.step(), 32, buffers[i]);
    F32 most = Splat(0);
    LW_UNROLL_LANES
    for (int64_t j = 0; j < 32; j += Lanes()) most = larger(most, Abs(Load(values[i], j, Whole())));
    Store(most, largest, i * Lanes(), Whole());
  }
  FoldEach(largest, count, factors, larger);
  for (int64_t i = 0; i < count; i += Lanes()) {
    F32 scale = Splat(0);
    Store(FindScale(Load(factors, i, Whole()), scale), factors, i, Whole());
    StoreHalves(ToF16(scale), scales + i, Whole());
  }
  for (int64_t i = 0; i < count; ++i) {
    uint8_t buffer[kQ8Bytes], *const to = reinterpret_cast<uint8_t*>(y.data + i * steps[1]);
    uint8_t* const block = y.col_stride == 1 ? to : buffer;
    __builtin_memcpy(block, scales + i, 2);
    WriteCodes(values[i], factors[i], block + 2);
    if (block != to) CopyStrided(buffer, 1, to, y.col_stride, kQ8Bytes, 1);
  }
}

inline constexpr Kernels kKernels = {RoundBlocks};

}  // namespace lw_internal::gguf::inline LW_ISA
