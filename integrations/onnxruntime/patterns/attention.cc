// Attention that is written out around a Softmax.
#include "check.h"
#include "lanewise/softmax.h"
#include "nest.h"
#include "patterns/patterns.h"
#include "steps/attend.h"
#include "steps/rows.h"

namespace lanewise::ort {
namespace {

// The shapes of any Reshapes between the Softmax and the second product follow these.
enum Input { kQ, kTransposedK, kV, kMask, kInputs };

struct Written {
  Attention::Form form = Attention::kPlain;
  int64_t axis = -1;
  double scale = 1;
  std::vector<bool> zero_copies;  // For each Reshape.

  bool operator()(Call& call) const {
    const Array &q = call[kQ], &keys = call[kTransposedK], &v = call[kV], *mask = call.input(kMask);
    const auto is_served = [](const Array& x) { return x.rank >= 2 && x.rank <= 4; };
    if (!is_served(q) || !is_served(keys) || !is_served(v) || (mask && mask->dims.size() > 4)) {
      return false;
    }
    // MatMul and Add broadcast both ways, where `lw_attention` takes its shape from q.
    Shape scores = WithMatrix(Broadcast(Leading(q.dims, 2), Leading(keys.dims, 2)),
                              q.dims.end()[-2], keys.dims.back());
    if (mask) scores = Broadcast(scores, mask->dims);
    Shape weights = scores;
    for (size_t i = 0; i < zero_copies.size(); ++i) {
      weights = Requested(weights, call[kInputs + i].Ints(), zero_copies[i]);
    }
    if (Count(scores) == 0 || q.dims.back() == 0 || weights != scores ||
        !IsLastAxis(axis, std::ssize(scores))) {
      return false;
    }
    const Shape batch = Broadcast(Leading(scores, 2), Leading(v.dims, 2));
    const int64_t queries = scores.end()[-2];
    const Shape dims = WithMatrix(batch, queries, v.dims.back());
    const Array& y =
        call.output(0, dims, q.dims.size() == dims.size() ? LayoutOfAttention(q) : Order());

    const int64_t sequences = batch.size() == 2 ? batch[0] : 1;
    const int64_t heads = batch.empty() ? 1 : batch.back();
    const auto for_all_heads = [&](const Tensor& x, int64_t rows) {
      return Expand(x, {sequences, heads, rows, x.shape[x.rank - 1]});
    };
    Attend(call, {form, for_all_heads(q, queries), for_all_heads(keys.transposed(), scores.back()),
                  for_all_heads(v, v.dims.end()[-2]), for_all_heads(y, queries), mask,
                  static_cast<float>(scale), false});
    return true;
  }
};

// Takes PyTorch's Where(IsNaN(p), 0, p), where p is the match's result.
bool TakeGuard(Match& match) {
  const Value* p = match.outputs[0];
  if (p->escapes || p->users.size() != 2) return false;
  const Node *test = p->users[0], *where = p->users[1];
  if (test->taken || test->op != "IsNaN" || where->taken || where->op != "Where" ||
      !IsUsedOnce(test->output()) || where->input(0) != test->output() ||
      where->input(1)->Scalar() != 0.0f) {
    return false;
  }
  match.Extend(test);
  match.Extend(where);
  return true;
}

// `logits` should be q k', perhaps scaled. `add`, if there is one, adds a mask to them.
std::optional<Match> MatchAround(const Node& softmax, const Value* logits, const Node* add) {
  Match match = {{&softmax}, Values(kInputs), softmax.outputs};
  Written run = {.axis = SoftmaxAxis(softmax), .zero_copies = {}};
  const Node* first = SoleSource(TakeScaling(match, logits, run.scale), "MatMul");
  if (TakeGuard(match)) run.form = Attention::kGuarded;
  while (const Node* reshape = SoleUser(match.outputs[0], "Reshape")) {
    match.Extend(reshape);
    match.inputs.push_back(reshape->input(1));
    run.zero_copies.push_back(reshape->Int("allowzero", 0) == 0);
  }
  const Node* second = SoleUser(match.outputs[0], "MatMul");
  // Packed matrices run as two products.
  if (!first || !second || second->input(0) != match.outputs[0] ||
      first->input(1)->dtype != LW_F32 || second->input(1)->dtype != LW_F32) {
    return {};
  }
  match.nodes.push_back(first);
  if (add) match.nodes.push_back(add);
  match.Extend(second);
  match.inputs[kQ] = TakeScaling(match, first->input(0), run.scale);
  match.inputs[kTransposedK] = TakeScaling(match, first->input(1), run.scale);
  match.inputs[kV] = second->input(1);
  match.inputs[kMask] = add ? add->Other(logits) : nullptr;
  match.fused = run;
  return match;
}

}  // namespace

std::optional<Match> MatchAttention(const Node& softmax) {
  if (!softmax.Is("Softmax")) return {};
  const Node* add = SoleSource(softmax.input(0), "Add");
  if (!add) return MatchAround(softmax, softmax.input(0), nullptr);
  const auto match = MatchAround(softmax, add->input(0), add);
  return match ? match : MatchAround(softmax, add->input(1), add);
}

// A model that gives out its attention weights reshapes them first. They are large, so this writes
// them where the runtime wants them.
std::optional<Match> MatchShownWeights(const Node& softmax) {
  const Node* reshape = softmax.Is("Softmax") ? SoleUser(softmax.output(), "Reshape") : nullptr;
  if (!reshape || !reshape->output()->escapes) return {};
  const auto run = [axis = SoftmaxAxis(softmax),
                    zero_copies = reshape->Int("allowzero", 0) == 0](Call& call) {
    const Array& x = call[0];
    if (x.rank <= 0 || !IsLastAxis(axis, x.rank)) return false;
    const Array y =
        Reshaped(call, call.output(0, Requested(x.dims, call[1].Ints(), zero_copies)), x.dims);
    Check(lw_softmax(call.device(), &x, &y, nullptr));
    return true;
  };
  return Match{{&softmax, reshape}, {softmax.input(0), reshape->input(1)}, reshape->outputs, run};
}

}  // namespace lanewise::ort
