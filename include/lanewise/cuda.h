// CUDA devices. These functions are in a library of their own, `lanewise::cuda`; every other
// call takes the device that they make. This header needs none of CUDA's.
//
// - Tensors, packed weights, workspaces, rANS streams and the sizes and costs that rANS reports are
//   in the device's memory. Descriptors and options stay in the host's.
// - A call checks its descriptors, queues its work on the stream and returns, so it can be captured
//   in a graph. Only `lw_synchronize`, `lw_open_packed` and `lw_save_packed` wait.
// - A fault in the data is therefore reported by the next of those, on this device or on one that
//   borrows it. The first fault is kept, and is reported once. So is a failure of `lw_free`.
#ifndef LANEWISE_CUDA_H_
#define LANEWISE_CUDA_H_

#include "lanewise/device.h"

LW_BEGIN_C

/// How many GPUs there are. With no driver or no GPU, it gives zero and `LW_UNSUPPORTED`.
lw_status lw_cuda_count(int32_t* count);

/// Gives `LW_UNSUPPORTED`, with the reason, for a GPU that lanewise cannot use: one before sm_80,
/// or without stream-ordered allocation. Unlike creating a device, it takes none of the GPU's
/// memory.
lw_status lw_cuda_check(int64_t index);

typedef struct lw_cuda_options {
  size_t size LW_DEFAULT(sizeof(lw_cuda_options));
  int64_t index LW_DEFAULT(0);
  /// A `cudaStream_t` of that GPU, which must outlive the device. Null is the legacy default one.
  void* stream LW_DEFAULT(nullptr);
} lw_cuda_options;
#define LW_CUDA_OPTIONS_INIT {sizeof(lw_cuda_options), 0, NULL}

/// `lw_device_destroy` frees it. Its memory is allocated and freed in stream order, from a pool
/// that it keeps. Calls leave the thread's current GPU as they found it.
lw_status lw_cuda_create(const lw_cuda_options* options, lw_device** device);

LW_END_C

#endif  // LANEWISE_CUDA_H_
