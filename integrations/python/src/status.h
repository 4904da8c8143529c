#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include "lanewise/base.h"

namespace lanewise::python {

/// Raises ValueError, TypeError, MemoryError or RuntimeError with the library's message, unless
/// `status` is `LW_OK`. `names` pairs the library's names for arguments with Python's.
void Check(lw_status status, std::initializer_list<std::pair<const char*, const char*>> names = {});

[[noreturn]] void RaiseTypeError(const std::string& message);
[[noreturn]] void RaiseValueError(const std::string& message);

}  // namespace lanewise::python
