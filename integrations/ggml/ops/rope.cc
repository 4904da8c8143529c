// Rotary embedding. x is [batch, tokens, heads, width], and each token has a position.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops.h"
#include "views.h"

namespace lanewise::ggml {
namespace {

enum Parameter {
  kRotated = 1,
  kMode,
  kContext = 4,
  kBase,
  kStretch,
  kMix,
  kMagnitude,
  kFastTurns,
  kSlowTurns,
  kOffset = 15
};

bool Serves(const ggml_tensor* node) {
  const int32_t mode = node->op_params[kMode];
  return IsFloat(node) && (mode == GGML_ROPE_TYPE_NORMAL || mode == GGML_ROPE_TYPE_NEOX);
}

/// The C library's may differ from one machine to the next.
double Log(double x) {
  const Tensor view(&x, {1});
  Check(lw_log(nullptr, &view, &view, nullptr));
  return x;
}

bool RoundsRamp([[maybe_unused]] const ggml_tensor* node) {
#if GGML_BACKEND_API_VERSION >= 3
  return ggml_rope_get_truncate(node);
#else
  return true;
#endif
}

/// YaRN stretches slow pairs and leaves fast ones, with a ramp between. This folds that, and the
/// model's own factors, into one divisor for each pair.
std::vector<double> Divisors(const ggml_tensor* node, const float* factors) {
  const auto parameter = [&](int i) { return static_cast<double>(FloatParameter(node, i)); };
  const int32_t rotated = node->op_params[kRotated];
  const auto pair_with = [&](int turns) {
    return rotated * Log(node->op_params[kContext] / (parameter(turns) * 2 * std::numbers::pi)) /
           (2 * Log(parameter(kBase)));
  };
  double low = 0, high = 0;
  if (parameter(kMix) != 0) {
    low =
        std::max(RoundsRamp(node) ? std::floor(pair_with(kFastTurns)) : pair_with(kFastTurns), 0.0);
    high = std::min(RoundsRamp(node) ? std::ceil(pair_with(kSlowTurns)) : pair_with(kSlowTurns),
                    rotated - 1.0);
  }
  std::vector<double> divisors(static_cast<size_t>(rotated / 2));
  for (size_t i = 0; i < divisors.size(); ++i) {
    const double ramp = (static_cast<double>(i) - low) / std::max(high - low, 0.001),
                 kept = (1 - std::clamp(ramp, 0.0, 1.0)) * parameter(kMix);
    divisors[i] = (factors != nullptr ? static_cast<double>(factors[i]) : 1) /
                  (parameter(kStretch) * (1 - kept) + kept);
  }
  return divisors;
}

void Turn(Run& run, const ggml_tensor* node) {
  const Tensor all_x = run.Input(node->src[0]), all_y = Run::Output(node);
  const int64_t offset = node->op_params[kOffset], rest = node->ne[0] - offset;
  if (offset != 0) {
    const Tensor from = Slice(all_x, 3, 0, offset), to = Slice(all_y, 3, 0, offset);
    Check(lw_convert(run.device(), &from, &to, nullptr));
  }
  const Tensor x = Slice(all_x, 3, offset, rest), y = Slice(all_y, 3, offset, rest),
               positions(static_cast<const int32_t*>(node->src[1]->data), {node->ne[2], 1});
  const std::vector<double> divisors = Divisors(
      node, node->src[2] != nullptr ? static_cast<const float*>(node->src[2]->data) : nullptr);
  const Tensor factors(divisors.data(), {std::ssize(divisors)});
  const double warmth = FloatParameter(node, kMix) == 0
                            ? 1
                            : 1 - 0.1 * Log(static_cast<double>(FloatParameter(node, kStretch)));
  const RopeOptions options = {
      .base = static_cast<double>(FloatParameter(node, kBase)),
      .interleaved = node->op_params[kMode] == GGML_ROPE_TYPE_NORMAL ? 1 : 0,
      .rotated = node->op_params[kRotated],
      .factors = &factors,
      .scale = static_cast<double>(FloatParameter(node, kMagnitude)) * warmth};
  Check(options.rotated == 0 ? lw_convert(run.device(), &x, &y, nullptr)
                             : lw_rope(run.device(), &x, &positions, &y, &options));
}

constexpr Op kOps[] = {{GGML_OP_ROPE, Serves, Turn}};

}  // namespace

std::span<const Op> RopeOps() { return kOps; }

}  // namespace lanewise::ggml
