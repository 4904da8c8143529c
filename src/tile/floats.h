// The float micro-kernels, and the copies that bring operands into their layouts.
#pragma once

#include <cstdint>

#include "core/build.h"
#include "tile/micro_kernel.h"

namespace lw_internal::tile::floats {

struct Kernels {
  MicroKernel f32, f16, bf16, f64;
  MicroKernel bf16_rows;  // Reads a row-major b in place, as all but `bf16` can.
  MicroKernel many_f16;   // It widens b beforehand. x86 lacks it, since its loads do that for free.

  /// Copies a matrix into panels of `width` columns, padded with zeros. In each, `interleave` rows
  /// share a word. With `to_signed`, unsigned bytes lose 128.
  void (*pack)(const Matrix& from, int64_t rows, int64_t cols, int64_t width, int64_t interleave,
               bool to_signed, char* panels);

  /// Converts dense rows of `count` elements, and pads each to `padded` with values that add
  /// nothing.
  void (*convert)(const Matrix& from, int64_t rows, int64_t count, int64_t padded, Form, char* to,
                  int64_t to_stride);

  const MicroKernel& For(lw_dtype b) const {
    return b == LW_F32 ? f32 : b == LW_F64 ? f64 : b == LW_F16 ? f16 : bf16;
  }
  const MicroKernel& ForRows(lw_dtype b) const { return b == LW_BF16 ? bf16_rows : For(b); }
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::tile::floats
