// Four elements of f32, f16 or bf16 in one access. Fetching is apart from widening, since a thread
// stalls only when it first uses a load: it can fetch several quads, and then widen them all.
#pragma once

#include "cuda/elements.h"

namespace lw_internal::inline LW_ISA {

/// Four elements' bytes. Halves fill the first two words.
using RawQuad = Quad<uint32_t>;

LW_INLINE RawQuad FetchQuad(const void* from, lw_dtype dtype) {
  RawQuad raw = {};
  LoadFromLine(from, raw.of, dtype == LW_F32 ? 4 : 2);
  return raw;
}

/// From one element in each word.
LW_INLINE RawQuad Squeezed(const RawQuad& words, lw_dtype dtype) {
  if (dtype == LW_F32) return words;
  return {{words.of[0] | words.of[1] << 16, words.of[2] | words.of[3] << 16, 0, 0}};
}

/// Elements that lie `step` apart. Those beyond `count` are zeros.
LW_INLINE RawQuad GatherQuad(const void* from, int64_t step, lw_dtype dtype, int count) {
  const auto gather = [&]<class T>(const T* first) {
    RawQuad words = {};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i < count) words.of[i] = LoadAs<T>(first + i * step);
    }
    return words;
  };
  return dtype == LW_F32 ? gather(static_cast<const uint32_t*>(from))
                         : Squeezed(gather(static_cast<const uint16_t*>(from)), dtype);
}

/// The same, but slowly, from each `address(i)`.
template <class Address>
LW_INLINE RawQuad GatherQuad(lw_dtype dtype, int count, const Address& address) {
  RawQuad words = {};
#pragma unroll 1
  for (int i = 0; i < 4; ++i) words.Push(i < count ? GatherQuad(address(i), 0, dtype, 1).of[0] : 0);
  return Squeezed(words, dtype);
}

template <class Half>
LW_INLINE Quad<float> WidenHalves(const RawQuad& raw) {
  return {{Widen(static_cast<Half>(raw.of[0] & 0xFFFF)), Widen(static_cast<Half>(raw.of[0] >> 16)),
           Widen(static_cast<Half>(raw.of[1] & 0xFFFF)),
           Widen(static_cast<Half>(raw.of[1] >> 16))}};
}

LW_INLINE Quad<float> WidenQuad(const RawQuad& raw, lw_dtype dtype) {
  if (dtype == LW_F32) return single::BitCast<Quad<float>>(raw);
  return dtype == LW_F16 ? WidenHalves<F16>(raw) : WidenHalves<Bf16>(raw);
}

LW_INLINE void StoreQuad(const Quad<float>& x, void* to, lw_dtype dtype) {
  if (dtype == LW_F32) return StoreAt(to, x);
  const auto pair = [&](int i) {
    return dtype == LW_F16 ? single::BitCast<uint32_t>(__floats2half2_rn(x.of[i], x.of[i + 1]))
                           : single::BitCast<uint32_t>(__floats2bfloat162_rn(x.of[i], x.of[i + 1]));
  };
  StoreAt(to, Packet<uint32_t, 2>{{pair(0), pair(2)}});
}

}  // namespace lw_internal::inline LW_ISA
