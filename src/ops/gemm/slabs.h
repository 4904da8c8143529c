// Quantised weights on the kernels of `tile/outer.h`.
#pragma once

#include "ops/gemm/problem.h"
#include "tile/quantized.h"

namespace lw_internal::gemm {

/// Null unless they should take this product, which the device's report then names.
const SlabKernels* ChooseSlabs(const Device& device, const Problem& p,
                               const quantized::Kernels& kernels);

/// For a strip's buffer.
inline int64_t SlabBytes(int64_t rows) {
  return 2 * kMostSlabs * int64_t{sizeof(Slab)} + SlabRoomBytes(rows);
}

/// The strip's rows come one after another, as tiles of one row do.
void MultiplyBySlabs(const SlabKernels& unit, const quantized::Kernels& kernels,
                     const quantized::Strip& strip);

}  // namespace lw_internal::gemm
