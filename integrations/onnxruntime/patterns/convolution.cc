// Conv and ConvTranspose, with as much of "+ residual, activation" as follows them.
#include "steps/convolution.h"

#include "patterns/patterns.h"

namespace lanewise::ort {
namespace {

void TakeAnyActivation(Match& match, lw_conv2d_options& options) {
  const Value* y = match.outputs[0];
  const Node *leaky = SoleUser(y, "PRelu"), *clip = SoleUser(y, "lanewise.Clip");
  const auto parameter = [](const Node* node, size_t i) {
    return node ? node->input(i)->Scalar().value_or(NAN) : NAN;
  };
  const float slope = parameter(leaky, 1), low = parameter(clip, 1), high = parameter(clip, 2);
  if (std::isfinite(slope)) {
    match.Extend(leaky);
    options.activation = LW_LEAKY_RELU;
    options.slope = slope;
  } else if (low <= high) {
    match.Extend(clip);
    options.activation = LW_CLAMP;
    options.min = low;
    options.max = high;
  } else {
    options.activation = TakeActivation(match);
  }
}

}  // namespace

std::optional<Match> MatchConvolution(const Node& node) {
  if (node.op != "Conv" && node.op != "ConvTranspose") return {};
  Match match = Alone(node);
  match.inputs.resize(Convolution::kInputs);
  Convolution convolution(node);
  match.inputs[Convolution::kResidual] = TakeOperand(match, "Add");
  // Codes allow no activation but ReLU.
  if (node.Is(node.op) || SoleUser(match.outputs[0], "Relu")) {
    TakeAnyActivation(match, convolution.options);
  }
  match.fused = convolution;
  return match;
}

}  // namespace lanewise::ort
