// The block formats of GGUF files, as llama.cpp's models hold their weights. Each means what the
// `gguf` package says. A row of weights is a run of blocks, of 32 or 256 weights each.
#ifndef LANEWISE_GGUF_H_
#define LANEWISE_GGUF_H_

#include "lanewise/packed.h"

LW_BEGIN_C

/// More values of `lw_bits`. Each is `LW_GGUF` plus the number that GGUF gives the type.
enum {
  LW_GGUF = 0x1000,
  LW_Q4_0 = LW_GGUF + 2,
  LW_Q4_1 = LW_GGUF + 3,
  LW_Q5_0 = LW_GGUF + 6,
  LW_Q5_1 = LW_GGUF + 7,
  LW_Q8_0 = LW_GGUF + 8,
  LW_Q2_K = LW_GGUF + 10,
  LW_Q3_K = LW_GGUF + 11,
  LW_Q4_K = LW_GGUF + 12,
  LW_Q5_K = LW_GGUF + 13,
  LW_Q6_K = LW_GGUF + 14,
  LW_IQ4_NL = LW_GGUF + 20,
  LW_IQ4_XS = LW_GGUF + 23,
  LW_TQ2_0 = LW_GGUF + 35,
  LW_MXFP4 = LW_GGUF + 39
};

typedef struct lw_gguf_block {
  int32_t length;  ///< In weights.
  int32_t bytes;
} lw_gguf_block;

/// The size of a format's blocks. Both are zero for a format that is not listed above.
LW_API lw_gguf_block lw_gguf_block_of(lw_bits format);

typedef struct lw_gguf_options {
  size_t size LW_DEFAULT(sizeof(lw_gguf_options));
} lw_gguf_options;
#define LW_GGUF_OPTIONS_INIT {sizeof(lw_gguf_options)}

/// Packs `data`, which is u8 [n, bytes of a row], as quantised weights of [k, n]; see
/// lanewise/packed.h. They keep their size, but for a header and for n being rounded up to 16.
/// `lw_dequantize` gives each weight's exact value. A scale that is not finite, such as MXFP4's
/// 255, gives `LW_INVALID_DATA`.
LW_API lw_status lw_from_gguf(const lw_device* device, const lw_tensor* data, lw_bits format,
                              void* buffer, size_t* bytes, lw_tensor* packed,
                              const lw_gguf_options* options);

/// Gives back the `data` that `lw_from_gguf` was given.
LW_API lw_status lw_to_gguf(const lw_device* device, const lw_tensor* packed, const lw_tensor* data,
                            const lw_gguf_options* options);

/// Rounds rows to Q8_0, as a cache for `lw_attention` may hold them. `x` is [..., 32 blocks] in
/// f32, f16 or bf16, and `y` is u8 [..., 34 blocks]. The bytes are the `gguf` package's: in f32,
/// d = max |x| / 127, and x (1 / d) is rounded with ties away from zero; then d is rounded to f16.
/// Where that gives zero, 1 / d may overflow, and the codes are then zeros. A block whose d is not
/// a finite f16 gets NaN for it, and zeros.
LW_API lw_status lw_quantize_q8_0(const lw_device* device, const lw_tensor* x, const lw_tensor* y,
                                  const lw_gguf_options* options);

LW_END_C

#endif  // LANEWISE_GGUF_H_
