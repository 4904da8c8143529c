#include "bench/gpu/peers.h"

namespace lanewise::bench {
namespace {

struct Copying {
  const float4* from;
  float4* to;
  int64_t count;
};

__global__ void CopyPackets(Copying w) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < w.count) w.to[i] = w.from[i];
}

__global__ void DoNothing(int) {}

template <class Work>
Run Launcher(void (*kernel)(Work), int64_t threads, const Work& work, cudaStream_t stream) {
  cudaLaunchConfig_t config = {};
  config.blockDim = 256;
  config.gridDim = static_cast<unsigned>((threads + 255) / 256);
  config.stream = stream;
  return [=] { Require(cudaLaunchKernelEx(&config, kernel, work)); };
}

}  // namespace

Run PlainCopy(const void* from, void* to, int64_t bytes, cudaStream_t stream) {
  return Launcher(CopyPackets, bytes / 16,
                  Copying{static_cast<const float4*>(from), static_cast<float4*>(to), bytes / 16},
                  stream);
}

Run BareLaunch(cudaStream_t stream) { return Launcher(DoNothing, 1, 0, stream); }

}  // namespace lanewise::bench
