#pragma once

#include "ops/gemm/problem.h"

namespace lw_internal::gemm_quantized {

/// A call of `lw_dequantize`.
struct Lookup {
  QuantizedLayout layout;
  const char* body;
  const int32_t* columns;  // Null for all of them.
  int64_t stride, count;
  gemm::Matrix y;
};

}  // namespace lw_internal::gemm_quantized
