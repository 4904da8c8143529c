// cuDNN without a GPU, for rehearsing the benchmark. NVIDIA's own library makes the descriptors and
// says whether they fit together. Nothing is computed.
#include <dlfcn.h>

#include <algorithm>
#include <string_view>

#include "shim.h"

#if __has_include(<cudnn.h>)
#include <cudnn.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace lanewise::shim {
namespace {

void* nvidias = nullptr;

#define LW_NVIDIAS(name) reinterpret_cast<decltype(&(name))>(dlsym(nvidias, #name))

cudnnStatus_t Create(cudnnHandle_t* handle) {
  *handle = reinterpret_cast<cudnnHandle_t>(&nvidias);
  return CUDNN_STATUS_SUCCESS;
}

template <class... Arguments>
cudnnStatus_t Succeed(Arguments...) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t Find(cudnnHandle_t, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
                   cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t y, int, int* count,
                   cudnnConvolutionFwdAlgoPerf_t* results) {
  int want[4] = {}, got[4] = {}, stride = 0;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  LW_NVIDIAS(cudnnGetConvolution2dForwardOutputDim)(conv, x, w, want, want + 1, want + 2, want + 3);
  LW_NVIDIAS(cudnnGetTensor4dDescriptor)(y, &type, got, got + 1, got + 2, got + 3, &stride, &stride,
                                         &stride, &stride);
  *count = 1;
  *results = {};
  return want[0] != 0 && std::equal(want, want + 4, got) ? CUDNN_STATUS_SUCCESS
                                                         : CUDNN_STATUS_BAD_PARAM;
}

}  // namespace

void* CudnnStandIn(void* library, std::string_view wanted) {
  if (wanted.starts_with("cudnn")) nvidias = library;
  LW_REPLACE(cudnnCreate, Create);
  LW_REPLACE(cudnnDestroy, Succeed);
  LW_REPLACE(cudnnSetStream, Succeed);
  LW_REPLACE(cudnnFindConvolutionForwardAlgorithm, Find);
  LW_REPLACE(cudnnConvolutionForward, Succeed);
  return nullptr;
}

}  // namespace lanewise::shim

#else

void* lanewise::shim::CudnnStandIn(void*, std::string_view) { return nullptr; }

#endif
