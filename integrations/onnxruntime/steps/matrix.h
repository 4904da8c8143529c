// A strided matrix, and quick tests of all its elements.
#ifndef LANEWISE_ONNXRUNTIME_STEPS_MATRIX_H_
#define LANEWISE_ONNXRUNTIME_STEPS_MATRIX_H_

#include <cfloat>
#include <cmath>

#include "lanewise/tensor.hpp"

namespace lanewise::ort {

template <class T>
struct Matrix {
  T& at(int64_t row, int64_t column) const { return data[row * row_step + column * column_step]; }
  Matrix Rows(int64_t first, int64_t count) const {
    return {data + first * row_step, count, columns, row_step, column_step};
  }
  /// The first `length` elements of a row.
  Matrix Row(int64_t row, int64_t length) const {
    return {data + row * row_step, 1, length, row_step, column_step};
  }
  Tensor tensor() const { return {data, {rows, columns}, {row_step, column_step}}; }

  /// The same elements, in rows that are as long and dense as can be.
  Matrix InMemoryOrder() const {
    const Matrix x =
        column_step != 1 && row_step == 1 ? Matrix{data, columns, rows, column_step, 1} : *this;
    return x.column_step == 1 && x.row_step == x.columns ? Matrix{data, 1, rows * columns, 0, 1}
                                                         : x;
  }

  /// It has no early exit within a row, so that the compiler vectorises it.
  template <class Test>
  bool All(Test test) const {
    const Matrix x = InMemoryOrder();
    int failed = 0;
    for (int64_t row = 0; row < x.rows && failed == 0; ++row) {
      const T* first = x.data + row * x.row_step;
      if (x.column_step == 1) {
        for (int64_t i = 0; i < x.columns; ++i) failed |= test(first[i]) ? 0 : -1;
      } else {
        for (int64_t i = 0; i < x.columns; ++i) failed |= test(first[i * x.column_step]) ? 0 : -1;
      }
    }
    return failed == 0;
  }

  T* data;
  int64_t rows, columns, row_step, column_step;
};

/// NaN is within no bound.
inline bool IsWithin(const Matrix<float>& x, float bound) {
  return x.All([bound](float value) { return std::abs(value) <= bound; });
}

/// Only finite numbers have a finite sum, and adding is quicker than testing.
inline bool IsFinite(const Matrix<float>& matrix) {
  constexpr int kLanes = 32;
  const Matrix<float> x = matrix.InMemoryOrder();
  if (x.column_step != 1 || x.columns < kLanes) return IsWithin(x, FLT_MAX);
  const int64_t whole = x.columns - x.columns % kLanes;
  if (whole < x.columns &&
      !IsWithin({x.data + whole, x.rows, x.columns - whole, x.row_step, 1}, FLT_MAX)) {
    return false;
  }
  float sums[kLanes] = {};
  for (int64_t row = 0; row < x.rows; ++row) {
    for (int64_t column = 0; column < whole; column += kLanes) {
      const float* next = x.data + row * x.row_step + column;
#pragma GCC unroll 32
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] += next[lane];
    }
  }
  return IsWithin({sums, 1, kLanes, 0, 1}, FLT_MAX) || IsWithin(x, FLT_MAX);
}

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_STEPS_MATRIX_H_
