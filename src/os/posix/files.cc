#include "os/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace lw_internal::os {
namespace {

/// Creates a file with an unused name in the folder of `path`.
int CreateBeside(const char* path, char (&name)[PATH_MAX]) {
  const char* slash = std::strrchr(path, '/');
  const int folder = slash == nullptr ? 0 : static_cast<int>(slash + 1 - path);
  for (int attempt = 0; attempt < 10000; ++attempt) {
    if (std::snprintf(name, sizeof name, "%.*s.lanewise-%d-%d", folder, path, getpid(), attempt) >=
        PATH_MAX) {
      errno = ENAMETOOLONG;
      return -1;
    }
    const int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0 || errno != EEXIST) return file;
  }
  return -1;
}

bool WriteAll(int file, const char* data, size_t bytes) {
  while (bytes > 0) {
    const ssize_t written = write(file, data, bytes);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    data += written;
    bytes -= static_cast<size_t>(written);
  }
  return fsync(file) == 0;
}

}  // namespace

int SaveFile(const char* path, const void* data, size_t bytes) {
  char resolved[PATH_MAX], temporary[PATH_MAX];
  struct stat old = {};
  const bool exists = stat(path, &old) == 0;
  if (exists) {
    // Renaming over a device or a pipe would remove it.
    if (!S_ISREG(old.st_mode)) return S_ISDIR(old.st_mode) ? EISDIR : ENOTSUP;
    if (access(path, W_OK) != 0 || realpath(path, resolved) == nullptr) return errno;
    path = resolved;
  }
  const int file = CreateBeside(path, temporary);
  if (file < 0) return errno;
  // Some file systems have no permissions to keep.
  if (exists) fchmod(file, old.st_mode & 0777);
  int error = WriteAll(file, static_cast<const char*>(data), bytes) ? 0 : errno;
  if (close(file) != 0 && error == 0) error = errno;
  if (error == 0 && std::rename(temporary, path) != 0) error = errno;
  if (error != 0) unlink(temporary);
  return error;
}

}  // namespace lw_internal::os
