// A CUDA runtime on the host, with two GPUs. It is as awkward as the real one may be:
// - Work runs only when something waits for it, so a missing wait gives stale results.
// - Blocks, warps and lanes run in a shuffled order, and a warp runs as far ahead as it may.
// - New memory holds NaN. Under ASan it has exact bounds, and the host cannot touch it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

namespace lanewise::shim {

/// What tests may change.
struct Settings {
  cudaError_t start_error = cudaSuccess;  ///< As with no driver, or no GPU.
  int64_t allocations_left = INT64_MAX;
  bool skips_barriers = false;
  bool has_blas = true;
  bool blas_has_kernels = true;
};
inline Settings settings;

struct Counts {
  int64_t waits = 0;
  int64_t copies = 0;
  int64_t allocations = 0;  ///< That are not yet freed.
  int64_t blas_products = 0;
};
inline Counts counts;

/// Runs all that is queued, without counting it as a wait.
void RunEverything();

// The rest is for the shim's own parts.

cudaError_t Enqueue(cudaStream_t stream, std::function<void()> work);
cudaError_t Launch(const cudaLaunchConfig_t& config, std::function<void()> thread);
void RunGrid(unsigned blocks, unsigned threads, const std::function<void()>& thread);

void WaitForBlock();
/// Waits for the whole warp, and returns each lane's value.
const uint64_t* ShareWithWarp(unsigned mask, uint64_t value);

void* OpenLibrary(const char* name, int flags);
void* FindSymbol(void* library, const char* name);

/// For what would be undefined on a GPU.
[[noreturn]] void Die(const char* cause);

}  // namespace lanewise::shim
