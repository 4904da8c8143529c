// MatMul or Gemm as one `lw_gemm`, with whatever has been folded into it.
#ifndef LANEWISE_ONNXRUNTIME_STEPS_PRODUCT_H_
#define LANEWISE_ONNXRUNTIME_STEPS_PRODUCT_H_

#include "call.h"
#include "graph/graph.h"
#include "lanewise/gemm.h"

namespace lanewise::ort {

/// activation(alpha a b + beta c + bias) + residual. Codes have zero points, and their sum a scale.
struct Product {
  /// A MatMul that a rewrite makes may have any of them.
  enum Input { kA, kB, kC, kBias, kScale, kAZero, kBZero, kYZero, kResidual, kInputs };

  explicit Product(const Node& node);

  /// Returns false, having done nothing, if one call cannot compute it or would repeat work.
  /// `rows`, if it is given, is the shape that a Reshape makes of a Gemm's result.
  bool operator()(Call& call, const Shape* rows = nullptr) const;

  bool is_gemm = false, transposes_a = false, transposes_b = false;
  bool rounds_activations = false;  ///< If the weights are quantised.
  float alpha = 1, beta = 0;
  lw_activation activation = LW_NO_ACTIVATION;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_STEPS_PRODUCT_H_
