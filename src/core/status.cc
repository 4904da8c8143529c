#include "core/status.h"

#include <cstdarg>
#include <cstdio>

namespace lw_internal {
namespace {

constinit thread_local char error_text[LW_MAX_MESSAGE] = "";

}  // namespace

void SetError(const char* op, const char* format, ...) {
  const auto used = static_cast<size_t>(std::snprintf(error_text, sizeof error_text, "%s: ", op));
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(error_text + used, sizeof error_text - used, format, arguments);
  va_end(arguments);
}

}  // namespace lw_internal

const char* lw_last_error() { return lw_internal::error_text; }

const char* lw_version() { return LW_VERSION; }
