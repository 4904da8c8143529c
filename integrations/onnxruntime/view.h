// The runtime's tensors, as arrays.
#ifndef LANEWISE_ONNXRUNTIME_VIEW_H_
#define LANEWISE_ONNXRUNTIME_VIEW_H_

#include "array.h"
#include "runtime.h"

namespace lanewise::ort {

/// Zero for the types that are not served.
lw_dtype DtypeOf(ONNXTensorElementDataType type);

/// `LW_I8` or `LW_U8` for the 4-bit integers, and otherwise zero.
lw_dtype WidenedNibbles(ONNXTensorElementDataType type);

/// The elements of `value`; a copy, with a byte for each, if they have 4 bits. Throws unless their
/// type is `dtype`.
Array View(Ort::ConstValue value, lw_dtype dtype);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_VIEW_H_
