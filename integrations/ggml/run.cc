#include "run.h"

#include <functional>
#include <numeric>

#include "buffer.h"
#include "views.h"

namespace lanewise::ggml {
namespace {

const Tensor* PackedRoot(const ggml_tensor* tensor) {
  const Buffer* buffer = tensor->type == GGML_TYPE_F32 ? nullptr : Buffer::Of(tensor);
  return buffer != nullptr ? buffer->Packed(tensor) : nullptr;
}

}  // namespace

Run::Run(DeviceRef device, ggml_cgraph* graph) : device_(device) {
  std::set<const ggml_tensor*> masks;
  for (const ggml_tensor* node : std::span(graph->nodes, static_cast<size_t>(graph->n_nodes))) {
    if (node->op == GGML_OP_FLASH_ATTN_EXT && masks.insert(node->src[3]).second)
      ordering_caches_.insert(RootOf(node->src[1]));
    // An input is ready now, and its memory may be reused before the last layer.
    if (node->op == GGML_OP_ROPE && positions_.empty() && node->src[1]->op == GGML_OP_NONE) {
      const auto* first = static_cast<const int32_t*>(node->src[1]->data);
      positions_.assign(first, first + node->src[1]->ne[0]);
    }
  }
}

Tensor Run::Input(const ggml_tensor* tensor) {
  if (PackedRoot(tensor) == nullptr) return ViewAt(tensor, tensor->data);
  const char* plain = temporaries_.emplace_back(Buffer::Of(tensor)->Unpacked(tensor)).data();
  return ViewAt(tensor, plain + tensor->view_offs);
}

Tensor Run::Output(const ggml_tensor* tensor) {
  if (PackedRoot(tensor) != nullptr) throw std::runtime_error("packed weights cannot be written");
  return ViewAt(tensor, tensor->data);
}

const Tensor* Run::Packed(const ggml_tensor* tensor) {
  const ggml_tensor* root = RootOf(tensor);
  const bool is_whole =
      tensor == root || (tensor->ne[0] == root->ne[0] && ggml_nrows(tensor) == ggml_nrows(root) &&
                         ggml_is_contiguous(tensor));
  return is_whole ? PackedRoot(tensor) : nullptr;
}

void* Run::Temporary(size_t bytes) { return temporaries_.emplace_back(bytes).data(); }

Tensor Run::FloatsLike(const Tensor& like) {
  const int64_t count =
      std::reduce(like.shape, like.shape + like.rank, int64_t{1}, std::multiplies());
  return DenseLike(Temporary(static_cast<size_t>(count) * sizeof(float)), LW_F32, like);
}

}  // namespace lanewise::ggml
