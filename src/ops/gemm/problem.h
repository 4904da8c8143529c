#pragma once

#include <cstdint>

#include "core/device.h"
#include "core/nest.h"
#include "core/packed_layout.h"
#include "tile/epilogue.h"

namespace lw_internal::gemm {

using namespace tile;

/// Beyond any memory, and small enough that every thread's quantised row has a size.
inline constexpr int64_t kMaxK = int64_t{1} << 40;

/// The roles that GEMM has. From `kC` on, they broadcast to the shape of c.
inline constexpr size_t kOwnRoles = kCZero + 1;
using Batches = Nest<kOwnRoles>;

struct Problem {
  int64_t m, n, k;
  Matrix of[kRoles];     // Of a packed b, only the first panel's address and the type.
  Batches batches;       // In bytes.
  int64_t packed_width;  // Columns in each of b's panels, or zero if b is plain.
  int64_t packed_k;      // Their length, which is k unless this is part of a product; or -1.
  const int32_t* packed_sums;
  QuantizedLayout quantized;  // Its `bits` are zero unless b is.
  Epilogue epilogue;
  bool has_steps;  // The epilogue does more than store the product.
  bool fast;
  bool float_activations, int8_activations;

  bool is_reduced = false;  // See `reduced.h`.

  /// A batch of dot products may be restated as one row of c, whose columns each have their own row
  /// of a. Those lie `a_skew` bytes apart.
  bool is_dots = false;
  int64_t a_skew = 0;

  LW_ANYWHERE bool is_integer() const { return of[kA].element() == 1; }
  /// Whether an integer sum goes on to a float, and may not fit in i32 even without its bias.
  LW_ANYWHERE bool needs_i64() const {
    return k > kProductsInI32 && is_integer() && of[kC].dtype != LW_I32;
  }
  /// Then sums cannot wait in c.
  bool may_read_c() const {
    return epilogue.reads_c || of[kResidual].present() || (of[kScale].present() && !is_integer());
  }
  LW_ANYWHERE bool is_quantized() const { return quantized.bits != 0; }
  LW_ANYWHERE lw_dtype sum_type() const {
    return is_integer() ? LW_I32 : of[kA].dtype == LW_F64 ? LW_F64 : LW_F32;
  }

  /// `batches.At(index)`. Most products have only the first, which then costs nothing.
  Batches::Steps BatchAt(int64_t index) const {
    return index == 0 ? Batches::Steps{} : batches.At(index);
  }

  /// One batch's matrix, given its offsets.
  LW_ANYWHERE Matrix Of(Role role, const Batches::Steps& batch) const {
    return {of[role].data + batch[role], of[role].row_stride, of[role].col_stride, of[role].dtype};
  }
};

/// The panel width that back ends like best.
inline constexpr int32_t kBackendPanelWidth = 32;

/// May restate the problem.
lw_status RunOnCpu(const Device& device, Problem& problem);

/// The panel width that the device's kernels like best.
int64_t PackedWidthOnCpu(const Device& device, lw_dtype dtype);
void PackOnCpu(const Device& device, const Matrix& b, int64_t k, int64_t n, int64_t width,
               char* panels);

}  // namespace lw_internal::gemm
