// Stands in for NVIDIA's header, so that kernels and their launch code compile as plain C++. The
// runtime's functions are declared by NVIDIA's own headers, and defined in runtime.cc.
#pragma once

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>

#include "shim.h"
#include "shim_ptx.h"

// These are CUDA's names.
// NOLINTBEGIN(clang-diagnostic-reserved-*,readability-identifier-naming)
#undef __forceinline__
#undef __global__
#undef __grid_constant__
#undef __launch_bounds__
#undef __noinline__
#undef __shared__
#define __forceinline__ inline
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __noinline__
#define __shared__ static  // Blocks run one at a time, and each finds what the last left.
#define dlopen lanewise::shim::OpenLibrary
#define dlsym lanewise::shim::FindSymbol

inline uint3 threadIdx, blockIdx, blockDim, gridDim;

template <class Work>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Work),
                               const Work& work) {
  return lanewise::shim::Launch(*config, reinterpret_cast<const void*>(kernel),
                                [kernel, work] { kernel(work); });
}

inline void __syncthreads() { lanewise::shim::WaitForBlock(); }
inline int __syncthreads_or(int vote) { return lanewise::shim::WaitForBlock(vote != 0) ? 1 : 0; }
inline void __syncwarp() { lanewise::shim::ShareWithWarp(0xFFFFFFFF, 0); }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  std::memcpy(&value, lanewise::shim::ShareWithWarp(mask, bits) + lane, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x % 32) ^ distance);
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const uint64_t* votes = lanewise::shim::ShareWithWarp(mask, vote);
  unsigned result = 0;
  for (int lane = 0; lane < 32; ++lane) result |= static_cast<unsigned>(votes[lane]) << lane;
  return result;
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(__uint128_t{a} * b >> 64);
}
inline int __ffs(int x) { return __builtin_ffs(x); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i)
    result |= static_cast<unsigned>(bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

[[gnu::no_sanitize("undefined")]] inline int __dp4a(int a, int b, int sum) {
  const auto product = [=](int shift) {
    return static_cast<int8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  };
  return static_cast<int>(
      static_cast<unsigned>(sum) +
      static_cast<unsigned>(product(0) + product(8) + product(16) + product(24)));
}

// Threads take turns, so these are atomic as they are.
#define LW_ATOMIC(name, result) \
  template <class T>            \
  T name(T* address, T x) {     \
    const T old = *address;     \
    *address = result;          \
    return old;                 \
  }
LW_ATOMIC(atomicAdd, old + x)
LW_ATOMIC(atomicMax, old < x ? x : old)
LW_ATOMIC(atomicOr, old | x)
LW_ATOMIC(atomicXor, old ^ x)

template <class T>
T atomicCAS(T* address, T expected, T x) {
  const T old = *address;
  if (old == expected) *address = x;
  return old;
}
// NOLINTEND(clang-diagnostic-reserved-*,readability-identifier-naming)
