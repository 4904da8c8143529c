// Packed weights, as docs/formats.md specifies them.
#pragma once

#include <cstdint>

#include "core/call.h"

namespace lw_internal::gemm {

/// A packed tensor's descriptor carries this too, in its shape and strides, so that a dry run can
/// plan without the bytes.
struct PackedLayout {
  int64_t k = 0;
  int64_t n = 0;
  int64_t width = 0;
  lw_dtype dtype = 0;
};

/// Packed weights that have passed their checks.
struct PackedWeights {
  PackedLayout layout;
  char* panels = nullptr;
  const int32_t* sums = nullptr;
  lw_tensor bytes;
  Operand memory;  // Describes `bytes`, for overlap checks.
};

/// Checks `b` against its header. A dry run reads nothing.
lw_status OpenPacked(const Call& call, const Operand& b, PackedWeights& weights);

}  // namespace lw_internal::gemm
