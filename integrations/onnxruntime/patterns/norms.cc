// Layer norm and RMS norm, written out as their formulas.
#include "check.h"
#include "lanewise/norm.h"
#include "patterns/patterns.h"
#include "steps/rows.h"

namespace lanewise::ort {
namespace {

struct Formula {
  Shape axes;  // Of its means: two if it centres, or else one.
  float eps = 0;

  bool operator()(Call& call) const {
    const Array& x = call[0];
    const auto is_last = [&](int64_t axis) { return IsLastAxis(axis, x.rank); };
    if (x.rank <= 0 || !std::ranges::all_of(axes, is_last)) return false;
    const Array *weight = call.input(1), *bias = call.input(2);
    for (const Array* operand : {weight, bias}) {
      if (operand && !Broadcasts(operand->dims, x.dims)) return false;
    }
    const Array& y = call.output(0, x.dims, x.Layout());
    const lw_layer_norm_options layer = {.weight = weight, .bias = bias, .eps = eps};
    const lw_rms_norm_options rms = {.weight = weight, .bias = bias, .eps = eps};
    Check(axes.size() == 2 ? lw_layer_norm(call.device(), &x, &y, &layer)
                           : lw_rms_norm(call.device(), &x, &y, &rms));
    return true;
  }
};

// Notes the axis of a mean that may be over the last.
bool TakeAxis(const Node* mean, Formula& formula) {
  if (!mean || !mean->Is("ReduceMean") || mean->Int("keepdims", 1) == 0) return false;
  const Value* given = mean->input(1);
  if (given && !given->is_known()) return false;
  const Shape axes = given ? Evaluate(*given).Ints() : mean->Ints("axes");
  if (axes.size() != 1 || !IsLastAxis(axes[0], mean->input(0)->rank())) return false;
  formula.axes.push_back(axes[0]);
  return true;
}

// Takes a `kind` node that applies one constant to each column, and returns the constants.
const Value* TakeColumnwise(Match& match, std::string_view kind) {
  const Node* node = SoleUser(match.outputs[0], kind);
  const Value* operand = node ? node->Other(match.outputs[0]) : nullptr;
  const bool is_constant = operand && operand->settled != Settled::kInEachRun;
  return is_constant && operand->rank() == 1 ? TakeOperand(match, kind) : nullptr;
}

// Takes d / sqrt(mean(d ^ 2) + eps), or d times the reciprocal; then perhaps a weight and a bias.
// Returns the node that scales d, or null.
const Node* TakeDivision(Match& match, const Node* square, Formula formula) {
  const Value* d = square->input(0);
  const bool squares = square->Is("Pow") ? square->input(1)->Scalar() == 2.0f
                                         : square->Is("Mul") && square->input(1) == d;
  const Node* mean = squares ? SoleUser(square->output(), "ReduceMean") : nullptr;
  const Node* add = TakeAxis(mean, formula) ? SoleUser(mean->output(), "Add") : nullptr;
  const Node* root = SoleUser(Output(add), "Sqrt");
  const Node* divide = SoleUser(Output(root), "Div");
  const auto eps = divide ? add->Other(mean->output())->Scalar() : std::nullopt;
  if (!eps || !IsEpsilon(*eps)) return nullptr;
  for (const Node* node : {square, mean, add, root, divide}) match.Extend(node);
  const bool is_reciprocal = divide->input(0)->Scalar() == 1.0f;
  if ((is_reciprocal ? TakeOperand(match, "Mul") : divide->input(0)) != d) return nullptr;
  const Node* scales = match.nodes.back();
  match.inputs.push_back(TakeColumnwise(match, "Mul"));
  match.inputs.push_back(TakeColumnwise(match, "Add"));
  formula.eps = *eps;
  match.fused = formula;
  return scales;
}

}  // namespace

// d = x - mean(x), and then as above.
std::optional<Match> MatchLayerNorm(const Node& mean) {
  Formula formula;
  const Node* centre = TakeAxis(&mean, formula) ? SoleUser(mean.output(), "Sub") : nullptr;
  if (!centre || centre->input(0) != mean.input(0) || centre->output()->escapes) return {};
  const Value* d = centre->output();
  const Node* square = d->users[0];  // The division depends on it, so it comes first.
  Match match = {{&mean, centre}, {mean.input(0)}, {}};
  const Node* scales = square->input(0) == d ? TakeDivision(match, square, formula) : nullptr;
  const auto is_inner = [&](const Node* user) { return user == square || user == scales; };
  if (!scales || !std::ranges::all_of(d->users, is_inner)) return {};
  return match;
}

std::optional<Match> MatchRmsNorm(const Node& mean) {
  const Node* square = mean.Is("ReduceMean") ? mean.input(0)->producer : nullptr;
  if (!square) return {};
  Match match = {{}, {square->input(0)}, {}};
  if (!TakeDivision(match, square, {})) return {};
  return match;
}

}  // namespace lanewise::ort
