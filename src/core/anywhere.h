#pragma once

/// Marks a helper that plans, SIMD kernels and CUDA kernels share. It is always inlined, so that no
/// copy built for a wide ISA can reach the linker. CUDA kernels may also call anything constexpr.
#ifdef __CUDACC__
#define LW_ANYWHERE __host__ __device__ __forceinline__
#else
#define LW_ANYWHERE [[gnu::always_inline]] inline
#endif

/// Before a loop of a rare path, which nvcc would unroll at a cost in the whole kernel's registers.
#ifdef __CUDA_ARCH__
#define LW_ROLLED _Pragma("unroll 1")
#else
#define LW_ROLLED
#endif
