// Every op that is served. Each has a step that computes it, or an expansion into other ops, or
// both: an expansion that tidies some of its nodes for the step.
#ifndef LANEWISE_ONNXRUNTIME_CATALOGUE_H_
#define LANEWISE_ONNXRUNTIME_CATALOGUE_H_

#include <span>

#include "call.h"
#include "graph/builder.h"

namespace lanewise::ort {

struct Op {
  std::string_view name;
  /// Whether a node's types and attributes are served. Null for an op that only rewrites make.
  bool (*takes)(const Node&);
  Step (*step)(const Node&);
  const Value* (*expand)(const Node&, Builder&) = nullptr;
};
using Ops = std::span<const Op>;

// In steps/.
Ops AttentionOps();
Ops ConvolutionOps();
Ops CopyingOps();
Ops ElementwiseOps();
Ops NormOps();
Ops PackingOps();
Ops PoolingOps();
Ops ProductOps();
Ops QuantizingOps();
Ops RandomOps();
Ops ReducingOps();
Ops ResizingOps();
Ops ViewOps();
// In rewrites/.
Ops FormulaOps();
Ops FusedOps();
Ops IntegerOps();

bool IsServed(const Node& node);

/// For a node that is expanded as far as it goes.
Step MakeStep(const Node& node);

/// A `Builder::Rule`.
const Value* ExpandNode(const Node& node, Builder& builder);

// For `Op::takes`. A node's types are known to be among `DtypeOf`'s.
inline bool AnyTypes(const Node&) { return true; }
bool NoHalves(const Node& node);
/// The first input and the first output are f32, and nothing is f16.
bool Floats(const Node& node);

/// For a step that reads no attribute.
template <void (*kCompute)(Call&)>
Step Plain(const Node&) {
  return kCompute;
}

/// A list of integers that older opsets give as an attribute, and newer ones as an input.
class IntsArgument {
 public:
  IntsArgument(const Node& node, const char* name, size_t input)
      : attribute_(node.Ints(name)), input_(input) {}
  Shape operator()(const Call& call) const {
    return call.input(input_) ? call[input_].Ints() : attribute_;
  }

 private:
  Shape attribute_;
  size_t input_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_CATALOGUE_H_
