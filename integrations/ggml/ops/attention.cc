// Flash attention. q is [slices, heads, queries, width], and the result has its heads second last.
#include <algorithm>

#include "buffer.h"
#include "ops.h"
#include "views.h"

namespace lanewise::ggml {
namespace {

enum Source { kQueries, kKeys, kValues, kMask, kSinks, kRows };
enum Parameter { kScale, kAlibi, kSoftCap };

bool Serves(const ggml_tensor* node) {
  const auto is_cache = [](const ggml_tensor* x) {
    return IsFloat(x) || x->type == GGML_TYPE_Q8_0;
  };
  const ggml_tensor *k = node->src[kKeys], *v = node->src[kValues], *mask = node->src[kMask];
  const bool has_plain_mask =
      mask == nullptr ? node->src[kRows] == nullptr
                      : mask->type == GGML_TYPE_F16 && mask->ne[2] == 1 && mask->nb[0] == 2;
  return IsFloat(node->src[kQueries]) && is_cache(k) && is_cache(v) && k->ne[2] == v->ne[2] &&
         has_plain_mask && FloatParameter(node, kAlibi) == 0 && FloatParameter(node, kSoftCap) >= 0;
}

std::vector<KeyList> ListAllKeys(Run& run, const ggml_tensor* node) {
  const ggml_tensor *q = node->src[kQueries], *k = node->src[kKeys], *rows = node->src[kRows];
  const Tensor masks = run.Input(node->src[kMask]);
  Buffer* buffer = Buffer::Of(k);
  const Cells* cells =
      buffer != nullptr && k->nb[1] == RootOf(k)->nb[1] ? buffer->Tracked(k) : nullptr;
  std::vector<KeyList> lists;
  for (int64_t slice = 0; slice < q->ne[3]; ++slice) {
    std::span<const int32_t> slots;
    if (rows != nullptr) {
      slots = {static_cast<const int32_t*>(Slice(run.Input(rows), 2, slice, 1).data),
               static_cast<size_t>(masks.shape[3])};
      if (std::ranges::any_of(slots, [&](int32_t slot) { return slot >= k->ne[1]; }))
        throw std::runtime_error("a row of keys is outside the cache");
    }
    const int64_t first_cell =
        (static_cast<int64_t>(k->view_offs) + RowOffset(k, 0, 0, slice * k->ne[3] / q->ne[3])) /
        Stride(k, 1);
    ListKeys(
        slice, Slice(MatrixAt(masks, slice % masks.shape[0], 0), 0, 0, q->ne[1]), slots,
        [&](int32_t slot) { return cells != nullptr ? cells->At(first_cell + slot) : Stamp(); },
        lists);
  }
  return lists;
}

void Attend(Run& run, const ggml_tensor* node) {
  const Tensor q = run.Input(node->src[kQueries]), k = run.Input(node->src[kKeys]),
               v = run.Input(node->src[kValues]), y = Run::Output(node).transposed(1, 2);
  const Tensor sinks = node->src[kSinks] != nullptr
                           ? Pick(MatrixAt(run.Input(node->src[kSinks]), 0, 0), 0, 0)
                           : Tensor();
  const AttentionOptions shared = {.scale = FloatParameter(node, kScale),
                                   .sinks = node->src[kSinks] != nullptr ? &sinks : nullptr,
                                   .soft_cap = static_cast<double>(FloatParameter(node, kSoftCap))};
  const auto cache = [&](const Tensor& x, int64_t slice) {
    return Pick(x, 0, slice * x.shape[0] / q.shape[0]);
  };
  const auto attend = [&](const Tensor& queries, const Tensor& keys, const Tensor& values,
                          const Tensor& to, const AttentionOptions& options) {
    Check(lw_attention(run.device(), &queries, &keys, &values, &to, &options));
  };
  if (node->src[kMask] == nullptr) {
    for (int64_t i = 0; i < q.shape[0]; ++i)
      attend(Pick(q, 0, i), cache(k, i), cache(v, i), Pick(y, 0, i), shared);
    return;
  }

  std::vector<KeyList>& lists = run.key_lists[{node->src[kMask], node->src[kRows]}];
  if (lists.empty()) lists = ListAllKeys(run, node);
  for (const KeyList& list : lists) {
    const int64_t count = std::ssize(list.slots), mask_shape[] = {list.queries, count};
    const Tensor pages(list.slots.data(), {count}),
        mask = lw_dense_tensor(list.mask.data(), LW_F16, 2, mask_shape);
    AttentionOptions options = shared;
    options.causal = list.mask.empty() ? 1 : 0;
    options.mask = list.mask.empty() ? nullptr : &mask;
    options.pages = list.is_one_run ? nullptr : &pages;
    const auto keys = [&](const Tensor& x) {
      return list.is_one_run ? Slice(cache(x, list.slice), 1, count == 0 ? 0 : list.slots[0], count)
                             : cache(x, list.slice);
    };
    const auto queries = [&](const Tensor& x) {
      return Slice(Pick(x, 0, list.slice), 1, list.first_query, list.queries);
    };
    attend(queries(q), keys(k), keys(v), queries(y), options);
  }
}

constexpr Op kOps[] = {{GGML_OP_FLASH_ATTN_EXT, Serves, Attend}};

}  // namespace

std::span<const Op> AttentionOps() { return kOps; }

}  // namespace lanewise::ggml
