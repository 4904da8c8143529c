#pragma once

#include <string>

#include "lanewise/base.h"

namespace lanewise::python {

/// Raises ValueError, TypeError or MemoryError with the library's message, unless `status` is
/// `LW_OK`. `output` is the library's name for what Python calls `out`.
void Check(lw_status status, const char* output = nullptr);

[[noreturn]] void RaiseTypeError(const std::string& message);
[[noreturn]] void RaiseValueError(const std::string& message);

}  // namespace lanewise::python
