// Converts descriptors to and from DLPack's. No elements are copied, and no ownership moves.
// This header is optional, and needs <dlpack/dlpack.h>, version 0.6 or later.
#ifndef LANEWISE_DLPACK_H_
#define LANEWISE_DLPACK_H_

#include <dlpack/dlpack.h>

#include "lanewise/tensor.h"

/// `bits` is zero if DLPack has no such type.
static inline DLDataType lw_dtype_to_dlpack(lw_dtype dtype) {
  // In the order of `lw_dtype`. Older DLPack headers have no name for bool, which is 6.
  const DLDataType types[] = {{0, 0, 1},         {kDLFloat, 32, 1},  {kDLFloat, 64, 1},
                              {kDLFloat, 16, 1}, {kDLBfloat, 16, 1}, {kDLInt, 8, 1},
                              {kDLUInt, 8, 1},   {kDLInt, 32, 1},    {6, 8, 1}};
  return types[dtype >= LW_F32 && dtype <= LW_BOOL ? dtype : 0];
}

/// If lanewise has no such type, rank or device, the op that takes the result says so.
static inline lw_tensor lw_tensor_from_dlpack(const DLTensor* from) {
  lw_tensor tensor = lw_dense_tensor(from->data, 0, from->ndim, from->shape);
  if (from->data) tensor.data = (char*)from->data + from->byte_offset;
  for (lw_dtype dtype = LW_F32; dtype <= LW_BOOL; ++dtype) {
    const DLDataType type = lw_dtype_to_dlpack(dtype);
    if (type.code == from->dtype.code && type.bits == from->dtype.bits && from->dtype.lanes == 1) {
      tensor.dtype = dtype;
    }
  }
  if (from->device.device_type != kDLCPU && from->device.device_type != kDLCUDAHost) {
    tensor.location.kind = from->device.device_type == kDLCUDA ? LW_CUDA : -1;
    tensor.location.index = from->device.device_id;
  }
  for (int32_t i = 0; from->strides && i < from->ndim && i < LW_MAX_RANK; ++i) {
    tensor.strides[i] = from->strides[i];
  }
  return tensor;
}

/// The result points to the shape and strides inside `from`, which must outlive it.
static inline DLTensor lw_tensor_to_dlpack(lw_tensor* from) {
  const DLDevice device = {from->location.kind == LW_CUDA ? kDLCUDA : kDLCPU, from->location.index};
  const DLTensor tensor = {from->data,  device,        from->rank, lw_dtype_to_dlpack(from->dtype),
                           from->shape, from->strides, 0};
  return tensor;
}

#endif  // LANEWISE_DLPACK_H_
