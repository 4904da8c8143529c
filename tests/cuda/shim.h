// Runs CUDA kernels unchanged on the host. Include it before them.
#pragma once

#include <functional>

// These are CUDA's names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#define __CUDACC__
#define __global__
#define __device__
#define __forceinline__ inline

struct ShimIndex {
  unsigned x = 0;
};
inline ShimIndex threadIdx, blockIdx, blockDim, gridDim;

/// For whole warps only.
float __shfl_xor_sync(unsigned mask, float value, int distance);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace lanewise::test {

/// Calls `kernel` once for each thread of the grid. Each thread of a warp is a fiber; they take
/// turns in a seeded order that changes at every shuffle.
void LaunchOnHost(unsigned blocks, unsigned threads, const std::function<void()>& kernel);

}  // namespace lanewise::test
