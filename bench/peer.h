// Other libraries to time, and the problems that they are given. All tensors are dense, and aligned
// to a cache line.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

/// Rows of f32 by weights in one of GGUF's formats.
struct GgufProblem {
  int64_t m, n, k;
  int32_t type;    ///< GGUF's number for it.
  int64_t copies;  ///< A run multiplies by this many copies of the weights in turn.
  const void* a;
  const void* b;
  void* c;
  /// If there are `ids`, [m, picks], then `b` has this many matrices and `c` is [m, picks, n].
  int64_t experts = 1, picks = 1;
  const int32_t* ids = nullptr;
};

/// One of a language model's lighter ops, on rows of f32.
struct TokenProblem {
  std::string_view op;
  int64_t tokens, heads, width;
  const void* x;
  const void* other;  ///< A gate's second argument, or the tokens' positions.
  void* y;
  int64_t k = 0;  ///< Of top-k, which gives indices.
  bool interleaved = false;
};

/// Each token's heads lie together. The queries, the sinks and the output are f32.
struct AttentionProblem {
  int64_t heads, queries, keys, width;
  int32_t type;    ///< GGUF's number for that of the caches.
  int64_t window;  ///< Zero if every key is seen.
  float soft_cap;
  const void *q, *sinks;
  std::vector<std::pair<const void*, const void*>> caches;  ///< A run takes these in turn.
  void* y;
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

/// The same in f32, with a bias. A transposed one multiplies the extents by the stride.
struct FloatConvProblem {
  int64_t height, width, inputs, outputs, kernel, stride, groups;
  bool transposed;
  const float *x, *weights, *bias;
  float* y;

  int64_t OutputExtent(int64_t extent) const {
    return transposed ? extent * stride : (extent + kernel / 2 * 2 - kernel) / stride + 1;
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

struct MathProblem {
  std::string_view name;
  bool f64;
  int arguments, results;
  int64_t count;  ///< A whole number of cache lines.
  const void* a;
  const void* b;
  void* y;  ///< One result's elements, then the other's.
};

/// How far an element may lie from lanewise's: so many units in its last place, plus `absolute`.
struct Tolerance {
  double ulps = 0, absolute = 0;
};

struct Rival {
  Run run;
  Tolerance tolerance = {};
};

struct Peer {
  template <class Problem, class Result = Run>
  using Prepare = std::function<Result(const Problem&)>;

  std::string name, version;
  /// Comes before each preparation, and again before its run is timed. A peer without it is timed
  /// only on one thread.
  std::function<void(size_t)> set_threads = nullptr;
  Prepare<GemmProblem> gemm = [](auto&) { return Run(); };
  Prepare<GgufProblem> gguf = [](auto&) { return Run(); };
  Prepare<TokenProblem> tokens = [](auto&) { return Run(); };
  Prepare<AttentionProblem> attention = [](auto&) { return Run(); };
  Prepare<ConvProblem> conv = [](auto&) { return Run(); };
  Prepare<FloatConvProblem> float_conv = [](auto&) { return Run(); };
  Prepare<RansProblem> rans = [](auto&) { return Run(); };
  Prepare<RowProblem> rows = [](auto&) { return Run(); };
  /// With the error that the peer itself states. For the others, the problem sets the tolerance.
  Prepare<MathProblem, Rival> math = [](auto&) { return Rival(); };
  /// Its i32 sums pass through f32, so beyond 2^24 each may be the nearest f32 to the exact one.
  bool sums_through_f32 = false;
};

using Peers = std::vector<Peer>;

}  // namespace lanewise::bench
