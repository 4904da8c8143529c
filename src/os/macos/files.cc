#include <copyfile.h>
#include <sys/acl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "os/posix/system.h"

namespace lw_internal::os {

// Here a list that the folder hands down grants access whatever the mode. One that the file is
// created with can refuse it.
int CreatePrivate(const char* path) {
  acl_t list = acl_init(0);
  filesec_t security = filesec_init();
  acl_flagset_t flags = nullptr;
  const mode_t mode = 0600;
  const bool is_ready = list != nullptr && security != nullptr &&
                        acl_get_flagset_np(list, &flags) == 0 &&
                        acl_add_flag_np(flags, ACL_FLAG_NO_INHERIT) == 0 &&
                        filesec_set_property(security, FILESEC_ACL, &list) == 0 &&
                        filesec_set_property(security, FILESEC_MODE, &mode) == 0;
  const int file = is_ready ? openx_np(path, kCreateFlags, security) : -1;
  const int error = errno;
  if (security != nullptr) filesec_free(security);
  if (list != nullptr) acl_free(list);
  errno = error;
  return file;
}

int CopyAttributes(int from, int to) {
  if (fcopyfile(from, to, nullptr, COPYFILE_XATTR) != 0 && errno != ENOTSUP) return errno;
  // `fcopyfile` would leave out the entries that were inherited.
  acl_t list = acl_get_fd_np(from, ACL_TYPE_EXTENDED);
  if (list == nullptr)
    return errno == ENOENT || errno == ENOTSUP || errno == EOPNOTSUPP ? 0 : errno;
  const int error = acl_set_fd_np(to, list, ACL_TYPE_EXTENDED) == 0 ? 0 : errno;
  acl_free(list);
  return error;
}

// /dev/stdout is a link to /dev/fd/1, which is none.
bool IsDescriptor(const char* folder, bool is_link) {
  struct statfs system = {};
  return !is_link && statfs(folder, &system) == 0 && std::strcmp(system.f_fstypename, "devfs") == 0;
}

int Reserve(int file, off_t had, off_t size) {
  if (size <= had) return 0;
  fstore_t more = {F_ALLOCATEALL, F_PEOFPOSMODE, 0, size - had, 0};
  if (fcntl(file, F_PREALLOCATE, &more) != -1) return 0;
  return errno == ENOSPC || errno == EDQUOT ? errno : 0;
}

// The signal would go to any thread, so this one cannot block it.
ssize_t WriteQuietly(int file, const void* data, size_t bytes) {
  const int was_quiet = fcntl(file, F_GETNOSIGPIPE);
  if (was_quiet == 0) fcntl(file, F_SETNOSIGPIPE, 1);
  const ssize_t written = write(file, data, bytes);
  const int error = errno;
  if (was_quiet == 0) fcntl(file, F_SETNOSIGPIPE, 0);
  errno = error;
  return written;
}

// `fsync` stops at the drive's cache, but is all that some file systems have.
int Flush(int file) { return fcntl(file, F_FULLFSYNC) != -1 || fsync(file) == 0 ? 0 : errno; }

}  // namespace lw_internal::os
