// Statuses and versions.
#ifndef LANEWISE_BASE_H_
#define LANEWISE_BASE_H_

#include <stddef.h>
#include <stdint.h>

#include "lanewise/config.h"

// A struct that starts with `size` only ever grows at its end. In C, start from its `_INIT` macro.
// In C++ its members have the same defaults, so `{.scale = 0.125f}` is enough. None ends in
// padding, which a later member could not use; that is why some flags have 64 bits.
#ifdef __cplusplus
#define LW_DEFAULT(...) = __VA_ARGS__
#define LW_BEGIN_C extern "C" {
#define LW_END_C }
#else
#define LW_DEFAULT(...)
#define LW_BEGIN_C
#define LW_END_C
#endif

LW_BEGIN_C

/// Names the arithmetic. Builds with the same numerics version give the same bits.
#define LW_NUMERICS_VERSION 1

/// No message is longer than this, counting its terminator.
#define LW_MAX_MESSAGE 256

typedef int32_t lw_status;
enum {
  LW_OK = 0,
  LW_INVALID_ARGUMENT = 1,  ///< A fault in a descriptor or an option.
  LW_UNSUPPORTED = 2,       ///< An element type, ISA or device that is not available for this call.
  LW_OUT_OF_MEMORY = 3,     ///< The allocator failed, or the workspace is too small.
  LW_INVALID_DATA = 4,      ///< A fault in what a tensor holds, such as damaged packed weights.
  LW_IO_ERROR = 5,          ///< The operating system refused; `errno` says why.
  LW_DEVICE_ERROR = 6       ///< A GPU's runtime failed. The message gives its reason.
};

/// Why the calling thread's last failed call failed, such as "softmax: y is 4x8 but x is 4x9".
/// Never null. The text stays until that thread's next failure.
LW_API const char* lw_last_error(void);

/// The version of the linked library, such as "0.2.0". `LW_VERSION` is that of the headers.
LW_API const char* lw_version(void);

LW_END_C

#endif  // LANEWISE_BASE_H_
