// Replacing a file in one step.
#pragma once

#include <cstddef>

namespace lw_internal::os {

/// Afterwards `path` holds either all the new bytes or all the old ones, even after a crash.
/// It follows a symbolic link, and keeps an old file's permissions. On Windows `path` is UTF-8.
/// Returns an `errno` value, or zero.
int SaveFile(const char* path, const void* data, size_t bytes);

}  // namespace lw_internal::os
