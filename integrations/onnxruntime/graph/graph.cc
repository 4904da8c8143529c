#include "graph/graph.h"

#include <algorithm>

#include "check.h"
#include "runtime.h"
#include "view.h"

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
  const lw_dtype widened = value.initializer ? WidenedNibbles(tensor.GetElementType()) : 0;
  value.has_nibbles = widened != 0;
  value.dtype = value.has_nibbles ? widened : DtypeOf(tensor.GetElementType());
}

std::string OpOf(Ort::ConstNode node) {
  const std::string domain = node.GetDomain();
  std::string op = node.GetOperatorType();
  if (domain.empty() || domain == "ai.onnx") return op;
  if (domain != "com.microsoft") return domain + ":" + op;
  return op == "QuantizeLinear" || op == "DequantizeLinear" ? op : "ms." + op;  // ONNX's own twins.
}

// Null if the model's node has none of that name.
Ort::ConstOpAttr Attribute(const Node& node, const char* name) {
  Ort::ConstOpAttr attribute{nullptr};
  if (!node.source) return attribute;
  const Ort::Status status = Ort::ConstNode(node.source).GetAttributeByName(name, attribute);
  return status.IsOK() ? attribute : Ort::ConstOpAttr{nullptr};
}

template <class T>
T Read(const Node& node, const char* name, T value) {
  if (const auto own = node.attributes.find(name); own != node.attributes.end()) {
    return std::get<T>(own->second);
  }
  if (const auto attribute = Attribute(node, name)) Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <class T>
std::vector<T> ReadList(const Node& node, const char* name) {
  std::vector<T> values;
  if (const auto attribute = Attribute(node, name)) {
    Ort::ThrowOnError(attribute.GetValueArray(values));
  }
  return values;
}

}  // namespace

std::optional<float> Value::Scalar() const {
  if (!is_known() || dtype != LW_F32 || rank() > 1 || extent(-1) > 1) return std::nullopt;
  const Array array = Evaluate(*this);
  if (array.dims.size() > 1 || array.count() != 1) return std::nullopt;
  return *array.as<float>();
}

bool Value::IsZero() const {
  if (!initializer || !is_known()) return false;
  const Array array = Evaluate(*this);
  const char* bytes = array.as<char>();
  return std::all_of(bytes, bytes + array.count() * BytesOf(dtype), std::logical_not());
}

bool Node::Is(std::string_view kind) const {
  const auto is_float = [](const Value* value) { return value && value->dtype == LW_F32; };
  return !taken && op == kind && is_float(input(0)) && is_float(output());
}

bool Node::IsRandom() const { return op.starts_with("Random"); }

Settled Node::settled() const {
  Settled last = IsRandom() ? Settled::kInEachRun : Settled::kAtOpening;
  for (const Value* value : inputs) last = value ? std::max(last, value->settled) : last;
  return last;
}

std::string Node::Title() const {
  std::string name = source ? Ort::ConstNode(source).GetName() : "";
  if (name.empty() && output()) name = output()->name;
  return (op.starts_with("ms.") ? op.substr(3) : op) + " " + name;
}

bool Node::Has(const char* name) const {
  return attributes.contains(name) || Attribute(*this, name);
}
int64_t Node::Int(const char* name, int64_t absent) const { return Read(*this, name, absent); }
float Node::Float(const char* name, float absent) const { return Read(*this, name, absent); }
std::vector<float> Node::Floats(const char* name) const { return ReadList<float>(*this, name); }

std::string Node::String(const char* name, const char* absent) const {
  return Read(*this, name, std::string(absent));
}

Shape Node::Ints(const char* name) const {
  const auto own = attributes.find(name);
  return own != attributes.end() ? std::get<Shape>(own->second)
                                 : Shape(ReadList<int64_t>(*this, name));
}

std::optional<Array> Node::Elements(const char* name, lw_dtype dtype) const {
  const auto attribute = Attribute(*this, name);
  if (!attribute) return std::nullopt;
  const auto tensor = std::make_shared<Ort::Value>(nullptr);
  Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(*tensor));
  Array array = View(tensor->GetConst(), dtype);
  if (!array.owner) array.owner = tensor;
  return array;
}

Graph::Graph(const OrtGraph* source, const std::function<Settled(const Value&)>& settles,
             const Context& context)
    : context_(context) {
  const Ort::ConstGraph graph(source);
  for (const auto& original : graph.GetNodes()) {
    Node& node =
        nodes_.emplace_back(Node{OpOf(original), original.GetSinceVersion(), {}, {}, original});
    order_.push_back(&node);
    const char* provider = nullptr;
    Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(original, &provider));
    node.provider = provider ? provider : "";
    for (const auto& input : original.GetInputs()) {
      Value* value = Intern(input, settles);
      node.inputs.push_back(value);
      if (value) value->users.push_back(&node);
    }
    for (const auto& output : original.GetOutputs()) {
      Value* value = Intern(output, settles);
      node.outputs.push_back(value);
      if (!value) continue;
      value->producer = &node;
      value->settled = node.settled();
    }
    for (const auto& input : original.GetImplicitInputs()) {
      Value* value = Intern(input, settles);
      node.captures.push_back(value);
      if (value) value->escapes = true;
    }
  }
  for (const auto& output : graph.GetOutputs()) {
    if (Value* value = Intern(output, settles)) value->escapes = true;
  }
}

Value* Graph::Intern(const OrtValueInfo* source,
                     const std::function<Settled(const Value&)>& settles) {
  if (!source) return nullptr;
  const Ort::ConstValueInfo info(source);
  const auto [entry, is_new] = named_.try_emplace(info.GetName());
  if (is_new) {
    Value& value = *(entry->second = &values_.emplace_back());
    value.name = entry->first;
    value.graph = this;
    if (info.IsConstantInitializer()) value.initializer = source;
    ReadType(info, value);
    value.settled = settles(value);
  }
  return entry->second;
}

const Value* Graph::Current(const Value* value) const {
  for (auto next = replacements_.find(value); next != replacements_.end();
       next = replacements_.find(value)) {
    value = next->second;
  }
  return value;
}

const Value* Graph::Find(const std::string& name) const {
  const auto entry = named_.find(name);
  return entry == named_.end() ? nullptr : Current(entry->second);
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
