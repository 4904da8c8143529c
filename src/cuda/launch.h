// Queuing kernels. Each takes one struct.
#pragma once

#include <cstdint>

#include "core/call.h"
#include "core/integers.h"
#include "cuda/elements.h"
#include "cuda/gpu.h"
#include "cuda/warp.h"

/// A kernel's parameter. Kernels can then index it and point to it without making a copy.
#define LW_PARAMETER const __grid_constant__

namespace lw_internal::inline LW_ISA {

/// One way for a call's data to be wrong.
class Fault {
 public:
  /// `cause` is a literal, in which `%llu` may stand for the index.
  Fault(const Call& call, const char* cause, lw_status code = LW_INVALID_DATA)
      : record_(Gpu::Of(call.device()).fault),
        op_(reinterpret_cast<uintptr_t>(call.op())),
        cause_(reinterpret_cast<uintptr_t>(cause)),
        code_(code) {}

  /// The device keeps the first cause, and its lowest index.
  LW_INLINE void Report(int64_t index = 0) const {
    const unsigned long long earlier = atomicCAS(&record_->cause, 0ULL, cause_);
    if (earlier == 0) {
      record_->op = op_;
      record_->code = code_;
    }
    if (earlier == 0 || earlier == cause_)
      atomicMax(&record_->inverted_index, ~static_cast<unsigned long long>(index));
  }

 private:
  FaultRecord* record_;
  unsigned long long op_, cause_;
  lw_status code_;
};

/// The most shared memory that every supported GPU gives a block, less some for static arrays.
inline constexpr size_t kMostSharedBytes = 88 << 10;

inline int64_t MultiprocessorsOf(const Call& call) {
  return Gpu::Of(call.device()).multiprocessors;
}

/// The kernel finds its `shared_bytes` at `SharedBytes()`.
template <class Work>
lw_status LaunchGrid(const Call& call, void (*kernel)(Work), int64_t blocks, int threads,
                     const Work& work, size_t shared_bytes) {
  static_assert(sizeof(Work) <= 4096, "the limit on a kernel's parameters");
  const Device& device = call.device();
  if (device.report != nullptr) device.report->isa = device.backend->isa;
  if (device.dry_run || blocks == 0) return LW_OK;
  const CurrentGpu current(device);
  LW_TRY(current.Check(call.op()));
  // A kernel must ask for more than 48 KiB in all. Asking for the most cannot undo another thread.
  if (shared_bytes > 40 << 10) {
    LW_TRY(CheckCuda(call.op(), cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                                                     cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                     kMostSharedBytes)));
  }
  cudaLaunchConfig_t config = {};
  config.gridDim = static_cast<unsigned>(blocks);
  config.blockDim = static_cast<unsigned>(threads);
  config.dynamicSmemBytes = shared_bytes;
  config.stream = StreamOf(device);
  return CheckCuda(call.op(), cudaLaunchKernelEx(&config, kernel, work));
}

/// For a kernel that strides over its work, so that any grid will do.
template <class Work>
lw_status Launch(const Call& call, void (*kernel)(Work), int64_t blocks, int threads,
                 const Work& work) {
  // Many waves of blocks, so that the last costs little, but far below the grid's limit.
  constexpr int64_t kBlocksEach = 128;
  return LaunchGrid(call, kernel, Min(blocks, kBlocksEach * MultiprocessorsOf(call)), threads, work,
                    0);
}

/// A block takes one unit of the work. A loop over them would cost large kernels registers.
template <class Work>
struct Units {
  Work work;
  int64_t first;

  LW_INLINE int64_t own() const { return first + blockIdx.x; }
};

template <class Work>
lw_status LaunchUnits(const Call& call, void (*kernel)(Units<Work>), int64_t count, int threads,
                      const Work& work, size_t shared_bytes = 0) {
  // A grid may have 2^31 blocks. This is long enough to hide a launch, and lets tests reach a
  // second.
  const int64_t most = 1024 * MultiprocessorsOf(call);
  Units<Work> units = {work, 0};
  do {
    LW_TRY(LaunchGrid(call, kernel, Min(count - units.first, most), threads, units, shared_bytes));
  } while (!call.device().dry_run && (units.first += most) < count);
  return LW_OK;
}

template <class Body>
struct Loop {
  int64_t count;
  Body body;
};

template <class Body>
__global__ void RunLoop(LW_PARAMETER Loop<Body> loop) {
  for (int64_t i = GridThread(); i < loop.count; i += GridThreads()) loop.body(i);
}

/// Calls `body(i)` for each i below `count`. Neighbouring threads take neighbouring values.
template <class Body>
lw_status ForEachOnGpu(const Call& call, int64_t count, const Body& body) {
  constexpr int kThreads = 128;
  return Launch(call, RunLoop<Body>, CeilDiv(count, kThreads), kThreads, Loop<Body>{count, body});
}

}  // namespace lw_internal::inline LW_ISA
