// Devices, memory, streams, events and graphs, as cuda_runtime_api.h describes them.
#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

using namespace lanewise::shim;
using Work = std::function<void()>;

// These are CUDA's names.
// NOLINTBEGIN(readability-identifier-naming)
struct CUgraph_st {
  std::vector<Work> nodes;
  std::map<void*, bool> allocations;  // With whether a node frees each.
  bool launched = false;
  bool spoiled = false;
};

struct CUstream_st {
  int device = 0;
  std::deque<Work> queue;
  cudaGraph_t capture = nullptr;
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  std::shared_ptr<bool> reached = std::make_shared<bool>(true);
};

struct CUmemPoolHandle_st {
  int device;
};
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int kGpus = 2;
constexpr size_t kMemory = size_t{1} << 32;

struct Allocation {
  size_t bytes;
  int device;
};

struct Runtime {
  std::recursive_mutex mutex;
  std::map<char*, Allocation> memory;
  std::map<std::pair<int, const void*>, size_t> shared_limits;  // By GPU and kernel.
  std::deque<CUstream_st> streams = {
      {0, {}}, {0, {}}, {1, {}}, {1, {}}};  // Each GPU's two default ones, and then the created.
};

/// Never destroyed, since static destructors may still free memory.
Runtime& TheRuntime() {
  static Runtime& runtime = *new Runtime;
  return runtime;
}

#define LW_LOCK const std::scoped_lock lock(TheRuntime().mutex)

thread_local int current = 0;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
thread_local cudaError_t last_error = cudaSuccess;

cudaError_t Fail(cudaError_t error) { return last_error = error; }

CUstream_st& Resolve(cudaStream_t stream) {
  const auto number = reinterpret_cast<uintptr_t>(stream);
  return number > 2 ? *stream : TheRuntime().streams[2 * current + number / 2];
}

/// Spoils every capture, and returns whether there was one.
bool SpoilCaptures() {
  bool any = false;
  for (const CUstream_st& stream : TheRuntime().streams) {
    if (stream.capture != nullptr) any = stream.capture->spoiled = true;
  }
  return any;
}

/// Some calls on other streams are forbidden during a capture, unless the thread has relaxed that.
bool IsForbidden(const CUstream_st& stream) {
  return stream.capture == nullptr && capture_mode != cudaStreamCaptureModeRelaxed &&
         SpoilCaptures();
}

const Allocation* AllocationOf(const void* pointer) {
  char* address = static_cast<char*>(const_cast<void*>(pointer));
  auto found = TheRuntime().memory.upper_bound(address);
  if (found == TheRuntime().memory.begin()) return nullptr;
  const auto& [start, allocation] = *--found;
  return address < start + allocation.bytes ? &allocation : nullptr;
}

void Free(void* memory) {
  const auto found = TheRuntime().memory.find(static_cast<char*>(memory));
  if (found == TheRuntime().memory.end()) Die("this memory is not allocated");
  ASAN_UNPOISON_MEMORY_REGION(memory, found->second.bytes);
  TheRuntime().memory.erase(found);
  std::free(memory);
  --counts.allocations;
}

void RunUntil(CUstream_st& stream, const bool& reached) {
  while (!reached && !stream.queue.empty()) {
    const Work work = std::move(stream.queue.front());
    stream.queue.pop_front();
    work();
  }
}

/// Device memory can be touched, and floats round as usual, only in here.
void RunOnGpu(CUstream_st& stream, const bool& reached = false) {
  std::fenv_t callers;
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  for (const auto& [start, allocation] : TheRuntime().memory)
    ASAN_UNPOISON_MEMORY_REGION(start, allocation.bytes);
  RunUntil(stream, reached);
  for (const auto& [start, allocation] : TheRuntime().memory)
    ASAN_POISON_MEMORY_REGION(start, allocation.bytes);
  std::fesetenv(&callers);
}

}  // namespace

void lanewise::shim::RunEverything() {
  LW_LOCK;
  for (CUstream_st& stream : TheRuntime().streams) RunOnGpu(stream);
}

