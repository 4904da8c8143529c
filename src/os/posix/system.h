// The steps of saving that POSIX leaves to each system. Those that return an `int` and no file give
// an `errno` value, or zero.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cstddef>

namespace lw_internal::os {

inline constexpr int kCreateFlags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;

/// As `open` with those flags. Only its creator can open the file, whatever its folder hands down.
int CreatePrivate(const char* path);

/// Gives `to` the extended attributes of `from`, and last its access control list.
int CopyAttributes(int from, int to);

/// Whether a name in `folder` stands for an open file, as /dev/fd/1 does.
bool IsDescriptor(const char* folder, bool is_link);

/// Finds room on the disk for a file of `had` bytes to grow to `size`, where the file system can.
int Reserve(int file, off_t had, off_t size);

/// As `write`, but a pipe without a reader raises no signal.
ssize_t WriteQuietly(int file, const void* data, size_t bytes);

/// Returns when the bytes would survive a loss of power.
int Flush(int file);

}  // namespace lw_internal::os
