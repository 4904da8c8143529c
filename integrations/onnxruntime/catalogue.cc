#include "catalogue.h"

#include <stdexcept>
#include <unordered_map>

namespace lanewise::ort {
namespace {

const Op* Find(std::string_view name) {
  static const auto kOps = [] {
    std::unordered_map<std::string_view, const Op*> all;
    for (const Ops family :
         {AttentionOps(), ConvolutionOps(), CopyingOps(), ElementwiseOps(), NormOps(), PackingOps(),
          PoolingOps(), ProductOps(), QuantizingOps(), RandomOps(), ReducingOps(), ResizingOps(),
          ViewOps(), FormulaOps(), FusedOps(), IntegerOps()}) {
      for (const Op& op : family) all[op.name] = &op;
    }
    return all;
  }();
  const auto found = kOps.find(name);
  return found == kOps.end() ? nullptr : found->second;
}

bool HasType(const Node& node, lw_dtype dtype) {
  const auto has = [dtype](const Value* value) { return value && value->dtype == dtype; };
  return std::ranges::any_of(node.inputs, has) || std::ranges::any_of(node.outputs, has);
}

}  // namespace

bool IsServed(const Node& node) {
  const Op* op = Find(node.op);
  return op && op->takes && node.version <= kNewestOpset && node.output() &&
         (node.inputs.empty() ? node.IsRandom() : node.input(0) != nullptr) && !HasType(node, 0) &&
         op->takes(node);
}

Step MakeStep(const Node& node) {
  const Op* op = Find(node.op);
  if (!op || !op->step) throw std::logic_error("no step computes " + node.op);
  return op->step(node);
}

const Value* ExpandNode(const Node& node, Builder& builder) {
  const Op* op = Find(node.op);
  return op && op->expand ? op->expand(node, builder) : nullptr;
}

bool NoHalves(const Node& node) { return !HasType(node, LW_F16); }

bool Floats(const Node& node) { return node.Is(node.op) && NoHalves(node); }

}  // namespace lanewise::ort
