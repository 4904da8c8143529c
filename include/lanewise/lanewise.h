// The whole C interface.
//
// Every op reads `(device, inputs..., outputs..., options)` and returns a status.
// - A null device is the default CPU device, on the calling thread. Null options are the defaults.
// - Any strides work, and empty tensors are valid.
// - An output may be exactly an input where the op says so. Any other overlap is refused.
// - A call that fails writes nothing, except that `LW_INVALID_DATA` leaves the outputs unspecified.
//   `lw_last_error` names the cause.
// - Output bits depend on the input values alone: never on the ISA, the thread count, the strides
//   or the caller's rounding and flush-to-zero modes. All NaNs count as one value.
#ifndef LANEWISE_LANEWISE_H_
#define LANEWISE_LANEWISE_H_

#include "lanewise/attention.h"
#include "lanewise/base.h"
#include "lanewise/conv.h"
#include "lanewise/cuda.h"
#include "lanewise/device.h"
#include "lanewise/elementwise.h"
#include "lanewise/files.h"
#include "lanewise/gemm.h"
#include "lanewise/gguf.h"
#include "lanewise/image.h"
#include "lanewise/norm.h"
#include "lanewise/packed.h"
#include "lanewise/quantize.h"
#include "lanewise/quantized_weights.h"
#include "lanewise/rabitq.h"
#include "lanewise/rans.h"
#include "lanewise/reduce.h"
#include "lanewise/rope.h"
#include "lanewise/softmax.h"
#include "lanewise/tensor.h"

#endif  // LANEWISE_LANEWISE_H_
