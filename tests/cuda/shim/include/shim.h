// A CUDA runtime on the host, with two GPUs. It is as awkward as the real one may be:
// - Work runs only when something waits for it, so a missing wait gives stale results.
// - Blocks, warps and lanes run in a shuffled order, and a warp runs as far ahead as it may.
// - New memory holds NaN. Under ASan it has exact bounds, and the host cannot touch it.
// - An asynchronous copy lands only when it is waited for.
// - Freeing or waiting where a capture forbids it spoils the capture.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace lanewise::shim {

/// What tests may change.
struct Settings {
  cudaError_t start_error = cudaSuccess;  ///< As with no driver, or no GPU.
  int64_t allocations_left = INT64_MAX;
  bool skips_barriers = false;
  bool counts_accesses = false;
  bool addresses_host = false;  ///< As Grace Hopper does, or any GPU with HMM.
  bool frees_fail = false;
  int second_major = 8;  ///< The architecture of cuda:1.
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

/// Of the accesses that go through `LoadAs`, `StoreAt` and src/cuda/ptx.h.
struct Accesses {
  int64_t global_bytes = 0;  ///< That warps asked for,
  int64_t sector_bytes = 0;  ///< and that came, in sectors of 32.
  int64_t shared_turns = 0;
  int64_t conflicts = 0;  ///< The turns that came from two lanes wanting one bank.
};
inline Accesses accesses;

/// A graph's allocations that have no node to free them.
int64_t CountUnfreed(cudaGraph_t graph);

/// Runs all that is queued, without counting it as a wait.
void RunEverything();

// The rest is for the shim's own parts.

cudaError_t Enqueue(cudaStream_t stream, std::function<void()> work);
cudaError_t Launch(const cudaLaunchConfig_t& config, const void* kernel,
                   std::function<void()> thread);
void RunGrid(unsigned blocks, unsigned threads, size_t shared_bytes,
             const std::function<void()>& thread);
bool IsDeviceMemory(const void* address);

/// Returns whether any thread votes.
bool WaitForBlock(bool vote = false);
/// Waits for the whole warp, and returns each lane's value.
const void* ShareBytes(const void* value, size_t bytes);
const uint64_t* ShareWithWarp(unsigned mask, uint64_t value);

void StartCopy(void* to, const void* from, size_t bytes);
void FinishCopies(int pending_groups);
bool HasCopies();

void RecordAccess(const void* address, int bytes);
/// Call it once all the lanes of a warp have had their turns.
void CountAccesses();

void* OpenLibrary(const char* name, int flags);
void* FindSymbol(void* library, const char* name);
/// Null for a function that needs none.
void* CudnnStandIn(void* library, std::string_view wanted);
/// The cast checks the stand-in's signature.
#define LW_REPLACE(function, with) \
  if (wanted == #function) return reinterpret_cast<void*>(static_cast<decltype(&(function))>(with))

/// For what would be undefined on a GPU.
[[noreturn]] void Die(const char* cause);

}  // namespace lanewise::shim
