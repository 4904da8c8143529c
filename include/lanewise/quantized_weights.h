// Low-bit weights for `lw_gemm`. Each column is cut along k into groups, the last perhaps short.
// A weight is (level - zero point) * scale, with one scale and zero point for each group.
// The functions that pack follow lanewise/packed.h.
#ifndef LANEWISE_QUANTIZED_WEIGHTS_H_
#define LANEWISE_QUANTIZED_WEIGHTS_H_

#include "lanewise/packed.h"

LW_BEGIN_C

/// The group that gives one scale to each column.
#define LW_WHOLE_COLUMN (-1)

typedef struct lw_weight_options {
  size_t size LW_DEFAULT(sizeof(lw_weight_options));
  lw_bits bits LW_DEFAULT(4);  ///< 2, 4, 8, `LW_TERNARY` or `LW_NF4`.
  /// For `lw_quantize` alone: bf16 or f32. Codes are chosen after the scale is rounded, so f32
  /// matters only for weights that already lie on a grid and should come back exactly.
  lw_dtype scale_dtype LW_DEFAULT(LW_BF16);
  /// A power of two, from 16 to 2^30; or `LW_WHOLE_COLUMN` or k, which are stored as the least such
  /// power that covers k.
  int64_t group LW_DEFAULT(32);
} lw_weight_options;
#define LW_WEIGHT_OPTIONS_INIT {sizeof(lw_weight_options), 4, LW_BF16, 32}

/// Quantises and packs `b`, [k, n] in f32, f16 or bf16, without zero points. With g the largest
/// magnitude in a weight's group, its error is at most 1.01 times:
///
///     8 bits   g / 255      NF4               0.152 g
///     4 bits   g / 15       2 bits, ternary   g; their scales minimise the squared error instead
///
/// for g from 1e-30 to 1e38. Beyond that, results are still finite. A weight that is not finite
/// gives `LW_INVALID_DATA`.
LW_API lw_status lw_quantize(const lw_device* device, const lw_tensor* b, void* buffer,
                             size_t* bytes, lw_tensor* packed, const lw_weight_options* options);

/// Packs weights that were quantised elsewhere, stored as ONNX Runtime's MatMulNBits stores them.
/// With w as the width in bits, which is 2 for ternary, and G = ceil(k / group):
/// - `codes` is u8, [n, G, ceil(group w / 8)], where a whole column's group is k. Each byte holds
///   its first code in its lowest bits. A code is its own level, except that NF4's index its table.
///   Ternary codes are 1, 2 and 3.
/// - `scales` is f32, f16 or bf16, [n, G] or [n G].
/// - `zero_points` is null for 2^(w - 1); or u8, [n, ceil(G w / 8)] and packed like the codes; or
///   floats, [n, G]. It may be flat too. Ternary and NF4 take none.
///
/// A scale or zero point that is not finite, or a ternary code of 0, gives `LW_INVALID_DATA`.
LW_API lw_status lw_pack_quantized(const lw_device* device, const lw_tensor* codes,
                                   const lw_tensor* scales, const lw_tensor* zero_points, int64_t k,
                                   void* buffer, size_t* bytes, lw_tensor* packed,
                                   const lw_weight_options* options);

typedef struct lw_dequantize_options {
  size_t size LW_DEFAULT(sizeof(lw_dequantize_options));
  /// An i32 vector of indices. `y` then has one column for each, which serves tied embeddings. An
  /// index outside the weights gives `LW_INVALID_DATA`.
  const lw_tensor* columns LW_DEFAULT(nullptr);
} lw_dequantize_options;
#define LW_DEQUANTIZE_OPTIONS_INIT {sizeof(lw_dequantize_options), NULL}

/// The weights, computed in f32. `y` is [k, n], in f32, f16 or bf16. A weight that exceeds the
/// largest f16 or bf16 by no more than quantising can add, 1 part in 2^w - 1, becomes that largest
/// value, so finite weights come back finite. GGUF's formats are simply rounded, as are the floats
/// of `lw_pack`, which this reads too.
LW_API lw_status lw_dequantize(const lw_device* device, const lw_tensor* packed, const lw_tensor* y,
                               const lw_dequantize_options* options);

LW_END_C

#endif  // LANEWISE_QUANTIZED_WEIGHTS_H_
