// What `lw_conv2d` and `lw_pack_filter` hand floats over to.
#pragma once

#include "core/packed.h"
#include "lanewise/conv.h"

namespace lw_internal::conv::fp {

/// Plain or packed. It may still be at fault.
inline bool IsFloatFilter(const lw_tensor* filter) {
  if (filter == nullptr) return false;
  if (filter->dtype == LW_PACKED) return filter->strides[0] == LW_PACKED_FLOAT_FILTER;
  return IsFloat(filter->dtype) || filter->dtype == LW_F64;
}

lw_status Convolve(const Call& call, const lw_tensor* x, const lw_tensor* filter,
                   const lw_tensor* y, const lw_conv2d_options& options, bool transposed);

lw_status PackFilter(const Call& call, const lw_tensor* weights, const lw_filter_options& options,
                     Packer& packer);

}  // namespace lw_internal::conv::fp
