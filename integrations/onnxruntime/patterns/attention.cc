// The Attention operator, and attention that is written out around a Softmax.
#include <array>
#include <cmath>

#include "attend.h"
#include "patterns/operand.h"
#include "patterns/patterns.h"
#include "steps/steps.h"

namespace lanewise::ort {
namespace {

enum Input { kQ, kK, kV, kMask };

// The Transposes around the two products become strides.
struct Expanded {
  Attention::Form form = Attention::kPlain;
  int32_t rank = 0;
  std::array<Order, 3> orders;  // Of q, the transposed k, and v.
  Order output_order, output_inverse;
  double scale = 1;

  bool operator()(Call& call) const {
    const Array* mask = call.input(kMask);
    const auto has_rank = [&](Input i) { return call.input(i)->rank == rank; };
    if (!has_rank(kQ) || !has_rank(kK) || !has_rank(kV) || (mask && mask->rank > rank)) {
      return false;
    }
    const Tensor q = Permute(*call.input(kQ), orders[kQ]);
    const Tensor k = Permute(*call.input(kK), orders[kK]).transposed();
    const Tensor v = Permute(*call.input(kV), orders[kV]);
    const int32_t row = rank - 2, column = rank - 1;

    // MatMul and Add broadcast both ways, where `lw_attention` takes its shape from q.
    Shape scores = WithMatrix(Broadcast(ShapeOf(q, 2), ShapeOf(k, 2)), q.shape[row], k.shape[row]);
    if (mask) scores = Broadcast(scores, mask->dims);
    if (Count(scores) == 0 || q.shape[column] == 0) return false;
    const Shape batch = Broadcast({scores.begin(), scores.end() - 2}, ShapeOf(v, 2));
    const Shape shape = WithMatrix(batch, scores[static_cast<size_t>(row)], v.shape[column]);
    Shape stored(shape.size());
    for (size_t i = 0; i < shape.size(); ++i) stored[i] = shape[output_order[i]];
    const Tensor y = Permute(*call.output(0, stored), output_inverse);

    const int64_t sequences = batch.size() == 2 ? batch[0] : 1;
    const int64_t heads = batch.empty() ? 1 : batch.back();
    const auto for_all_heads = [&](const Tensor& x, int64_t rows) {
      return Expand(x, {sequences, heads, rows, x.shape[column]});
    };
    Attend(call, {form, for_all_heads(q, y.shape[row]), for_all_heads(k, scores.back()),
                  for_all_heads(v, v.shape[row]), for_all_heads(y, y.shape[row]), mask,
                  static_cast<float>(scale), false});
    return true;
  }
};

// Takes PyTorch's Where(IsNaN(p), 0, p), and returns its result; or p, if there is none.
const Value* TakeGuard(Match& match, const Value* p) {
  if (p->escapes || p->users.size() != 2) return p;
  const Node *test = p->users[0], *where = p->users[1];
  if (test->taken || test->op != "IsNaN" || where->taken || where->op != "Where") return p;
  const Value* hidden = test->output();
  if (hidden->escapes || hidden->users.size() != 1 || where->input(0) != hidden ||
      where->input(1)->Scalar() != 0.0f) {
    return p;
  }
  match.nodes.push_back(test);
  match.nodes.push_back(where);
  return where->output();
}

// `logits` should be q k', perhaps scaled. `add`, if there is one, adds a mask to them.
std::optional<Match> MatchAround(const Node& softmax, const Value* logits, const Node* add) {
  Match match = {{&softmax}, {}, {}};
  Expanded run;
  const Node* first = SoleSource(TakeScaling(match, logits, run.scale), "MatMul");
  const Value* weights = TakeGuard(match, softmax.output());
  const Node* second = SoleUser(weights, "MatMul");
  if (!first || !second || second->input(0) != weights) return {};
  // As two products, constant matrices are packed once.
  const auto is_packed = [](const Value* b) { return b->constant && b->rank() == 2; };
  if (is_packed(first->input(1)) || is_packed(second->input(1))) return {};
  if (weights != softmax.output()) run.form = Attention::kGuarded;
  match.nodes.push_back(first);
  match.nodes.push_back(second);
  if (add) match.nodes.push_back(add);

  const auto any = [](const Order&) { return true; };
  double no_scale = 0;  // That of the values would not be one of the logits, so none is taken.
  const Operand operands[] = {TakeOperand(match, first->input(0), run.scale, any),
                              TakeOperand(match, first->input(1), run.scale, any),
                              TakeOperand(match, second->input(1), no_scale, any)};

  // A Transpose shows a rank that the runtime could not infer.
  const Node* transpose = SoleUser(second->output(), "Transpose");
  run.output_order = OrderOf(transpose);
  if (!run.output_order.empty()) match.nodes.push_back(transpose);
  match.outputs = {(run.output_order.empty() ? second : transpose)->output()};
  if (run.output_order.empty()) run.output_order = Unchanged(second->output()->rank());
  run.output_inverse = Inverse(run.output_order);
  run.rank = static_cast<int32_t>(run.output_order.size());
  for (const Input i : {kQ, kK, kV}) {
    const auto& [value, order] = operands[i];
    if ((order.empty() ? value->rank() : std::ssize(order)) != run.rank) return {};
    match.inputs.push_back(value);
    run.orders[i] = order;
  }
  match.inputs.push_back(add ? add->Other(logits) : nullptr);
  if (run.rank < 2 || run.rank > 4 || !IsLastAxis(SoftmaxAxis(softmax), run.rank)) return {};
  match.fused = run;
  return match;
}

}  // namespace

std::optional<Match> MatchAttention(const Node& node) {
  // Later opsets give a short mask another meaning.
  if (node.taken || node.op != "Attention" || node.version != 23) return {};
  const Value* mask = node.input(kMask);
  if (mask && !mask->dtype) return {};
  for (const Input i : {kQ, kK, kV}) {
    if (node.input(i)->dtype != LW_F32) return {};
  }
  const bool has_cache = node.input(4) || node.input(5) || node.output(1) || node.output(2);
  if (has_cache || node.output(3) || node.Float("softcap", 0) != 0 ||
      node.Int("softmax_precision", 1) != 1 || std::isinf(node.Float("scale", 1))) {
    return {};
  }
  return Alone(node);
}

std::optional<Match> MatchExpandedAttention(const Node& softmax) {
  if (!softmax.Is("Softmax")) return {};
  const Node* add = SoleSource(softmax.input(0), "Add");
  if (!add) return MatchAround(softmax, softmax.input(0), nullptr);
  const auto match = MatchAround(softmax, add->input(0), add);
  return match ? match : MatchAround(softmax, add->input(1), add);
}

}  // namespace lanewise::ort
