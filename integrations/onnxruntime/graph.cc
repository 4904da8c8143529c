#include "graph.h"

#include <algorithm>

#include "runtime.h"

namespace lanewise::ort {
namespace {

void ReadType(Ort::ConstValueInfo source, Value& value) {
  const OrtTypeInfo* untyped = nullptr;
  const Ort::Status status(Ort::GetApi().GetValueInfoTypeInfo(source, &untyped));
  if (!status.IsOK() || !untyped) return;
  const Ort::ConstTypeInfo type(untyped);
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return;
  const auto tensor = type.GetTensorTypeAndShapeInfo();
  if (tensor.HasShape()) value.shape = Shape(tensor.GetShape());
  if (value.rank() <= LW_MAX_RANK) value.dtype = DtypeOf(tensor.GetElementType());
}

// Null if the node has none of that name.
Ort::ConstOpAttr Attribute(const Node& node, const char* name) {
  Ort::ConstOpAttr attribute{nullptr};
  const Ort::Status status = Ort::ConstNode(node.source).GetAttributeByName(name, attribute);
  return status.IsOK() ? attribute : Ort::ConstOpAttr{nullptr};
}

template <class T>
T Read(const Node& node, const char* name, T value) {
  if (const auto attribute = Attribute(node, name)) Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

bool IsUsedOnce(const Value* value) { return value && !value->escapes && value->users.size() == 1; }

}  // namespace

std::optional<float> Value::Scalar() const {
  if (!constant || dtype != LW_F32 || !(rank() == 0 || shape == Shape{1})) return std::nullopt;
  Ort::ConstValue value{nullptr};
  Ort::ThrowOnError(Ort::ConstValueInfo(constant).GetInitializer(value));
  if (!value || Shape(value.GetTensorTypeAndShapeInfo().GetShape()) != shape) return std::nullopt;
  return *value.GetTensorData<float>();
}

bool Node::Is(std::string_view kind) const {
  const auto served = [](const Value* value) { return !value || value->dtype == LW_F32; };
  return !taken && op == kind && std::ranges::all_of(inputs, served) &&
         std::ranges::all_of(outputs, served);
}

int64_t Node::Int(const char* name, int64_t absent) const { return Read(*this, name, absent); }
float Node::Float(const char* name, float absent) const { return Read(*this, name, absent); }
std::string Node::String(const char* name) const { return Read(*this, name, std::string()); }

std::vector<int64_t> Node::Ints(const char* name) const {
  std::vector<int64_t> values;
  if (const auto attribute = Attribute(*this, name)) {
    Ort::ThrowOnError(attribute.GetValueArray(values));
  }
  return values;
}

Graph::Graph(const OrtGraph* source) {
  const Ort::ConstGraph graph(source);
  for (const auto& original : graph.GetNodes()) {
    Node& node = nodes_.emplace_back();
    node.source = original;
    node.version = original.GetSinceVersion();
    const std::string domain = original.GetDomain();
    node.op = original.GetOperatorType();
    if (!domain.empty() && domain != "ai.onnx" && node.op != "DequantizeLinear") node.op.clear();
    const char* owner = nullptr;
    Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(original, &owner));
    node.taken = owner && *owner && std::string_view(owner) != kName;
    for (const auto& input : original.GetInputs()) {
      Value* value = Intern(input);
      node.inputs.push_back(value);
      if (value) value->users.push_back(&node);
    }
    for (const auto& output : original.GetOutputs()) {
      Value* value = Intern(output);
      node.outputs.push_back(value);
      if (value) value->producer = &node;
    }
    for (const auto& input : original.GetImplicitInputs()) {
      if (Value* value = Intern(input)) value->escapes = true;
    }
  }
  for (const auto& output : graph.GetOutputs()) {
    if (Value* value = Intern(output)) value->escapes = true;
  }
}

Value* Graph::Intern(const OrtValueInfo* source) {
  if (!source) return nullptr;
  const Ort::ConstValueInfo info(source);
  const auto [entry, is_new] = values_.try_emplace(info.GetName());
  Value& value = entry->second;
  if (is_new) {
    value.name = entry->first;
    ReadType(info, value);
    if (info.IsConstantInitializer()) value.constant = source;
  }
  return &value;
}

const Node* SoleUser(const Value* value, std::string_view kind) {
  return IsUsedOnce(value) && value->users[0]->Is(kind) ? value->users[0] : nullptr;
}

const Node* SoleSource(const Value* value, std::string_view kind) {
  const Node* node = IsUsedOnce(value) ? value->producer : nullptr;
  return node && node->Is(kind) ? node : nullptr;
}

std::optional<Scaling> AsScaling(const Node* node) {
  if (!node || !(node->Is("Mul") || node->Is("Div"))) return std::nullopt;
  const bool divides = node->op == "Div";
  if (const auto right = node->input(1)->Scalar()) {
    const double number = *right;
    return Scaling{node, node->input(0), divides ? 1 / number : number};
  }
  const auto left = node->input(0)->Scalar();
  if (!left || divides) return std::nullopt;
  return Scaling{node, node->input(1), *left};
}

}  // namespace lanewise::ort
