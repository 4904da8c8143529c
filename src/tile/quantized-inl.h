#pragma once

#include "tile/quantized/activations-inl.h"
#include "tile/quantized/float_row-inl.h"

namespace lw_internal::tile::quantized::inline LW_ISA {

inline constexpr Kernels kKernels = {MicroKernelOf<Quantized<2>>(),
                                     MicroKernelOf<Quantized<4>>(),
                                     MicroKernelOf<Quantized<LW_NF4>>(),
                                     MicroKernelOf<Quantized<8>>(),
                                     QuantizeRow,
                                     AddOutliers,
                                     MendOverflows,
                                     Dequantize,
                                     MultiplyRow,
                                     StoreRow};

}  // namespace lw_internal::tile::quantized::inline LW_ISA
