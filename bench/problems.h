// The problems that peers are given. All tensors are dense, and aligned to a cache line.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

namespace lanewise::bench {

/// One call, with all set-up already done. Empty if a library has no such op.
using Run = std::function<void()>;

struct GemmProblem {
  int64_t m, n, k;
  bool packed;      ///< `b` may be rearranged beforehand.
  bool transposed;  ///< `b` is stored as [n, k].
  int32_t dtype;  ///< The `lw_dtype` of `b`. With i8, `a` is u8 and `c` is i32. With f16 and bf16,
                  ///< `c` is f32.
  const void* a;
  const void* b;
  void* c;
};

/// One image, padded by half the kernel. Peers take the codes as 8-bit integers.
struct ConvProblem {
  int64_t height, width, inputs, outputs, kernel, stride, groups;
  float scale;  ///< If zero, `y` is the i32 sums. Otherwise it is those times this, in i8.
  const void* x;
  const void* weights;  ///< [outputs, kernel, kernel, inputs / groups].
  void* y;

  int64_t OutputExtent(int64_t extent) const {
    return (extent + kernel / 2 * 2 - kernel) / stride + 1;
  }
};

/// Softmax, its logarithm or a norm, along the middle axis of rows x length x columns.
struct RowProblem {
  std::string_view op;
  int64_t rows, length, columns;
  const float* x;
  const float* weight;  ///< For norms. Layer norm has a bias too.
  const float* bias;
  float* y;
};

/// Symbols under Gaussian mixtures. Parameters are [components, count], and weights sum to 1.
struct RansProblem {
  bool decodes;
  int64_t count, components;
  int64_t step;  ///< How many symbols each call takes. It divides `count`.
  const float *means, *scales, *weights;
  const int32_t* symbols;
  int32_t* output;
};

/// Streams differ between coders, so an encoder is checked by decoding: its first run does both.
template <class Coder>
Run RunOf(const std::shared_ptr<Coder>& coder, const RansProblem& problem) {
  if (problem.decodes) {
    coder->Encode();
    return [coder] { coder->Decode(); };
  }
  return [coder, checked = std::make_shared<bool>()] {
    coder->Encode();
    if (!std::exchange(*checked, true)) coder->Decode();
  };
}

struct MathProblem {
  std::string_view name;
  bool f64;
  int arguments, results;
  int64_t count;  ///< A whole number of cache lines.
  const void* a;
  const void* b;
  void* y;  ///< One result's elements, then the other's.
};

}  // namespace lanewise::bench
