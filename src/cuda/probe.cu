#include "cuda/gpu.h"

namespace lw_internal::inline cuda {
namespace {

__global__ void DoNothing() {}

}  // namespace

lw_status CheckKernels(const char* op) {
  cudaFuncAttributes attributes;
  return CheckCuda(op,
                   cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(DoNothing)));
}

}  // namespace lw_internal::inline cuda
