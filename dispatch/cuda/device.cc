// Finding GPUs, and creating their devices.
#include <cinttypes>
#include <cstdio>
#include <new>

#include "core/options.h"
#include "cuda/blas.h"
#include "cuda/entries.h"
#include "cuda/gpu.h"
#include "lanewise/cuda.h"

using namespace lw_internal;

namespace {

struct CudaDevice {
  Device device;  // First, so that the handle is also the allocation.
  Gpu gpu;
};

void Destroy(Device* device) {
  const Gpu& gpu = Gpu::Of(*device);
  {
    const CurrentGpu current(*device);
    UnloadBlas(gpu.blas);
    Release(*device, gpu.fault);
    // The runtime keeps the pool until all that came from it is freed.
    if (gpu.pool != nullptr && cudaMemPoolDestroy(gpu.pool) != cudaSuccess) cudaGetLastError();
  }
  Release(lw_allocator(), device);
}

constexpr Backend kBackend = {
    .isa = "cuda",
    .name = nullptr,
    .destroy = Destroy,
    .allocate = AllocateOnGpu,
    .release = ReleaseOnGpu,
    .copy = CopyOnGpu,
    .clear = ClearOnGpu,
    .synchronize = SynchronizeGpu,
    .check_memory = CheckGpuMemory,
    .crc32 = Crc32OnCuda,
    .seal = SealOnCuda,
#define LW_ENTRY(folder, member, Function, ...) .member = folder::Function##OnCuda,
#include "core/ops.def"
};

lw_status CountGpus(const char* op, int32_t& count) {
  count = 0;  // Without a driver, the runtime leaves it unwritten.
  LW_TRY(CheckCuda(op, cudaGetDeviceCount(&count)));
  return CheckCuda(op, count == 0 ? cudaErrorNoDevice : cudaSuccess);
}

/// It makes no context.
lw_status CheckGpu(const char* op, int64_t index) {
  int32_t count = 0;
  LW_TRY(CountGpus(op, count));
  if (index < 0 || index >= count)
    return LW_INVALID(op, "index is %" PRId64 ", but the GPUs are 0 to %d", index, count - 1);
  const auto gpu = static_cast<int>(index);
  int major = 0, minor = 0, has_pools = 0;
  LW_TRY(CheckCuda(op, cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, gpu)));
  LW_TRY(CheckCuda(op, cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, gpu)));
  LW_TRY(CheckCuda(op, cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, gpu)));
  if (major < 8)
    return LW_FAIL(LW_UNSUPPORTED, op, "cuda:%d is sm_%d%d, but the kernels need sm_80 or later",
                   gpu, major, minor);
  if (has_pools == 0)
    return LW_FAIL(LW_UNSUPPORTED, op, "cuda:%d has no stream-ordered allocation", gpu);
  return LW_OK;
}

lw_status Start(const char* op, const Device& device, Gpu& gpu) {
  const int index = device.location.index;
  const CurrentGpu current(index);
  LW_TRY(current.Check(op));
  cudaDeviceProp properties = {};
  LW_TRY(CheckCuda(op, cudaGetDeviceProperties(&properties, index)));
  LW_TRY(CheckKernels(op));
  gpu.multiprocessors = properties.multiProcessorCount;
  gpu.major = properties.major;
  std::snprintf(gpu.model, sizeof gpu.model, "%.64s (sm_%d%d)", properties.name, properties.major,
                properties.minor);
  gpu.name = gpu.model;

  cudaMemPoolProps pool = {};
  pool.allocType = cudaMemAllocationTypePinned;
  pool.location.type = cudaMemLocationTypeDevice;
  pool.location.id = index;
  LW_TRY(CheckCuda(op, cudaMemPoolCreate(&gpu.pool, &pool)));
  // By default a pool gives all that is free back at each wait, and the next call would ask again.
  uint64_t kept = uint64_t{1} << 30;
  LW_TRY(CheckCuda(op, cudaMemPoolSetAttribute(gpu.pool, cudaMemPoolAttrReleaseThreshold, &kept)));
  void* fault = nullptr;
  LW_TRY(Allocate(op, device, sizeof(FaultRecord), fault));
  gpu.fault = static_cast<FaultRecord*>(fault);
  LW_TRY(ClearOnGpu(op, device, fault, sizeof(FaultRecord)));
  return SynchronizeGpu(op, device);  // Borrowers' streams may now use the record.
}

}  // namespace

lw_status lw_cuda_count(int32_t* count) {
  return count == nullptr ? LW_INVALID("cuda_count", "count is null")
                          : CountGpus("cuda_count", *count);
}

lw_status lw_cuda_check(int64_t index) { return CheckGpu("cuda_check", index); }

lw_status lw_cuda_create(const lw_cuda_options* given, lw_device** handle) {
  constexpr const char* kOp = "cuda_create";
  if (handle == nullptr) return LW_INVALID(kOp, "device is null");
  lw_cuda_options options;
  LW_TRY(ReadOptions(kOp, given, options));
  LW_TRY(CheckGpu(kOp, options.index));

  void* memory = nullptr;
  LW_TRY(Allocate(kOp, lw_allocator(), sizeof(CudaDevice), memory));
  auto* created = new (memory) CudaDevice{{}, {kBackend}};
  Device& device = created->device;
  device.location = {LW_CUDA, static_cast<int32_t>(options.index)};
  device.backend = &created->gpu;
  device.stream = options.stream;
  if (const lw_status status = Start(kOp, device, created->gpu); status != LW_OK) {
    Destroy(&device);
    return status;
  }
  *handle = reinterpret_cast<lw_device*>(&device);
  return LW_OK;
}
