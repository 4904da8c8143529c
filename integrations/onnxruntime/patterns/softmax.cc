#include "lanewise/softmax.h"

#include "check.h"
#include "patterns/patterns.h"

namespace lanewise::ort {
namespace {

// Before this opset, the axis defaults to 1 and a row spans all the later axes too.
constexpr int kSingleAxis = 13;

int64_t Axis(const Node& node) { return node.Int("axis", node.version < kSingleAxis ? 1 : -1); }

}  // namespace

bool IsRowSoftmax(const Node& node, int64_t rank) {
  return node.Is("Softmax") && IsLastAxis(Axis(node), rank);
}

std::optional<Match> MatchSoftmax(const Node& node) {
  if (!node.Is("Softmax")) return {};
  if (node.version < kSingleAxis && !IsRowSoftmax(node, node.input(0)->rank())) return {};
  const lw_softmax_options options = {.axis = static_cast<int32_t>(Axis(node))};
  return Match{{&node}, node.inputs, node.outputs, [options](Call& call) {
                 const Tensor* x = call.input(0);
                 Check(lw_softmax(call.device(), x, call.output(0, ShapeOf(*x)), &options));
               }};
}

}  // namespace lanewise::ort
