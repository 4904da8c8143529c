// The recorded digests define the numerics version. Each case reaches its op's tails, block
// boundaries and special values, and is large enough once to be split between threads.
#include <cfloat>
#include <cmath>
#include <vector>

#include "support/random.h"
#include "support/verify.h"

namespace lanewise::support {
namespace {

constexpr float kSpecial[] = {0.0f,    -0.0f,    INFINITY, -INFINITY,    NAN,
                              FLT_MAX, -FLT_MAX, FLT_MIN,  FLT_TRUE_MIN, -FLT_TRUE_MIN};

/// Mostly over [-reach, reach], where the function is interesting.
template <auto kFunction, int kReach>
Status Elementwise(DeviceRef device, Digest& digest) {
  Random random(1);
  std::vector<float> x = random.Floats(62001, -kReach, kReach);
  for (int i = 0; i < 4096; ++i) x.push_back(random.AnyFloat());
  x.insert(x.end(), std::begin(kSpecial), std::end(kSpecial));
  const Tensor tensor(x.data(), {std::ssize(x)});
  const Status status = kFunction(device, tensor, tensor, {});
  digest.Add(x);
  return status;
}

/// Calls `op(x, random)` in place on matrices with short, ragged and long rows.
template <class Op>
Status OverRows(Digest& digest, float low, float high, const Op& op) {
  constexpr int64_t kShapes[][2] = {{12, 1}, {15, 7}, {14, 33}, {13, 197}, {22, 3001}};
  Random random(2);
  for (const auto& [rows, length] : kShapes) {
    std::vector<float> x = random.Floats(rows * length, low, high);
    for (int64_t row = 0; row < std::ssize(kSpecial); ++row) x[row * length] = kSpecial[row];
    if (Status status = op(Tensor(x.data(), {rows, length}), random); !status.ok()) return status;
    digest.Add(x);
  }
  return {};
}

Status Softmax(DeviceRef device, Digest& digest) {
  return OverRows(digest, -20, 20, [&](const Tensor& x, Random& random) {
    return softmax(device, x, x, {.scale = random.Float(0.1f, 3.0f)});
  });
}

Status LayerNorm(DeviceRef device, Digest& digest) {
  return OverRows(digest, -2, 5, [&](const Tensor& x, Random& random) {
    const std::vector<float> values = random.Floats(2 * x.shape[1], -2, 2);
    const Tensor weight(values.data(), {x.shape[1]});
    const Tensor bias(values.data() + x.shape[1], {x.shape[1]});
    return layer_norm(device, x, x, {.weight = &weight, .bias = &bias});
  });
}

template <bool kPacked>
Status Gemm(DeviceRef device, Digest& digest) {
  constexpr int64_t kShapes[][3] = {{1, 70, 600}, {7, 5, 3}, {19, 33, 257}, {41, 130, 400}};
  Random random(3);
  for (const auto& [m, n, k] : kShapes) {
    const std::vector<float> a = random.Floats(m * k, -1, 1);
    const std::vector<float> b = random.Floats(k * n, -1, 1);
    const std::vector<float> bias = random.Floats(n, -1, 1);
    std::vector<float> c = random.Floats(m * n, -1, 1);
    const Tensor bias_tensor(bias.data(), {n});
    Tensor weights(b.data(), {k, n});
    std::vector<float> buffer;
    if (kPacked) {
      size_t bytes = 0;
      if (Status status = packed_size(device, weights, bytes); !status.ok()) return status;
      buffer.resize(bytes / sizeof(float));
      const Tensor plain = weights;
      if (Status status = pack(device, plain, buffer.data(), bytes, weights); !status.ok()) {
        return status;
      }
    }
    const Status status = gemm(device, Tensor(a.data(), {m, k}), weights, Tensor(c.data(), {m, n}),
                               {.alpha = 0.3f, .beta = -1.7f, .bias = &bias_tensor});
    if (!status.ok()) return status;
    digest.Add(c);
  }
  return {};
}

constexpr VerifyCase kCases[] = {
    {"gemm", Gemm<false>, "425f59b5d95e4d58"},
    {"gemm_packed", Gemm<true>, "425f59b5d95e4d58"},
    {"softmax", Softmax, "1fd03dfcb0ea6c64"},
    {"layer_norm", LayerNorm, "877d2cf739d323a1"},
    {"exp", Elementwise<lanewise::exp, 105>, "a16092b6fa20043b"},
    {"erf", Elementwise<lanewise::erf, 4>, "dc719ac3891da47b"},
    {"gelu", Elementwise<lanewise::gelu, 15>, "d53cf017ec95887d"},
};

}  // namespace

std::span<const VerifyCase> VerifyCases() { return kCases; }

}  // namespace lanewise::support
