#include "os/files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <utility>

#include "os/posix/system.h"

namespace lw_internal::os {
namespace {

using Path = char[PATH_MAX];

struct Bytes {
  const char* data;
  size_t size;
};

/// The length of the folder's part, with its slash.
int FolderLength(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash == nullptr ? 0 : static_cast<int>(slash + 1 - path);
}

/// Follows the links at the end of `path` to a name that is no link, and may not exist. It stops
/// early, and sets `is_descriptor`, at one that stands for an open file.
int FollowLinks(const char* path, Path& target, bool& is_descriptor) {
  constexpr int kMostLinks = 40;  // As in the kernel.
  if (std::snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
  for (int links = 0; links <= kMostLinks; ++links) {
    Path next;
    const ssize_t length = readlink(target, next, PATH_MAX);
    if (length < 0 && errno != EINVAL) return errno == ENOENT ? 0 : errno;
    const int folder = FolderLength(target);
    const char first = std::exchange(target[folder], '\0');
    is_descriptor = IsDescriptor(target, length >= 0);
    target[folder] = first;
    if (is_descriptor || length < 0) return 0;
    const int start = next[0] == '/' ? 0 : folder;
    if (start + length >= PATH_MAX) return ENAMETOOLONG;
    std::memcpy(target + start, next, static_cast<size_t>(length));
    target[start + length] = '\0';
  }
  return ELOOP;
}

/// Creates a file with an unused name in the folder of `path`.
int CreateBeside(const char* path, bool is_private, Path& name) {
  for (int attempt = 0; attempt < 10000; ++attempt) {
    if (std::snprintf(name, sizeof name, "%.*s.lanewise-%d-%d", FolderLength(path), path, getpid(),
                      attempt) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return -1;
    }
    const int file = is_private ? CreatePrivate(name) : open(name, kCreateFlags, 0666);
    if (file >= 0 || errno != EEXIST) return file;
  }
  return -1;
}

/// A regular file is written from its start, wherever a shared descriptor stands.
int WriteAll(int file, bool is_regular, Bytes bytes) {
  for (size_t done = 0; done < bytes.size;) {
    const size_t piece = std::min<size_t>(bytes.size - done, INT_MAX);  // macOS refuses more.
    const ssize_t written = is_regular
                                ? pwrite(file, bytes.data + done, piece, static_cast<off_t>(done))
                                : WriteQuietly(file, bytes.data + done, piece);
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) done += static_cast<size_t>(written);
  }
  return 0;
}

/// Gives the file `to`, which only its creator can open, the owner, group, mode, access control
/// list and extended attributes of the file `from`, whose status is `old`. At no point can anyone
/// else open `to` who cannot open `from`.
int CopyAccess(int from, const struct stat& old, int to) {
  // Each change is made only if it is needed, as some file systems refuse them all.
  struct stat now = {};
  if (fstat(to, &now) != 0) return errno;
  // EINVAL is for an owner from outside this user namespace.
  if ((now.st_uid != old.st_uid || now.st_gid != old.st_gid) &&
      fchown(to, old.st_uid, old.st_gid) != 0)
    return errno == EINVAL ? EPERM : errno;
  if (const int error = CopyAttributes(from, to); error != 0) return error;
  if (fstat(to, &now) != 0) return errno;
  return now.st_mode == old.st_mode || fchmod(to, old.st_mode & 07777) == 0 ? 0 : errno;
}

/// Renames a new file to `target`. `old` is the file that is there now, or negative.
int Replace(const char* target, int old, const struct stat& status, Bytes bytes) {
  Path temporary;
  const int file = CreateBeside(target, old >= 0, temporary);
  if (file < 0) return errno;
  int error = WriteAll(file, true, bytes);
  // After the write, which would clear a set-user-ID bit.
  if (error == 0 && old >= 0) error = CopyAccess(old, status, file);
  if (error == 0) error = Flush(file);
  if (close(file) != 0 && error == 0) error = errno;
  if (error == 0 && std::rename(temporary, target) != 0) error = errno;
  if (error != 0) unlink(temporary);
  return error;
}

/// Changes none of the file's bytes until there is room for all the new ones.
int Overwrite(int file, const struct stat& status, Bytes bytes) {
  const auto size = static_cast<off_t>(bytes.size);
  if (const int error = size > 0 ? Reserve(file, status.st_size, size) : 0; error != 0)
    return size <= status.st_size || ftruncate(file, status.st_size) == 0 ? error : errno;
  if (const int error = WriteAll(file, true, bytes); error != 0) return error;
  return ftruncate(file, size) == 0 ? Flush(file) : errno;
}

/// `old` is the file at `path`, open for writing, or negative if there is none.
int Save(const char* path, int old, Bytes bytes, Irreplaceable policy) {
  struct stat status = {};
  if (old >= 0 && fstat(old, &status) != 0) return errno;
  // Renaming over a device or a pipe would remove it.
  if (old >= 0 && !S_ISREG(status.st_mode)) return WriteAll(old, false, bytes);
  // A write past this limit would raise a signal that ends the process.
  if (rlimit limit = {}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size > limit.rlim_cur)
    return EFBIG;

  Path target;
  bool is_descriptor = false;
  if (const int error = FollowLinks(path, target, is_descriptor); error != 0) return error;
  if (is_descriptor) return old < 0 ? ENOENT : Overwrite(old, status, bytes);
  const bool may_overwrite = old >= 0 && policy == Irreplaceable::kOverwrite;
  if (may_overwrite && status.st_nlink > 1) return Overwrite(old, status, bytes);
  const int error = Replace(target, old, status, bytes);
  // The folder or the owner is not ours, or the file is mounted on its own.
  const bool is_stuck = error == EACCES || error == EPERM || error == EROFS || error == EBUSY;
  return may_overwrite && is_stuck ? Overwrite(old, status, bytes) : error;
}

}  // namespace

int SaveFile(const char* path, const void* data, size_t bytes, Irreplaceable policy) {
  // This changes nothing, and leaves every question of permission to the kernel.
  const int old = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
  if (old < 0 && (errno != ENOENT || *path == '\0')) return errno;
  int error = Save(path, old, {static_cast<const char*>(data), bytes}, policy);
  if (old >= 0 && close(old) != 0 && error == 0) error = errno;
  return error;
}

}  // namespace lw_internal::os
