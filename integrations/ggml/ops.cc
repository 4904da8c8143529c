#include "ops.h"

#include <array>

namespace lanewise::ggml {

const Op* FindOp(ggml_op op) {
  static const auto by_op = [] {
    std::array<const Op*, GGML_OP_COUNT> all = {};
    for (const auto ops :
         {AttentionOps(), CopyingOps(), ElementwiseOps(), ProductOps(), RopeOps(), RowOps()}) {
      for (const Op& each : ops) all[each.op] = &each;
    }
    return all;
  }();
  return op < GGML_OP_COUNT ? by_op[op] : nullptr;
}

bool IsView(const ggml_tensor* node) {
  return node->op == GGML_OP_NONE || node->op == GGML_OP_VIEW || node->op == GGML_OP_RESHAPE ||
         node->op == GGML_OP_PERMUTE || node->op == GGML_OP_TRANSPOSE;
}

const ggml_tensor* OtherOperand(const ggml_tensor* node, const ggml_tensor* next, ggml_op op) {
  if (next->op != op || next->src[0] != node || next->data != node->data ||
      !ggml_are_same_stride(node, next))
    return nullptr;
  const ggml_tensor* other = next->src[1];
  for (int axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    if (other->ne[axis] != 1 && other->ne[axis] != node->ne[axis]) return nullptr;
  }
  return RootOf(other)->data != RootOf(node)->data ? other : nullptr;
}

}  // namespace lanewise::ggml