cudaError_t lanewise::shim::Enqueue(cudaStream_t stream, Work work) {
  LW_LOCK;
  CUstream_st& own = Resolve(stream);
  own.capture != nullptr ? own.capture->nodes.push_back(std::move(work))
                         : own.queue.push_back(std::move(work));
  return cudaSuccess;
}

cudaError_t lanewise::shim::Launch(const cudaLaunchConfig_t& config, const void* kernel,
                                   Work thread) {
  LW_LOCK;
  const dim3 grid = config.gridDim, block = config.blockDim;
  if (grid.x == 0 || grid.x > INT32_MAX || block.x == 0 || block.x > 1024)
    return Fail(cudaErrorInvalidConfiguration);
  if (grid.y * grid.z * block.y * block.z != 1) Die("the shim has one dimension");
  if (Resolve(config.stream).device != current) return Fail(cudaErrorInvalidResourceHandle);
  const size_t shared = config.dynamicSmemBytes;
  if (shared > std::max(TheRuntime().shared_limits[{current, kernel}], size_t{48} << 10))
    return Fail(cudaErrorInvalidValue);
  return Enqueue(config.stream,
                 [=, thread = std::move(thread)] { RunGrid(grid.x, block.x, shared, thread); });
}

bool lanewise::shim::IsDeviceMemory(const void* address) {
  return AllocationOf(address) != nullptr;
}

int64_t lanewise::shim::CountUnfreed(cudaGraph_t graph) {
  return std::ranges::count_if(graph->allocations, [](const auto& each) { return !each.second; });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  LW_LOCK;
  // The limit is that of sm_86, which is the least.
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value > 99 << 10)
    return Fail(cudaErrorInvalidValue);
  TheRuntime().shared_limits[{current, kernel}] = value;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  *attributes = {};
  return current == 1 && settings.second_major < 8 ? Fail(cudaErrorNoKernelImageForDevice)
                                                   : cudaSuccess;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidResourceHandle ? "invalid resource handle" : "another error";
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (settings.start_error != cudaSuccess) return Fail(settings.start_error);
  *count = kGpus;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kGpus) return Fail(cudaErrorInvalidDevice);
  current = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  // Plans follow the multiprocessors, so the two GPUs take different routes. The first makes
  // kernels stride.
  const std::map<cudaDeviceAttr, int> values = {
      {cudaDevAttrComputeCapabilityMajor, device == 0 ? 8 : settings.second_major},
      {cudaDevAttrComputeCapabilityMinor, 0},
      {cudaDevAttrMemoryPoolsSupported, 1},
      {cudaDevAttrMultiProcessorCount, device == 0 ? 1 : 108},
      {cudaDevAttrClockRate, 1},
      {cudaDevAttrMemoryClockRate, 1},
      {cudaDevAttrGlobalMemoryBusWidth, 8}};
  if (device < 0 || device >= kGpus) return Fail(cudaErrorInvalidDevice);
  *value = values.at(attribute);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  std::snprintf(properties->name, sizeof properties->name, "host shim");
  cudaDeviceGetAttribute(&properties->major, cudaDevAttrComputeCapabilityMajor, device);
  return cudaDeviceGetAttribute(&properties->multiProcessorCount, cudaDevAttrMultiProcessorCount,
                                device);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (properties->allocType != cudaMemAllocationTypePinned ||
      properties->location.type != cudaMemLocationTypeDevice)
    return Fail(cudaErrorInvalidValue);
  *pool = new CUmemPoolHandle_st{properties->location.id};
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr attribute, void*) {
  return attribute == cudaMemPoolAttrReleaseThreshold ? cudaSuccess : Fail(cudaErrorInvalidValue);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  delete pool;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  LW_LOCK;
  if (IsForbidden(Resolve(stream))) return Fail(cudaErrorStreamCaptureUnsupported);
  if (bytes > kMemory || settings.allocations_left-- <= 0 ||
      posix_memalign(memory, 256, bytes) != 0)
    return Fail(cudaErrorMemoryAllocation);
  std::memset(*memory, 0xFF, bytes);
  ASAN_POISON_MEMORY_REGION(*memory, bytes);
  TheRuntime().memory[static_cast<char*>(*memory)] = {bytes, pool->device};
  ++counts.allocations;
  if (cudaGraph_t graph = Resolve(stream).capture) graph->allocations[*memory] = false;
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  LW_LOCK;
  if (settings.frees_fail) return Fail(cudaErrorInvalidValue);
  if (IsForbidden(Resolve(stream))) return Fail(cudaErrorStreamCaptureUnsupported);
  cudaGraph_t graph = Resolve(stream).capture;
  if (graph == nullptr) return Enqueue(stream, [memory] { Free(memory); });
  const auto found = graph->allocations.find(memory);
  if (found == graph->allocations.end()) {
    graph->spoiled = true;
    return Fail(cudaErrorInvalidValue);
  }
  found->second = true;
  // The next launch has the same address, but need not have the same bytes.
  return Enqueue(stream, [memory] { std::memset(memory, 0xFF, AllocationOf(memory)->bytes); });
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  CUmemPoolHandle_st pool = {current};
  return cudaMallocFromPoolAsync(memory, bytes, &pool, nullptr);
}

