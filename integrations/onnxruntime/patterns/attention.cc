// The Attention operator, and attention that is written out around a Softmax.
#include "lanewise/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "check.h"
#include "patterns/patterns.h"

namespace lanewise::ort {
namespace {

enum Input { kQ, kK, kV, kMask };

// [batch, length, heads * width] seen as [batch, heads, length, width].
Tensor SplitHeads(const Tensor& x, int64_t heads) {
  if (x.shape[2] % heads != 0) {
    throw std::invalid_argument("attention: " + std::to_string(heads) + " heads do not divide " +
                                std::to_string(x.shape[2]) + " columns");
  }
  const Shape shape = {x.shape[0], x.shape[1], heads, x.shape[2] / heads};
  return Tensor(static_cast<float*>(x.data), shape).transposed(1, 2);
}

struct Operator {
  lw_attention_options fixed;
  int64_t heads, key_heads;  // For inputs of three axes.

  void operator()(Call& call) const {
    Tensor q = *call.input(kQ), k = *call.input(kK), v = *call.input(kV), y;
    if (q.rank == 3) {
      q = SplitHeads(q, heads);
      k = SplitHeads(k, key_heads);
      v = SplitHeads(v, key_heads);
      y = SplitHeads(*call.output(0, {q.shape[0], q.shape[2], heads * v.shape[3]}), heads);
    } else {
      y = *call.output(0, WithMatrix(ShapeOf(q, 2), q.shape[2], v.shape[3]));
    }
    lw_attention_options options = fixed;
    options.mask = call.input(kMask);
    Check(lw_attention(call.device(), &q, &k, &v, &y, &options));
  }
};

// As Transpose's `perm`: axis i of the result is axis order[i] of the input.
using Order = std::vector<int64_t>;

Order Unchanged(int64_t rank) {
  Order order(rank == kUnknown ? 0 : static_cast<size_t>(rank));
  std::iota(order.begin(), order.end(), 0);
  return order;
}

void RequireRank(int64_t rank, const Order& order) {
  if (rank == std::ssize(order)) return;
  throw std::invalid_argument("attention: a tensor has " + std::to_string(rank) +
                              " axes, but its Transpose has " + std::to_string(order.size()));
}

Tensor Permute(const Tensor& x, const Order& order) {
  RequireRank(x.rank, order);
  Tensor result = x;
  for (size_t i = 0; i < order.size(); ++i) {
    result.shape[i] = x.shape[order[i]];
    result.strides[i] = x.strides[order[i]];
  }
  return result;
}

// The Transposes around the two products become strides.
struct Expanded {
  std::array<Order, 3> orders;  // Of q, the transposed k, and v.
  Order output_order;
  double scale = 1;

