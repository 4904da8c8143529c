// Reading any packed float weights, a number at a time, on every device.
#pragma once

#include "core/packed.h"
#include "core/scalars.h"
#include "tile/matrix.h"

namespace lw_internal::quantized_weights {

/// `y` has `count` columns: those that `columns` lists, or else all.
struct Unpacking {
  AnyLayout layout;
  const char* body;
  tile::Matrix columns;
  int64_t count;
  tile::Matrix y;

  LW_ANYWHERE int64_t ColumnAt(int64_t i) const {
    return columns.present() ? *reinterpret_cast<const int32_t*>(columns.At(0, i)) : i;
  }
};

LW_ANYWHERE float ElementAt(const MatrixLayout& m, const char* body, int64_t k, int64_t col) {
  const int64_t step = col / m.width * CeilDiv(m.k, m.interleave) + k / m.interleave;
  return ReadFloat(body, m.dtype,
                   (step * m.width + col % m.width) * m.interleave + k % m.interleave);
}

}  // namespace lw_internal::quantized_weights
