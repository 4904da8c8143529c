// The library's only use of the file system for its callers.
#pragma once

#include <cstddef>

#include "core/status.h"

namespace lw_internal {

/// Afterwards `path` holds either all the new bytes or all the old ones, even after a crash.
/// It follows a symbolic link, and keeps an old file's permissions.
lw_status ReplaceFile(const char* op, const char* path, const void* data, size_t bytes);

}  // namespace lw_internal
