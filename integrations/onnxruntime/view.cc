#include "view.h"

#include "check.h"
#include "context.h"

namespace lanewise::ort {

lw_dtype DtypeOf(ONNXTensorElementDataType type) {
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
      return LW_F32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
      return LW_F16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
      return LW_I8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
      return LW_U8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
      return LW_I32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
      return kI64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL:
      return LW_BOOL;
    default:
      return 0;
  }
}

lw_dtype WidenedNibbles(ONNXTensorElementDataType type) {
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4) return LW_I8;
  return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4 ? LW_U8 : 0;
}

Array View(Ort::ConstValue value, lw_dtype dtype) {
  ONNXTensorElementDataType type{};
  const int64_t* shape = nullptr;
  size_t rank = 0;
  if (!value) Refuse("a tensor is missing");
  Ort::ThrowOnError(
      Ort::GetApi().GetTensorElementTypeAndShapeDataReference(value, &type, &shape, &rank));
  const Shape dims(shape, shape + rank);
  if (DtypeOf(type) == dtype) return {value.GetTensorRawData(), dtype, dims, StepsOf(dims)};
  if (WidenedNibbles(type) != dtype) Refuse("a tensor's type is not the model's");

  Memory heap;
  Array wide = Context(heap, nullptr, nullptr, {}).New(dtype, dims);
  const auto* pairs = static_cast<const uint8_t*>(value.GetTensorRawData());
  const int sign = dtype == LW_I8 ? 8 : 0;
  for (int64_t i = 0, count = wide.count(); i < count; ++i) {
    wide.as<uint8_t>()[i] = static_cast<uint8_t>(((pairs[i / 2] >> i % 2 * 4 & 15) ^ sign) - sign);
  }
  return wide;
}

}  // namespace lanewise::ort
