#ifndef LANEWISE_ONNXRUNTIME_VIEW_H_
#define LANEWISE_ONNXRUNTIME_VIEW_H_

#include "array.h"
#include "runtime.h"

namespace lanewise::ort {

/// The elements of one of the runtime's tensors. Throws unless their type is `dtype`.
inline Array View(Ort::ConstValue value, lw_dtype dtype) {
  ONNXTensorElementDataType type{};
  const int64_t* shape = nullptr;
  size_t rank = 0;
  Ort::ThrowOnError(
      Ort::GetApi().GetTensorElementTypeAndShapeDataReference(value, &type, &shape, &rank));
  if (DtypeOf(type) != dtype) throw std::invalid_argument("an input's type is not the model's");
  return {value.GetTensorRawData(), dtype, {shape, rank}};
}

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_VIEW_H_
