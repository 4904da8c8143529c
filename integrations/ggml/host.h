// ggml's interface, and the border at which failures stop being exceptions.
#pragma once

#include <ggml-backend-impl.h>
#include <ggml-impl.h>

#include <bit>
#include <cstdint>
#include <stdexcept>

#include "lanewise/lanewise.hpp"
#include "views.h"

namespace lanewise::ggml {

/// Throws the message of a lanewise call that failed.
inline void Check(lw_status status) {
  if (status != LW_OK) throw std::runtime_error(lw_last_error());
}

/// Runs `body`, and logs whatever it throws under the name of `tensor`. Returns whether it passed.
template <class Body>
bool Guarded(const ggml_tensor* tensor, const Body& body) noexcept {
  try {
    body();
    return true;
  } catch (const std::exception& error) {
    GGML_LOG_ERROR("lanewise: %s: %s\n", tensor != nullptr ? tensor->name : "the back end",
                   error.what());
    return false;
  }
}

inline float FloatParameter(const ggml_tensor* node, int i) {
  return std::bit_cast<float>(node->op_params[i]);
}

/// The tensor that owns this one's memory.
inline const ggml_tensor* RootOf(const ggml_tensor* tensor) {
  return tensor->view_src != nullptr ? tensor->view_src : tensor;
}

inline int64_t Stride(const ggml_tensor* tensor, int axis) {
  return static_cast<int64_t>(tensor->nb[axis]);
}

/// From `data` to the start of a row.
inline int64_t RowOffset(const ggml_tensor* tensor, int64_t i1, int64_t i2 = 0, int64_t i3 = 0) {
  return i1 * Stride(tensor, 1) + i2 * Stride(tensor, 2) + i3 * Stride(tensor, 3);
}

/// Zero for a type that lanewise has no name for.
inline lw_dtype DtypeOf(ggml_type type) {
  switch (type) {
    case GGML_TYPE_F32:
      return LW_F32;
    case GGML_TYPE_F16:
      return LW_F16;
    case GGML_TYPE_BF16:
      return LW_BF16;
    case GGML_TYPE_I32:
      return LW_I32;
    default:
      return ggml_is_quantized(type) ? LW_U8 : 0;
  }
}

inline bool IsFloat(const ggml_tensor* tensor) {
  return tensor->type == GGML_TYPE_F32 || tensor->type == GGML_TYPE_F16 ||
         tensor->type == GGML_TYPE_BF16;
}

/// The tensor, if its bytes were at `data`, with its four axes from the slowest to the fastest.
/// Quantised rows are bytes.
inline Tensor ViewAt(const ggml_tensor* tensor, const void* data) {
  Tensor view =
      lw_tensor{const_cast<void*>(data), {}, DtypeOf(tensor->type), GGML_MAX_DIMS, {}, {}};
  const int shift = std::countr_zero(static_cast<uint64_t>(ElementBytes(view.dtype)));
  for (int axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    view.shape[3 - axis] = tensor->ne[axis];
    view.strides[3 - axis] = Stride(tensor, axis) >> shift;
  }
  if (view.dtype == LW_U8) {
    view.shape[3] = static_cast<int64_t>(ggml_row_size(tensor->type, tensor->ne[0]));
    view.strides[3] = 1;
  }
  return view;
}

}  // namespace lanewise::ggml
