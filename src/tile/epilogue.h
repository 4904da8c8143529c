// The epilogue: what happens to a finished sum on its way to the output. Its operands are matrices
// that broadcast to the output, and any of them may be absent.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/build.h"
#include "core/codes.h"
#include "lanewise/gemm.h"
#include "tile/matrix.h"

namespace lw_internal::tile {

/// A product's matrices. Codes go to c if that is 8-bit, and otherwise to `kCodes`.
enum Role : size_t {
  kA,
  kB,
  kC,
  kBias,
  kResidual,
  kScale,
  kAZero,
  kBZero,
  kCZero,
  kResidualScale,
  kCodes,
  kRoles
};

/// Each op's header promises an order, and its roundings.
enum class Order {
  /// v = activation(fma(c, beta, sum scale alpha) + bias) + residual
  kGemm,
  /// v = activation(fma(residual - residual_zero, residual_scale, fma(sum, scale, bias)))
  /// On a CPU, this activation is at most a clamp. Others take a second call, in GEMM's order.
  kConvolution,
};

/// An i32 bias joins the sum instead. A code is that of v / code_scale, plus its zero point.
struct Epilogue {
  Order order = Order::kGemm;
  lw_activation activation = LW_NO_ACTIVATION;
  double min = -HUGE_VAL, max = HUGE_VAL;  // ReLU is a `min` of zero.
  double alpha = 1, beta = 0;
  bool reads_c = false;
  float residual_zero = 0, code_scale = 1;
  float code_zero = 0;  // Unless there is a `kCZero`.
  Codes codes = {};
  float slope = 0;  // For `LW_LEAKY_RELU`.
};

namespace epilogue {

/// A good count of rows for one call, and a multiple of every tile's.
inline constexpr int64_t kMostRows = 24;

/// Some rows of sums, while they are in L1.
struct Sums {
  const Epilogue* epilogue;
  const Matrix* of;      // By role.
  const int64_t* batch;  // Each role's offset in bytes.
  /// Null; or for each role, null or the offset of each row, in place of a stride.
  const int64_t* const* row_offsets;
  int64_t row, col, rows, cols;
  Matrix values;  // i32, f32 or f64, in dense rows that are overwritten. It may be c itself.

  // For i32. With a' and b' as the micro-kernel saw them, and zero points shifted to match,
  // sum (a' - za) (b' - zb) = sum a' b' - za sum b' - zb sum (a' - za). Null sums have no term.
  int32_t a_shift = 0, b_shift = 0;
  const int32_t* b_sums = nullptr;  // Of b', by column.
  const int32_t* a_sums = nullptr;  // Of a' - za, by row.
};

struct Kernels {
  void (*finish)(const Sums&);
  /// The sum of the bytes, each after an exclusive or with `flip`.
  int64_t (*sum_bytes)(const char* bytes, int64_t count, uint8_t flip);
  /// A GELU or SiLU, in place.
  void (*activate)(lw_activation activation, float* values, int64_t count);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace epilogue
}  // namespace lw_internal::tile
