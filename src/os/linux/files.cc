#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "os/posix/system.h"

namespace lw_internal::os {
namespace {

constexpr char kAcl[] = "system.posix_acl_access";

/// Too large for the stack.
struct Buffers {
  char names[XATTR_LIST_MAX];
  char value[XATTR_SIZE_MAX], present[XATTR_SIZE_MAX];
};

/// These vouch for the old bytes, so the kernel would drop or renew them on a write too.
bool IsAboutContents(const char* name) {
  return std::strcmp(name, "security.capability") == 0 || std::strcmp(name, "security.ima") == 0 ||
         std::strcmp(name, "security.evm") == 0;
}

bool IsAbsent(int error) { return error == ENODATA || error == ENOTSUP; }

/// If `from` lacks the attribute, so will `to`.
int CopyAttribute(int from, int to, const char* name, Buffers& buffers) {
  const ssize_t size = fgetxattr(from, name, buffers.value, sizeof buffers.value);
  if (size < 0 && !IsAbsent(errno)) return errno;
  const ssize_t present = fgetxattr(to, name, buffers.present, sizeof buffers.present);
  if (size < 0) return present < 0 || fremovexattr(to, name) == 0 ? 0 : errno;
  // A security label is mostly right already, and few may set one.
  const auto bytes = static_cast<size_t>(size);
  if (present == size && std::memcmp(buffers.value, buffers.present, bytes) == 0) return 0;
  return fsetxattr(to, name, buffers.value, bytes, 0) == 0 ? 0 : errno;
}

int CopyEachAttribute(int from, int to, Buffers& buffers) {
  const ssize_t size = flistxattr(from, buffers.names, sizeof buffers.names);
  if (size < 0) return errno == ENOTSUP ? 0 : errno;
  for (const char* name = buffers.names; name < buffers.names + size;
       name += std::strlen(name) + 1) {
    if (IsAboutContents(name) || std::strcmp(name, kAcl) == 0) continue;
    if (const int error = CopyAttribute(from, to, name, buffers); error != 0) return error;
  }
  // Last, since it opens the file to others. One that the folder handed down is removed.
  return CopyAttribute(from, to, kAcl, buffers);
}

}  // namespace

// The mode masks any list that the folder hands down.
int CreatePrivate(const char* path) { return open(path, kCreateFlags, 0600); }

int CopyAttributes(int from, int to) {
  auto* buffers = static_cast<Buffers*>(std::aligned_alloc(alignof(void*), sizeof(Buffers)));
  if (buffers == nullptr) return ENOMEM;
  const int error = CopyEachAttribute(from, to, *buffers);
  std::free(buffers);
  return error;
}

bool IsDescriptor(const char* folder, bool is_link) {
  struct statfs system = {};
  return is_link && statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

int Reserve(int file, off_t /*had*/, off_t size) {
  const int error = posix_fallocate(file, 0, size);
  return error == EOPNOTSUPP || error == EBADF ? 0 : error;
}

ssize_t WriteQuietly(int file, const void* data, size_t bytes) {
  sigset_t held, before;
  sigemptyset(&held);
  sigaddset(&held, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &held, &before);
  const ssize_t written = write(file, data, bytes);
  const int error = errno;
  // If the caller had blocked the signal, it is the caller's to take.
  const timespec no_wait = {};
  if (sigismember(&before, SIGPIPE) != 1) sigtimedwait(&held, nullptr, &no_wait);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return written;
}

int Flush(int file) { return fsync(file) == 0 ? 0 : errno; }

}  // namespace lw_internal::os
