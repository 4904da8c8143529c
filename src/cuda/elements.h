// Reading and writing elements of any type, one at a time or several in one access.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>
#include <cstdint>

#include "core/anywhere.h"
#include "core/tensor.h"
#include "cuda/ptx.h"
#include "cuda/vec.h"

namespace lw_internal::inline LW_ISA {

enum class F16 : uint16_t {};
enum class Bf16 : uint16_t {};

LW_INLINE float Widen(float x) { return x; }
LW_INLINE float Widen(F16 x) { return __half2float(__ushort_as_half(static_cast<uint16_t>(x))); }
LW_INLINE float Widen(Bf16 x) { return single::BitCast<float>(static_cast<uint32_t>(x) << 16); }

/// To nearest even.
LW_INLINE void Narrow(float x, float& to) { to = x; }
LW_INLINE void Narrow(float x, F16& to) { to = F16{__half_as_ushort(__float2half_rn(x))}; }
LW_INLINE void Narrow(float x, Bf16& to) {
  to = Bf16{__bfloat16_as_ushort(__float2bfloat16_rn(x))};
}

/// One aligned access to global or shared memory. Hot loops use these, so the shim can count them.
template <class T>
LW_INLINE T LoadAs(const void* from) {
  NoteAccess(from, sizeof(T) < 16 ? sizeof(T) : 16);
  return *static_cast<const T*>(from);
}
template <class T>
LW_INLINE void StoreAt(void* to, const T& x) {
  NoteAccess(to, sizeof(T) < 16 ? sizeof(T) : 16);
  *static_cast<T*>(to) = x;
}

/// `bytes` is a power of two.
LW_ANYWHERE bool IsAligned(const void* data, int64_t bytes) {
  return (reinterpret_cast<uintptr_t>(data) & static_cast<uintptr_t>(bytes - 1)) == 0;
}

/// Calls `body` with `data` as a pointer to f32, f16 or bf16. With the choice outside a loop, the
/// loop's loads can all be in flight at once.
template <class Body>
LW_INLINE auto WithFloatType(lw_dtype dtype, const void* data, const Body& body) {
  void* elements = const_cast<void*>(data);
  if (dtype == LW_F32) return body(static_cast<float*>(elements));
  if (dtype == LW_F16) return body(static_cast<F16*>(elements));
  return body(static_cast<Bf16*>(elements));
}

LW_INLINE float LoadFloat(const void* data, lw_dtype dtype, int64_t i = 0) {
  return WithFloatType(dtype, data, [i](const auto* from) { return Widen(from[i]); });
}

LW_INLINE void StoreFloat(float x, const void* data, lw_dtype dtype, int64_t i = 0) {
  WithFloatType(dtype, data, [x, i](auto* to) { Narrow(x, to[i]); });
}

/// From u8, i8 or i32.
LW_INLINE int32_t LoadInteger(const void* data, lw_dtype dtype, int64_t i = 0) {
  if (dtype == LW_I32) return static_cast<const int32_t*>(data)[i];
  const int32_t byte = static_cast<const uint8_t*>(data)[i];
  return dtype == LW_U8 ? byte : (byte ^ 0x80) - 0x80;
}

/// From any of those six.
LW_INLINE float LoadNumber(const void* data, lw_dtype dtype, int64_t i = 0) {
  return dtype >= LW_I8 ? static_cast<float>(LoadInteger(data, dtype, i))
                        : LoadFloat(data, dtype, i);
}

/// `code` is an integer within the range of u8 or i8.
LW_INLINE uint8_t ByteOf(F32 code) { return static_cast<uint8_t>(static_cast<int>(code.value)); }
LW_INLINE void StoreCode(F32 code, const void* data, int64_t i = 0) {
  static_cast<uint8_t*>(const_cast<void*>(data))[i] = ByteOf(code);
}

/// Elements that move in accesses of up to 16 bytes, and so must be aligned to that.
template <class T, int kCount>
struct alignas(kCount * sizeof(T) < 16 ? kCount * sizeof(T) : 16) Packet {
  T of[kCount];

  static LW_INLINE Packet Of(T x) {
    Packet packet;
    for (T& each : packet.of) each = x;
    return packet;
  }

  /// Drops the first and appends `x`. A loop can fill a packet so without being unrolled, where an
  /// index would move it from registers to memory.
  LW_INLINE void Push(T x) {
#pragma unroll
    for (int i = 1; i < kCount; ++i) of[i - 1] = of[i];
    of[kCount - 1] = x;
  }
};

template <class T>
using Quad = Packet<T, 4>;

/// Sixteen bytes to look codes up in.
struct ByteTable {
  uint32_t words[4];

  constexpr void Set(int code, int value) {
    words[code / 4] |= static_cast<uint32_t>(value & 0xFF) << code % 4 * 8;
  }

  /// For each byte of `codes`, all of which are below 16.
  LW_INLINE uint32_t operator()(uint32_t codes) const {
    const uint32_t nibbles = __byte_perm(codes | codes >> 4, 0, 0x20) & 0x7777;
    const uint32_t high = (codes >> 3 & 0x01010101) * 0xFF;
    return (__byte_perm(words[0], words[1], nibbles) & ~high) |
           (__byte_perm(words[2], words[3], nibbles) & high);
  }
};

/// `sum` plus the products of four signed bytes, modulo 2^32.
LW_INLINE uint32_t Dot(uint32_t a, uint32_t b, uint32_t sum) {
  return static_cast<uint32_t>(
      __dp4a(static_cast<int>(a), static_cast<int>(b), static_cast<int>(sum)));
}

}  // namespace lw_internal::inline LW_ISA
