// Stream-ordered memory. A graph that is being captured can free only what it has allocated, so any
// other memory waits until its stream is next used outside a capture.
#include <mutex>
#include <new>
#include <utility>

#include "cuda/gpu.h"

namespace lw_internal::inline cuda {
namespace {

struct Entry {
  void* memory;
  bool is_freed;  // Otherwise it is a graph's, and in use.
  int gpu;
  cudaStream_t stream;
  Entry* next;
};

// The list outlives devices, since one may be destroyed during a capture.
constinit std::mutex entries_mutex;
constinit std::atomic<Entry*> entries = nullptr;

bool Note(const Device& device, void* memory, bool is_freed) {
  auto* entry =
      new (std::nothrow) Entry{memory, is_freed, device.location.index, StreamOf(device), nullptr};
  if (entry == nullptr) return false;
  const std::scoped_lock lock(entries_mutex);
  entry->next = entries.exchange(entry);
  return true;
}

/// Drops the entries for which `settles` returns true.
template <class Settles>
void Settle(const Settles& settles) {
  if (entries.load() == nullptr) return;
  const std::scoped_lock lock(entries_mutex);
  Entry* kept = nullptr;
  for (Entry *entry = entries.load(), *next = nullptr; entry != nullptr; entry = next) {
    next = entry->next;
    if (settles(*entry)) {
      delete entry;
    } else {
      entry->next = std::exchange(kept, entry);
    }
  }
  entries = kept;
}

void NoteFailure(const Device& device, cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();
  Gpu::Of(device).failed_free = error;
}

void FreeNow(const Device& device, void* memory) {
  const BesideCaptures relaxed;
  NoteFailure(device, cudaFreeAsync(memory, StreamOf(device)));
}

}  // namespace

lw_status AllocateOnGpu(const char* op, const Device& device, size_t bytes, void*& memory) {
  const CurrentGpu current(device);
  LW_TRY(current.Check(op));
  const BesideCaptures relaxed;
  void* result = nullptr;
  cudaError_t error =
      bytes > size_t{PTRDIFF_MAX}
          ? cudaErrorMemoryAllocation
          : cudaMallocFromPoolAsync(&result, bytes, Gpu::Of(device).pool, StreamOf(device));
  if (error == cudaSuccess && IsCapturing(device) && !Note(device, result, false)) {
    FreeNow(device, result);
    error = cudaErrorMemoryAllocation;
  }
  if (const lw_status status = CheckCuda(op, error); status != LW_OK) {
    if (status != LW_OUT_OF_MEMORY) return status;
    return LW_FAIL(status, op, "cannot allocate %zu bytes: cuda:%d is out of memory", bytes,
                   device.location.index);
  }
  memory = result;
  return LW_OK;
}

void ReleaseOnGpu(const Device& device, void* memory) {
  const CurrentGpu current(device);
  bool is_graphs = false;
  Settle([&](const Entry& entry) {
    is_graphs |= entry.memory == memory;
    return entry.memory == memory;
  });
  if (!IsCapturing(device)) {
    FreePostponed(device);
  } else if (!is_graphs) {
    return NoteFailure(device,
                       Note(device, memory, true) ? cudaSuccess : cudaErrorMemoryAllocation);
  }
  FreeNow(device, memory);
}

void FreePostponed(const Device& device) {
  Settle([&](const Entry& entry) {
    const bool is_due =
        entry.is_freed && entry.gpu == device.location.index && entry.stream == StreamOf(device);
    if (is_due) FreeNow(device, entry.memory);
    return is_due;
  });
}

}  // namespace lw_internal::inline cuda
