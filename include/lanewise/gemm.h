#ifndef LANEWISE_GEMM_H_
#define LANEWISE_GEMM_H_

#include "lanewise/device.h"

LW_BEGIN_C

typedef struct lw_gemm_options {
  size_t size LW_DEFAULT(sizeof(lw_gemm_options));
  float alpha LW_DEFAULT(1.0f);
  float beta LW_DEFAULT(0.0f);                ///< If zero, `c` is not read.
  const lw_tensor* bias LW_DEFAULT(nullptr);  ///< Broadcasts to the shape of `c`.
} lw_gemm_options;
#define LW_GEMM_OPTIONS_INIT {sizeof(lw_gemm_options), 1.0f, 0.0f, NULL}

/// c = alpha (a b) + beta c + bias, in f32. `a` is [..., m, k], `b` is [..., k, n] or packed, and
/// `c` is [..., m, n]. The batch axes of `a` and `b` broadcast to those of `c`.
/// The error in (a b) is at most (min(k, 256) + k / 256 + 1) 2^-24 times the sum of the products'
/// magnitudes, barring underflow. Alpha, beta and bias each add one rounding.
/// NaN, infinities and subnormals follow IEEE 754, even if `alpha` is zero. If k is 0, (a b) is 0.
LW_API lw_status lw_gemm(const lw_device* device, const lw_tensor* a, const lw_tensor* b,
                         const lw_tensor* c, const lw_gemm_options* options);

/// How many bytes `lw_pack` needs for `b` on this device. Ignores `b->data`.
LW_API lw_status lw_packed_size(const lw_device* device, const lw_tensor* b, size_t* bytes);

/// Rearranges f32 `b`, [k, n], into `buffer`, so that `lw_gemm` need not on each call, and
/// describes the result in `packed`. `buffer` must be aligned to 4 bytes; 64 is fastest.
/// The bytes hold no pointers and never change, so threads and CPU devices can share them.
/// Packed and plain weights give the same bits.
LW_API lw_status lw_pack(const lw_device* device, const lw_tensor* b, void* buffer, size_t bytes,
                         lw_tensor* packed);

LW_END_C

#endif  // LANEWISE_GEMM_H_