cudaError_t cudaFree(void* memory) {
  if (memory != nullptr) cudaFreeAsync(memory, nullptr);
  return cudaDeviceSynchronize();
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  LW_LOCK;
  void* address = const_cast<void*>(pointer);
  const Allocation* allocation = AllocationOf(pointer);
  *attributes = {};
  if (allocation == nullptr) {
    if (settings.addresses_host) attributes->devicePointer = attributes->hostPointer = address;
    return cudaSuccess;
  }
  attributes->type = cudaMemoryTypeDevice;
  attributes->device = allocation->device;
  attributes->devicePointer = allocation->device == current ? address : nullptr;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  LW_LOCK;
  ++counts.copies;
  return Enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  return Enqueue(stream, [=] { std::memset(memory, value, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  LW_LOCK;
  *stream = &TheRuntime().streams.emplace_back(CUstream_st{current, {}});
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  LW_LOCK;
  CUstream_st& own = Resolve(stream);
  if (own.capture != nullptr) {
    own.capture->spoiled = true;
    return Fail(cudaErrorStreamCaptureUnsupported);
  }
  ++counts.waits;
  RunOnGpu(own);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  LW_LOCK;
  if (SpoilCaptures()) return Fail(cudaErrorStreamCaptureUnsupported);
  ++counts.waits;
  RunEverything();
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  LW_LOCK;
  *event = {&Resolve(stream), std::make_shared<bool>(false)};
  return Enqueue(stream, [reached = event->reached] { *reached = true; });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  LW_LOCK;
  return *event->reached ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return Enqueue(stream, [awaited = *event] { RunUntil(*awaited.stream, *awaited.reached); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  LW_LOCK;
  *status = Resolve(stream).capture != nullptr ? cudaStreamCaptureStatusActive
                                               : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  LW_LOCK;
  Resolve(stream).capture = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  LW_LOCK;
  *graph = std::exchange(Resolve(stream).capture, nullptr);
  return (*graph)->spoiled ? Fail(cudaErrorStreamCaptureInvalidated) : cudaSuccess;
}

// A graph serves as its own instance.
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* instance, cudaGraph_t graph, unsigned long long) {
  *instance = reinterpret_cast<cudaGraphExec_t>(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  cudaGraph_t graph = reinterpret_cast<cudaGraph_t>(instance);
  if (std::exchange(graph->launched, true) && CountUnfreed(graph) != 0)
    return Fail(cudaErrorInvalidValue);
  for (const Work& node : graph->nodes) Enqueue(stream, node);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t) { return cudaSuccess; }

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  LW_LOCK;
  for (const auto& [memory, freed] : graph->allocations) {
    if (freed) Free(memory);
  }
  delete graph;
  return cudaSuccess;
}
