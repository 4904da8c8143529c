#pragma once

#include "tile/arithmetic/bytes-inl.h"
#include "tile/arithmetic/crossed-inl.h"
#include "tile/bytes.h"
#include "tile/micro_kernel-inl.h"

namespace lw_internal::tile::bytes::inline LW_ISA {

inline bool IsReduced(const char* bytes, int64_t count, uint8_t offset) {
  const auto* from = reinterpret_cast<const uint8_t*>(bytes);
  const int64_t lanes = Lanes<uint8_t>();
  U8 most = hn::Zero(U8Tag());
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) most = hn::Max(most, Add(LoadBytes(from + i), offset));
  for (; i < count; ++i) {
    if (static_cast<uint8_t>(from[i] + offset) > 128) return false;
  }
  return hn::AllTrue(U8Tag(), Lt(most, 129));
}

inline constexpr Kernels kKernels = {MicroKernelOf<Bytes>(Bytes::kForm, Bytes::kKc), kCrossedBytes,
#ifdef LW_HAS_REDUCED_BYTES
                                     MicroKernelOf<ReducedBytes>(Form::kUnsigned, 1024),
#else
                                     {},
#endif
                                     IsReduced};

}  // namespace lw_internal::tile::bytes::inline LW_ISA
