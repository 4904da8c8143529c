// Copying a matrix with any strides into dense panels.
#pragma once

#include "core/integers.h"
#include "ops/gemm/kernel.h"
#include "simd/row.h"
#include "simd/transpose.h"

namespace lw_internal::gemm::inline LW_ISA {

/// Fills rows [first_row, rows) and columns [first_col, cols) of one panel.
inline void CopyElements(Matrix<const float> from, int64_t first_row, int64_t rows,
                         int64_t first_col, int64_t cols, int64_t width, float* panel) {
  for (int64_t row = first_row; row < rows; ++row) {
    for (int64_t col = first_col; col < cols; ++col) panel[row * width + col] = *from.At(row, col);
  }
}

inline void PackDenseColumns(Matrix<const float> from, int64_t rows, int64_t cols, int64_t width,
                             float* panel) {
  // A cache line of each column at a time, so that each line is fetched once.
  constexpr int64_t kLine = 16;
  const int64_t quad_rows = rows / 4 * 4;
  const int64_t quad_cols = cols / 4 * 4;
  for (int64_t first = 0; first < quad_cols; first += kLine) {
    for (int64_t row = 0; row < quad_rows; row += 4) {
      for (int64_t col = first; col < Least(quad_cols, first + kLine); col += 4) {
        Transpose4x4(from.At(row, col), from.col_stride, panel + row * width + col, width);
      }
    }
  }
  CopyElements(from, 0, quad_rows, quad_cols, cols, width, panel);
  CopyElements(from, quad_rows, rows, 0, cols, width, panel);
}

inline void PackDenseRows(Matrix<const float> from, int64_t rows, int64_t cols, int64_t width,
                          float* panels) {
  // A few rows at a time across all panels, so that the source is read along its rows.
  constexpr int64_t kRows = 8;
  for (int64_t first = 0; first < rows; first += kRows) {
    for (int64_t col = 0; col < cols; col += width) {
      const int64_t count = Least(width, cols - col);
      for (int64_t row = first; row < Least(rows, first + kRows); ++row) {
        const float* source = from.At(row, col);
        float* to = panels + col * rows + row * width;
        ForEachVector(0, count, [&](int64_t i, auto part) LW_INLINE_LAMBDA {
          Store(Load(source, i, part), to, i, part);
        });
      }
    }
  }
}

inline void Pack(Matrix<const float> from, int64_t rows, int64_t cols, int64_t width,
                 float* panels) {
  if (from.col_stride == 1) {
    PackDenseRows(from, rows, cols, width, panels);
  } else {
    for (int64_t col = 0; col < cols; col += width) {
      const int64_t count = Least(width, cols - col);
      if (from.row_stride == 1) {
        PackDenseColumns(from.From(0, col), rows, count, width, panels + col * rows);
      } else {
        CopyElements(from.From(0, col), 0, rows, 0, count, width, panels + col * rows);
      }
    }
  }
  const int64_t used = cols % width;
  if (used == 0) return;
  for (int64_t row = 0; row < rows; ++row) {
    float* to = panels + (cols - used) * rows + row * width;
    ForEachVector(used, width,
                  [&](int64_t i, auto part) LW_INLINE_LAMBDA { Store(Splat(0.0f), to, i, part); });
  }
}

}  // namespace lw_internal::gemm::inline LW_ISA
