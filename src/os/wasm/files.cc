// Emscripten's file systems show no attributes, no signals and no free space.
#include <unistd.h>

#include <cerrno>

#include "os/posix/system.h"

namespace lw_internal::os {

int CreatePrivate(const char* path) { return open(path, kCreateFlags, 0600); }
int CopyAttributes(int, int) { return 0; }
bool IsDescriptor(const char*, bool) { return false; }
int Reserve(int, off_t, off_t) { return 0; }
ssize_t WriteQuietly(int file, const void* data, size_t bytes) { return write(file, data, bytes); }
int Flush(int file) { return fsync(file) == 0 ? 0 : errno; }

}  // namespace lw_internal::os
