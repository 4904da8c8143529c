#include "bench/gpu/peers.h"

#if __has_include(<cudnn.h>)
#include <cudnn.h>

#include <cmath>

// Its newer interface chooses among the same kernels, in ten times the code.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace lanewise::bench {
namespace {

#define LW_FIND(name) \
  reinterpret_cast<decltype(&(name))>(FindIn("libcudnn.so." + std::to_string(CUDNN_MAJOR), #name))

void Require(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw std::runtime_error(LW_FIND(cudnnGetErrorString)(status));
}

template <class T>
std::shared_ptr<T> Make(cudnnStatus_t (*create)(T**), cudnnStatus_t (*destroy)(T*)) {
  T* made = nullptr;
  Require(create(&made));
  return {made, destroy};
}

}  // namespace

Run Cudnn(const Operands& of, const ConvShape& shape, cudaStream_t stream) {
  const auto number = [](int64_t x) { return static_cast<int>(x); };
  const int taps = number(shape.taps), stride = number(shape.stride);
  const auto handle = Make(LW_FIND(cudnnCreate), LW_FIND(cudnnDestroy));
  Require(LW_FIND(cudnnSetStream)(handle.get(), stream));
  const auto conv =
      Make(LW_FIND(cudnnCreateConvolutionDescriptor), LW_FIND(cudnnDestroyConvolutionDescriptor));
  Require(LW_FIND(cudnnSetConvolution2dDescriptor)(conv.get(), taps / 2, taps / 2, stride, stride,
                                                   1, 1, CUDNN_CROSS_CORRELATION,
                                                   CUDNN_DATA_FLOAT));
  Require(LW_FIND(cudnnSetConvolutionGroupCount)(conv.get(), number(shape.groups)));
  Require(LW_FIND(cudnnSetConvolutionMathType)(conv.get(), CUDNN_FMA_MATH));

  Run best;
  float least = HUGE_VALF;
  for (const cudnnTensorFormat_t format : {CUDNN_TENSOR_NHWC, CUDNN_TENSOR_NCHW}) {
    const auto image = [&](int64_t channels, int64_t side) {
      const auto tensor =
          Make(LW_FIND(cudnnCreateTensorDescriptor), LW_FIND(cudnnDestroyTensorDescriptor));
      Require(LW_FIND(cudnnSetTensor4dDescriptor)(tensor.get(), format, CUDNN_DATA_FLOAT,
                                                  number(shape.batch), number(channels),
                                                  number(side), number(side)));
      return tensor;
    };
    const auto x = image(shape.inputs, shape.side), y = image(shape.outputs, shape.output_side());
    const auto w =
        Make(LW_FIND(cudnnCreateFilterDescriptor), LW_FIND(cudnnDestroyFilterDescriptor));
    Require(LW_FIND(cudnnSetFilter4dDescriptor)(w.get(), CUDNN_DATA_FLOAT, format,
                                                number(shape.outputs),
                                                number(shape.inputs / shape.groups), taps, taps));
    cudnnConvolutionFwdAlgoPerf_t tried[2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT];
    int count = 0;
    Require(LW_FIND(cudnnFindConvolutionForwardAlgorithm)(
        handle.get(), x.get(), w.get(), conv.get(), y.get(), std::size(tried), &count, tried));
    for (int i = 0; i < count; ++i) {
      const cudnnConvolutionFwdAlgoPerf_t found = tried[i];
      if (found.status != CUDNN_STATUS_SUCCESS || found.time >= least) continue;
      least = found.time;
      best = [=, workspace = GpuMemory(found.memory + 1),
              forward = LW_FIND(cudnnConvolutionForward)] {
        const float one = 1, zero = 0;
        Require(forward(handle.get(), &one, x.get(), of.a, w.get(), of.b, conv.get(), found.algo,
                        workspace.get(), found.memory, &zero, y.get(), of.c));
      };
    }
  }
  if (!best) throw std::runtime_error("cuDNN has no algorithm");
  return best;
}

}  // namespace lanewise::bench

#else

lanewise::bench::Run lanewise::bench::Cudnn(const Operands&, const ConvShape&, cudaStream_t) {
  return nullptr;
}

#endif