  void operator()(Call& call) const {
    Tensor q = Permute(*call.input(kQ), orders[kQ]);
    Tensor k = Permute(*call.input(kK), orders[kK]).transposed();
    Tensor v = Permute(*call.input(kV), orders[kV]);
    const Tensor* mask = call.input(kMask);
    const int32_t row = q.rank - 2, column = q.rank - 1;

    // MatMul and Add broadcast both ways, where `lw_attention` takes its shape from q.
    Shape scores = WithMatrix(Broadcast(ShapeOf(q, 2), ShapeOf(k, 2)), q.shape[row], k.shape[row]);
    if (mask) scores = Broadcast(scores, ShapeOf(*mask));
    RequireRank(std::ssize(scores), output_order);
    const Shape batch = Broadcast({scores.begin(), scores.end() - 2}, ShapeOf(v, 2));
    q = Expand(q, WithMatrix(batch, scores[row], q.shape[column]));
    k = Expand(k, WithMatrix(batch, scores[column], k.shape[column]));
    v = Expand(v, WithMatrix(batch, v.shape[row], v.shape[column]));

    const Shape shape = WithMatrix(batch, scores[row], v.shape[column]);
    Shape stored(shape.size());
    Order inverse(shape.size());
    for (size_t i = 0; i < shape.size(); ++i) {
      stored[i] = shape[output_order[i]];
      inverse[output_order[i]] = static_cast<int64_t>(i);
    }
    const Tensor y = Permute(*call.output(0, stored), inverse);
    const lw_attention_options options = {.mask = mask, .scale = static_cast<float>(scale)};
    Check(lw_attention(call.device(), &q, &k, &v, &y, &options));
  }
};

// Takes `transpose` if there is one and it states its order. Returns that order, or an empty one.
Order TakeTranspose(Match& match, const Node* transpose) {
  Order order = transpose ? transpose->Ints("perm") : Order();
  if (order.empty() || !std::ranges::is_permutation(order, Unchanged(std::ssize(order)))) return {};
  match.nodes.push_back(transpose);
  return order;
}

// Takes PyTorch's Where(IsNaN(p), 0, p), which zeroes a wholly hidden row as `lw_attention` does.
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

// Takes any scaling that makes `value`, and returns what was scaled.
const Value* TakeScaling(Match& match, const Value* value, double& scale) {
  const Node* multiply = SoleSource(value, "Mul");
  const auto scaling = AsScaling(multiply ? multiply : SoleSource(value, "Div"));
  if (!scaling) return value;
  match.nodes.push_back(scaling->node);
  scale *= scaling->factor;
  return scaling->operand;
}

// `logits` should be q k', perhaps scaled. `add`, if there is one, adds a mask to them.
std::optional<Match> MatchAround(const Node& softmax, const Value* logits, const Node* add) {
  Match match = {{&softmax}, {}, {}, {}};
  Expanded run;
  const Node* first = SoleSource(TakeScaling(match, logits, run.scale), "MatMul");
  const Value* weights = TakeGuard(match, softmax.output());
  const Node* second = SoleUser(weights, "MatMul");
  if (!first || !second || second->input(0) != weights) return {};
  match.nodes.push_back(first);
  match.nodes.push_back(second);
  if (add) match.nodes.push_back(add);
  match.inputs = {TakeScaling(match, first->input(0), run.scale),
                  TakeScaling(match, first->input(1), run.scale), second->input(1),
                  add ? add->Other(logits) : nullptr};

  // A Transpose shows a rank that the runtime could not infer.
  run.output_order = TakeTranspose(match, SoleUser(second->output(), "Transpose"));
  match.outputs = {(run.output_order.empty() ? second : match.nodes.back())->output()};
  if (run.output_order.empty()) run.output_order = Unchanged(second->output()->rank());
  const int64_t rank = std::ssize(run.output_order);
  for (const Input i : {kQ, kK, kV}) {
    run.orders[i] = TakeTranspose(match, SoleSource(match.inputs[i], "Transpose"));
    if (run.orders[i].empty()) {
      run.orders[i] = Unchanged(match.inputs[i]->rank());
    } else {
      match.inputs[i] = match.nodes.back()->input(0);
    }
    if (std::ssize(run.orders[i]) != rank) return {};
  }
  if (rank < 2 || rank > 4 || !IsRowSoftmax(softmax, rank) ||
      !std::isnormal(static_cast<float>(run.scale)))
    return {};
  match.run = run;
  return match;
}

}  // namespace

std::optional<Match> MatchAttention(const Node& node) {
  // Later opsets give a short mask another meaning.
  if (node.taken || node.op != "Attention" || node.version != 23) return {};
  const Value* mask = node.input(kMask);
  const int64_t rank = node.input(kQ)->rank();
  if ((rank != 3 && rank != 4) || (mask && !mask->dtype)) return {};
  for (const Input i : {kQ, kK, kV}) {
    if (node.input(i)->dtype != LW_F32 || node.input(i)->rank() != rank) return {};
  }
  const bool has_cache = node.input(4) || node.input(5) || node.output(1) || node.output(2);
  if (has_cache || node.output(3) || node.Float("softcap", 0) != 0 ||
      node.Int("softmax_precision", 1) != 1) {
    return {};
  }

  const bool causal = node.Int("is_causal", 0) != 0;
  const Operator run = {{.scale = node.Float("scale", NAN),
                         .causal = causal,
                         .causal_offset = causal ? 0 : LW_ALIGN_ENDS},
                        node.Int("q_num_heads", 0),
                        node.Int("kv_num_heads", 0)};
  if (std::isinf(run.fixed.scale) || (rank == 3 && std::min(run.heads, run.key_heads) < 1)) {
    return {};
  }
  return Match{
      {&node}, {node.input(kQ), node.input(kK), node.input(kV), mask}, {node.output()}, run};
}

std::optional<Match> MatchExpandedAttention(const Node& softmax) {
  if (!softmax.Is("Softmax")) return {};
  const Node* add = SoleSource(softmax.input(0), "Add");
  if (!add) return MatchAround(softmax, softmax.input(0), nullptr);
  const auto match = MatchAround(softmax, add->input(0), add);
  return match ? match : MatchAround(softmax, add->input(1), add);
}

}  // namespace lanewise::ort
