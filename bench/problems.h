// The problems that lanewise and its peers are given. All tensors are dense f32.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace lanewise::bench {

/// One call, with all set-up already done. Empty if a library has no such op.
using Run = std::function<void()>;

struct GemmProblem {
  int64_t m, n, k;
  bool packed;  ///< `b` may be rearranged beforehand.
  const float* a;
  const float* b;
  float* c;
};

/// Softmax, layer norm or an elementwise function.
struct RowProblem {
  std::string_view op;
  int64_t rows, length;
  const float* x;
  const float* weight;  ///< For layer norm, as is the bias.
  const float* bias;
  float* y;
};

}  // namespace lanewise::bench
