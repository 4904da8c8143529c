// The ops that the back end serves. To add one, list it in a table under `ops/`.
#pragma once

#include <span>

#include "run.h"

namespace lanewise::ggml {

struct Op {
  ggml_op op;
  bool (*serves)(const ggml_tensor* node);
  void (*run)(Run&, const ggml_tensor* node);
  /// If present, it may do the work of `next` too, which overwrites the node's result. It returns
  /// false, having done nothing, if it cannot. The bits are the same either way.
  bool (*run_both)(Run&, const ggml_tensor* node, const ggml_tensor* next) = nullptr;
};

std::span<const Op> AttentionOps();
std::span<const Op> CopyingOps();
std::span<const Op> ElementwiseOps();
std::span<const Op> ProductOps();
std::span<const Op> RopeOps();
std::span<const Op> RowOps();

/// Null if there is none.
const Op* FindOp(ggml_op op);

/// Whether a node only names memory.
bool IsView(const ggml_tensor* node);

/// For `run_both`: the other operand of `next`, if that is this op on the node's result, and the
/// operand broadcasts as lanewise's do. Otherwise null.
const ggml_tensor* OtherOperand(const ggml_tensor* node, const ggml_tensor* next, ggml_op op);

}  // namespace lanewise::ggml
