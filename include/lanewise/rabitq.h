// RaBitQ (Gao and Long, 2024): vectors as codes of a few bits a dimension, from which squared
// distances and inner products are estimated.
//
// A vector, less a centre, is turned by a seeded random rotation and rounded to a grid. Over the
// seeds, an estimate has no bias. Its error is nearly normal, with a deviation of about
// 1.5 |v - centre| |q - centre| / sqrt(dimensions) for a squared distance at one bit, which each
// further bit roughly halves. So the estimate of a small distance can be negative.
//
// Vectors and queries are f32, f16 or bf16. One that is not finite, or that lies more than 2^60
// from the centre or the origin, gives `LW_INVALID_DATA`.
#ifndef LANEWISE_RABITQ_H_
#define LANEWISE_RABITQ_H_

#include "lanewise/packed.h"

LW_BEGIN_C

typedef struct lw_rabitq_encode_options {
  size_t size LW_DEFAULT(sizeof(lw_rabitq_encode_options));
  int64_t bits LW_DEFAULT(1);  ///< From 1 to 8.
  uint64_t seed LW_DEFAULT(0);
  /// [dimensions]. By default it is the vectors' mean. With one that is given, a vector's code and
  /// estimates do not depend on the vectors beside it.
  const lw_tensor* centre LW_DEFAULT(nullptr);
} lw_rabitq_encode_options;
#define LW_RABITQ_ENCODE_OPTIONS_INIT {sizeof(lw_rabitq_encode_options), 1, 0, NULL}

/// Encodes `vectors`, [count, dimensions], as `lanewise/packed.h` describes; the codes are saved
/// and opened in the same way. There are 1 to 2^20 dimensions, and under 2^31 vectors. With D for
/// the dimensions rounded up to 64, each vector takes bits D / 8 + 14 bytes, and the whole 4 D + 64
/// more.
LW_API lw_status lw_rabitq_encode(const lw_device* device, const lw_tensor* vectors, void* buffer,
                                  size_t* bytes, lw_tensor* codes,
                                  const lw_rabitq_encode_options* options);

typedef int64_t lw_metric;
enum { LW_SQUARED_DISTANCE = 0, LW_INNER_PRODUCT = 1 };

typedef struct lw_rabitq_options {
  size_t size LW_DEFAULT(sizeof(lw_rabitq_options));
  lw_metric metric LW_DEFAULT(LW_SQUARED_DISTANCE);
  /// How wide a bound is, in standard deviations of the error. Three hold for 99.7% of estimates.
  double deviations LW_DEFAULT(3.0);
} lw_rabitq_options;
#define LW_RABITQ_OPTIONS_INIT {sizeof(lw_rabitq_options), LW_SQUARED_DISTANCE, 3.0}

/// Estimates the metric between each of `queries`, [queries, dimensions], and each vector. `y` is
/// f32, [queries, count]. `bounds` is null, or like `y`, and gets each estimate's bound on its
/// error. All three may leave out their first axis.
LW_API lw_status lw_rabitq_distances(const lw_device* device, const lw_tensor* codes,
                                     const lw_tensor* queries, const lw_tensor* y,
                                     const lw_tensor* bounds, const lw_rabitq_options* options);

/// Finds each query's best k vectors by those estimates, without storing the rest: the nearest, or
/// those of the largest inner product. `indices` is i32, [queries, k], best first, and a tie goes
/// to the lower index. `values` is null, or f32 of that shape.
///
/// With more than one bit, it scans the first bit alone, and passes over a vector whose bound by
/// that cannot reach the best k so far. An infinite `deviations` passes over none. Either way, the
/// result is the same on every device.
LW_API lw_status lw_rabitq_search(const lw_device* device, const lw_tensor* codes,
                                  const lw_tensor* queries, const lw_tensor* values,
                                  const lw_tensor* indices, const lw_rabitq_options* options);

LW_END_C

#endif  // LANEWISE_RABITQ_H_
