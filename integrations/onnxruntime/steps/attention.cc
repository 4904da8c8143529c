// The Attention operator, and the masks of com.microsoft's.
#include <cmath>

#include "catalogue.h"
#include "check.h"
#include "nest.h"
#include "steps/attend.h"

namespace lanewise::ort {
namespace {

// Gives x the axes [batch, heads, length, width], if it has [batch, length, heads * width].
Tensor SplitHeads(const Array& x, int64_t heads) {
  if (x.rank == 4) return x;
  if (x.rank != 3) Refuse("attention: " + Text(x.dims) + " has neither 3 axes nor 4");
  if (heads < 1 || x.dims[2] % heads != 0) {
    Refuse("attention: " + std::to_string(heads) + " heads do not divide " + Text(x.dims));
  }
  const int64_t width = x.dims[2] / heads;
  return x.Viewed({x.dims[0], heads, x.dims[1], width},
                  {x.steps[0], width * x.steps[2], x.steps[1], x.steps[2]});
}

Step Operator(const Node& node) {
  return [heads = node.Int("q_num_heads", 0), key_heads = node.Int("kv_num_heads", 0),
          scale = node.Float("scale", NAN), causal = node.Int("is_causal", 0) == 1](Call& call) {
    const Tensor q = SplitHeads(call[0], heads);
    const Tensor k = SplitHeads(call[1], key_heads), v = SplitHeads(call[2], key_heads);
    const Shape dims = call[0].rank == 3 ? Shape{q.shape[0], q.shape[2], heads * v.shape[3]}
                                         : Shape{q.shape[0], q.shape[1], q.shape[2], v.shape[3]};
    const Tensor y = SplitHeads(call.output(0, dims, LayoutOfAttention(call[0])), heads);
    Attend(call, {Attention::kOperator, q, k, v, y, call.input(3), scale, causal});
  };
}

bool TakesOperator(const Node& node) {
  const Value* mask = node.input(3);
  const bool has_cache = node.input(4) || node.input(5) || node.output(1) || node.output(2);
  // Later opsets give a short mask another meaning.
  return node.version == 23 && Floats(node) && !has_cache && !node.output(3) &&
         (!mask || mask->dtype == LW_F32 || mask->dtype == LW_BOOL) &&
         node.Float("softcap", 0) == 0 && node.Int("softmax_precision", 1) == 1 &&
         !std::isinf(node.Float("scale", 1));
}

// What is added to the logits of the keys in the second input. The first has each sequence's end,
// and perhaps then each one's start; or a flag for each key, or for each query and key.
Step KeyMask(const Node& node) {
  return [hidden = node.Float("mask_filter_value", -10000)](Call& call) {
    const Array mask = Compact(call, call[0]);
    const Shape& keys = call[1].dims;
    const int64_t batch = keys[Axis(0, keys.size())], length = keys[Axis(1, keys.size())];
    const int32_t* const given = mask.as<int32_t>();
    if (mask.dims.size() > 1) {
      const Shape dims = {mask.dims[0], 1, mask.dims.size() > 2 ? mask.dims[1] : 1,
                          mask.dims.back()};
      if (Count(dims) != mask.count()) Refuse("attention: the mask is " + Text(mask.dims));
      std::transform(given, given + mask.count(), call.output(0, dims).as<float>(),
                     [&](int32_t flag) { return flag > 0 ? 0 : hidden; });
      return;
    }
    if (mask.count() != batch && mask.count() != 2 * batch) {
      Refuse("attention: the mask " + Text(mask.dims) + " does not fit the keys " + Text(keys));
    }
    float* y = call.output(0, {batch, 1, 1, length}).as<float>();
    for (int64_t i = 0; i < batch; ++i) {
      const int64_t start = mask.count() == batch ? 0 : given[batch + i];
      for (int64_t key = 0; key < length; ++key) *y++ = key >= start && key < given[i] ? 0 : hidden;
    }
  };
}

constexpr Op kOps[] = {{"Attention", TakesOperator, Operator},
                       {"lanewise.KeyMask", nullptr, KeyMask}};

}  // namespace

Ops AttentionOps() { return kOps; }

}  // namespace lanewise::ort
