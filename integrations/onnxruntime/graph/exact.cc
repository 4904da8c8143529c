#include "graph/exact.h"

#include <algorithm>

namespace lanewise::ort {
namespace {

// clang-format off
// These compute nothing, or nothing that rounds. Nested graphs are judged by their own nodes.
constexpr std::string_view kForEveryType[] = {
    "Abs", "And", "ArgMax", "ArgMin", "BitCast", "BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr",
    "BitwiseXor", "CenterCropPad", "Clip", "Compress", "Concat", "ConcatFromSequence", "Constant",
    "ConstantOfShape", "DepthToSpace", "Equal", "Expand", "EyeLike", "Flatten", "Gather",
    "GatherElements", "GatherND", "Greater", "GreaterOrEqual", "Identity", "If", "IsInf", "IsNaN",
    "Less", "LessOrEqual", "Loop", "Max", "Min", "Neg", "NonZero", "Not", "OneHot", "Optional",
    "OptionalGetElement", "OptionalHasElement", "Or", "Pad", "Relu", "Reshape", "ReverseSequence",
    "Scan", "SequenceAt", "SequenceConstruct", "SequenceEmpty", "SequenceErase", "SequenceInsert",
    "SequenceLength", "Shape", "Shrink", "Sign", "Size", "Slice", "SpaceToDepth", "Split",
    "SplitToSequence", "Squeeze", "TensorScatter", "ThresholdedRelu", "Tile", "TopK", "Transpose",
    "Trilu", "Unique", "Unsqueeze", "Where", "Xor", "Cast", "CastLike", "Ceil", "Floor", "Round",
    "MaxPool", "ReduceMax", "ReduceMin", "Hardmax"};
// One rounding each, in a fixed order. Some CPUs compute f16 as it is, and others in f32.
constexpr std::string_view kWithoutHalves[] = {
    "Add", "CumSum", "DequantizeLinear", "Div", "LeakyRelu", "Mod", "Mul", "PRelu", "QuantizeLinear",
    "Range", "Sub"};
constexpr std::string_view kForIntegers[] = {"MatMul", "Pow", "ReduceProd", "ReduceSum", "Sum"};
constexpr std::string_view kScatters[] = {"Scatter", "ScatterElements", "ScatterND"};
// clang-format on

template <size_t kCount>
bool IsAmong(const Node& node, const std::string_view (&ops)[kCount]) {
  return std::ranges::count(ops, node.op) > 0;
}

}  // namespace

bool IsExactInRuntime(const Node& node) {
  if (IsAmong(node, kForEveryType)) return true;
  // The runtime would fuse these into its integer kernels, which round as each CPU's code does.
  const auto is_dequantized = [](const Value* x) {
    return x && x->producer && x->producer->op == "DequantizeLinear";
  };
  if ((node.op == "Add" || node.op == "Mul") && std::ranges::all_of(node.inputs, is_dequantized))
    return false;
  const auto is_half = [](const Value* value) { return value && value->dtype == LW_F16; };
  if (IsAmong(node, kWithoutHalves)) {
    return std::ranges::none_of(node.inputs, is_half) && !is_half(node.output());
  }
  const auto is_integer = [](const Value* value) {
    return !value || value->dtype == kI64 || value->dtype == LW_I32;
  };
  if (IsAmong(node, kForIntegers)) return std::ranges::all_of(node.inputs, is_integer);
  if (IsAmong(node, kScatters)) return node.String("reduction", "none") == "none";
  return node.op == "Dropout" && !node.input(2);  // Only that input can ask for training.
}

}  // namespace lanewise::ort
