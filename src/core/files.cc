#include "core/files.h"

#include <cerrno>
#include <cstring>

#include "os/files.h"

namespace lw_internal {

lw_status ReplaceFile(const char* op, const char* path, const void* data, size_t bytes) {
  const int error = os::SaveFile(path, data, bytes);
  if (error == 0) return LW_OK;
  const lw_status status =
      LW_FAIL(LW_IO_ERROR, op, "cannot write %.150s: %s", path, std::strerror(error));
  errno = error;
  return status;
}

}  // namespace lw_internal
