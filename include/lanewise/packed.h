// Weights that are rearranged once, so that each call need not. Their bytes hold no pointers and
// never change, so threads, processes and devices can share them. A file is the same bytes;
// docs/formats.md specifies them.
//
// Each function that packs takes `buffer`, `bytes` and `packed`:
// - `*bytes` comes in as the size of `buffer`, and goes out as the size that the weights need.
// - If `buffer` is null, no input is read, and `packed` serves only for dry runs. So call it twice.
// - Otherwise `buffer` must be aligned to 8 bytes; 64 is fastest. `packed` then describes it.
#ifndef LANEWISE_PACKED_H_
#define LANEWISE_PACKED_H_

#include "lanewise/quantize.h"

LW_BEGIN_C

typedef struct lw_pack_options {
  size_t size LW_DEFAULT(sizeof(lw_pack_options));
} lw_pack_options;
#define LW_PACK_OPTIONS_INIT {sizeof(lw_pack_options)}

/// Packs `b`, [k, n] of any type that `lw_gemm` takes. Packed and plain weights give the same bits.
LW_API lw_status lw_pack(const lw_device* device, const lw_tensor* b, void* buffer, size_t* bytes,
                         lw_tensor* packed, const lw_pack_options* options);

typedef struct lw_open_options {
  size_t size LW_DEFAULT(sizeof(lw_open_options));
  /// If not zero, only the header is checked, so a mapped file is not read yet. Damage elsewhere
  /// then gives wrong results, but no access outside the bytes.
  int64_t skip_checksum LW_DEFAULT(0);
} lw_open_options;
#define LW_OPEN_OPTIONS_INIT {sizeof(lw_open_options), 0}

/// Describes the packed weights at the start of `memory`, such as a mapped file, without a copy.
/// `memory` is the device's, and any device opens any packing. One made for another ISA is
/// rearranged during each call. Truncated or altered bytes give `LW_INVALID_DATA`, and a newer
/// format `LW_UNSUPPORTED`.
LW_API lw_status lw_open_packed(const lw_device* device, const void* memory, size_t bytes,
                                lw_tensor* packed, const lw_open_options* options);

/// Saves the bytes as `lw_save_file` does, but never overwrites a file by its name, so mappings of
/// the old one stay valid. Its other hard links keep the old bytes too. One that cannot be replaced
/// is refused: with `EPERM`, if the caller may not give the new file the old one's owner or group.
LW_API lw_status lw_save_packed(const lw_device* device, const lw_tensor* packed, const char* path);

typedef int32_t lw_packed_kind;
enum {
  LW_PACKED_MATRIX = 1,        ///< From `lw_pack`.
  LW_PACKED_QUANTIZED = 2,     ///< From `lw_quantize` or `lw_pack_quantized`.
  LW_PACKED_FILTER = 3,        ///< From `lw_pack_filter`, of codes.
  LW_PACKED_FLOAT_FILTER = 4,  ///< From `lw_pack_filter`, of floats.
  LW_PACKED_RABITQ = 5         ///< From `lw_rabitq_encode`.
};

/// How a float filter is applied; see `lanewise/conv.h`.
typedef int64_t lw_conv_algorithm;
enum { LW_DIRECT = 0, LW_WINOGRAD = 1, LW_WINOGRAD_2X2 = 2 };

/// Members that do not apply to the kind are zero.
typedef struct lw_packed_info {
  size_t size LW_DEFAULT(sizeof(lw_packed_info));
  size_t bytes LW_DEFAULT(0);
  lw_packed_kind kind LW_DEFAULT(0);
  lw_dtype dtype LW_DEFAULT(0);  ///< Before packing. Quantised weights stand for f32.
  lw_bits bits LW_DEFAULT(0);
  lw_bits activation_bits LW_DEFAULT(0);
  int64_t group LW_DEFAULT(0);
  lw_conv_algorithm algorithm LW_DEFAULT(LW_DIRECT);
} lw_packed_info;
#define LW_PACKED_INFO_INIT {sizeof(lw_packed_info), 0, 0, 0, 0, 0, 0, LW_DIRECT}

/// Reads the descriptor alone.
LW_API lw_status lw_describe_packed(const lw_tensor* packed, lw_packed_info* info);

LW_END_C

#endif  // LANEWISE_PACKED_H_
