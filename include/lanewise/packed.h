// Weights that are rearranged once, so that `lw_gemm` need not on each call. Their bytes hold no
// pointers and never change, so threads, processes and CPU devices can share them. A file is the
// same bytes; docs/formats.md specifies them. Packed and plain weights give the same bits.
#ifndef LANEWISE_PACKED_H_
#define LANEWISE_PACKED_H_

#include "lanewise/device.h"

LW_BEGIN_C

/// How many bytes `lw_pack` needs for `b` on this device; or, if `b` is packed, how many it has.
/// Ignores `b->data`.
LW_API lw_status lw_packed_size(const lw_device* device, const lw_tensor* b, size_t* bytes);

/// Packs `b`, [k, n] of any type that `lw_gemm` takes, into `buffer`, and describes the result in
/// `packed`. `buffer` must be aligned to 8 bytes; 64 is fastest.
LW_API lw_status lw_pack(const lw_device* device, const lw_tensor* b, void* buffer, size_t bytes,
                         lw_tensor* packed);

typedef struct lw_open_options {
  size_t size LW_DEFAULT(sizeof(lw_open_options));
  /// If not zero, only the header is checked, so a mapped file is not read yet. Damage elsewhere
  /// then gives wrong results, but no access outside the bytes.
  int64_t skip_checksum LW_DEFAULT(0);
} lw_open_options;
#define LW_OPEN_OPTIONS_INIT {sizeof(lw_open_options), 0}

/// Describes the packed weights at the start of `memory`, such as a mapped file, without a copy.
/// Any device opens any packing. One made for another ISA is rearranged during each call.
/// Truncated or altered bytes give `LW_INVALID_DATA`, and a newer format `LW_UNSUPPORTED`.
LW_API lw_status lw_open_packed(const lw_device* device, const void* memory, size_t bytes,
                                lw_tensor* packed, const lw_open_options* options);

/// Writes the bytes to a new file beside `path`, flushes it to disk and renames it. So a failure,
/// `LW_IO_ERROR` with `errno` set, leaves any old file whole, and mappings of that stay valid.
LW_API lw_status lw_save_packed(const lw_device* device, const lw_tensor* packed, const char* path);

LW_END_C

#endif  // LANEWISE_PACKED_H_
