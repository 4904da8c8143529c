// From a region's nodes to those that steps and patterns take. Each rewrite holds for any shapes.
#ifndef LANEWISE_ONNXRUNTIME_REWRITES_REWRITES_H_
#define LANEWISE_ONNXRUNTIME_REWRITES_REWRITES_H_

#include "graph/builder.h"
#include "settings.h"

namespace lanewise::ort {

/// Applies all of these, and the catalogue's expansions.
void Lower(Graph& graph, const Settings& settings);

// Each is a `Builder::Rule`.

/// GELU and SiLU that are written out, and scalings that are one Transpose from a MatMul.
const Value* FindActivation(const Node& node, Builder& b);
/// A QuantizeLinear that ends a product or a convolution of codes, or only undoes their opposite.
const Value* FindCodesToCodes(const Node& node, Builder& b);
/// Any other product or convolution of codes. `rounds` is `Settings::rounds_activations`.
const Value* FindCodesToFloats(bool rounds, const Node& node, Builder& b);
/// Gives a product or a convolution packed weights.
const Value* PackWeights(const Settings& settings, const Node& node, Builder& b);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_REWRITES_REWRITES_H_
