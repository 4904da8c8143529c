// Failures. They are exceptions up to the border in `runtime.h`.
#ifndef LANEWISE_ONNXRUNTIME_CHECK_H_
#define LANEWISE_ONNXRUNTIME_CHECK_H_

#include <stdexcept>
#include <string>

#include "lanewise/base.h"

namespace lanewise::ort {

/// For a model, or an input, that is at fault.
[[noreturn]] inline void Refuse(const std::string& cause) { throw std::invalid_argument(cause); }

/// Throws the message of a lanewise call that failed.
inline void Check(lw_status status) {
  if (status == LW_INVALID_ARGUMENT) Refuse(lw_last_error());
  if (status != LW_OK) throw std::runtime_error(lw_last_error());
}

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_CHECK_H_
