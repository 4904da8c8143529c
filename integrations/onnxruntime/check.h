#ifndef LANEWISE_ONNXRUNTIME_CHECK_H_
#define LANEWISE_ONNXRUNTIME_CHECK_H_

#include <stdexcept>

#include "lanewise/base.h"

namespace lanewise::ort {

/// Throws the message of a lanewise call that failed.
inline void Check(lw_status status) {
  if (status == LW_INVALID_ARGUMENT) throw std::invalid_argument(lw_last_error());
  if (status != LW_OK) throw std::runtime_error(lw_last_error());
}

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_CHECK_H_
