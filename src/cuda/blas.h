// cuBLASLt. It exists only as a shared library of hundreds of megabytes, so it is loaded when a
// call first needs it, and programs start without it.
#pragma once

#include <cstdint>

#include "core/call.h"
#include "cuda/gpu.h"

namespace lw_internal::inline cuda {

/// Column-major, with strides in elements.
struct BlasMatrix {
  void* data;
  lw_dtype dtype;
  int64_t rows, cols, leading;
  int64_t batch_stride;
  bool transposes;
};

inline constexpr int64_t kBlasAlignment = 256;

/// What NVIDIA recommends.
inline int64_t BlasWorkspaceBytes(const Gpu& gpu) { return int64_t{gpu.major >= 9 ? 32 : 4} << 20; }

/// d = alpha op(x) op(y) + beta d.
struct BlasProduct {
  BlasMatrix x, y, d;
  int32_t batches;
  double alpha, beta;
  void* workspace;  // Of that size and alignment.
};

/// Does nothing, and leaves `served` false, if cuBLASLt has no kernel for the product.
lw_status MultiplyByBlas(const Call& call, const BlasProduct& product, bool& served);

void UnloadBlas(Blas* blas);

}  // namespace lw_internal::inline cuda
