#include "graph/builder.h"

#include <utility>

#include "check.h"
#include "nest.h"

namespace lanewise::ort {
namespace {

// Nodes and values are constant to all but the graph's builder.
Value& Writable(const Value* value) { return *const_cast<Value*>(value); }

}  // namespace

bool Builder::Rewrite(Graph& graph, const Rule& rule) {
  Builder builder(graph);
  const size_t replaced = graph.replacements_.size();
  for (Node* node : std::exchange(graph.order_, {})) {
    for (const Value*& input : node->inputs) input = graph.Current(input);
    builder.current_ = node;
    if (const Value* result = rule(*node, builder)) {
      builder.Replace(node->output(), result);
    } else {
      graph.order_.push_back(node);
    }
  }
  builder.Relink();
  return graph.replacements_.size() > replaced;
}

const Value* Builder::Like(const Node& model, const std::string& op, Values inputs,
                           Attributes attributes, lw_dtype dtype) {
  attributes.insert(model.attributes.begin(), model.attributes.end());
  if (!inputs.at(0)) Refuse("a node lacks an input of its " + op);
  if (dtype == 0) dtype = inputs[0]->dtype;
  return Add({op, model.version, std::move(inputs), {}, model.source, std::move(attributes)},
             {dtype})[0];
}

Values Builder::Add(Node node, std::initializer_list<lw_dtype> dtypes) {
  Node& added = graph_.nodes_.emplace_back(std::move(node));
  graph_.order_.push_back(&added);
  for (const lw_dtype dtype : dtypes) {
    Value& value = NewValue(dtype);
    value.producer = &added;
    value.settled = added.settled();
    added.outputs.push_back(&value);
  }
  return added.outputs;
}

const Value* Builder::Packed(const char* op, const Values& inputs, const Attributes& attributes) {
  std::string name = op;
  for (const Value* x : inputs) (name += '\0') += x ? x->name : "";
  for (const auto& [key, value] : attributes)
    (name += '\0') += std::to_string(std::get<int64_t>(value));
  const Value*& packed = packed_[name];
  if (!packed) {
    packed = (*this)(op, inputs, attributes, LW_PACKED);
    Writable(packed).name = name;
  }
  return packed;
}

const Value* Builder::Number(float number) { return Constant(&number, LW_F32, {}); }

const Value* Builder::Ints(const Shape& numbers) {
  return Constant(numbers.begin(), kI64, {std::ssize(numbers)});
}

const Value* Builder::AsScalar(const Value* value) {
  if (!value || (value->rank() == 0 && value->is_known())) return value;
  const Value* scalar = (*this)("Reshape", {value, Ints({})});
  Writable(scalar).shape = Shape();
  return scalar;
}

void Builder::Replace(const Value* old, const Value* fresh) {
  if (!old) return;
  graph_.replacements_[old] = fresh;
  Writable(fresh).escapes |= std::exchange(Writable(old).escapes, false);
  if (!fresh->shape) Writable(fresh).shape = old->shape;
}

// No name in a model holds a null character.
Value& Builder::NewValue(lw_dtype dtype) {
  Value& value = graph_.values_.emplace_back();
  const auto first = std::ranges::find_if(current_->outputs, [](const Value* y) { return y; });
  value.name = (*first)->name + '\0' + std::to_string(graph_.values_.size());
  value.dtype = dtype;
  value.graph = &graph_;
  return value;
}

template <class T>
const Value* Builder::Constant(const T* elements, lw_dtype dtype, const Shape& dims) {
  Value& value = NewValue(dtype);
  value.settled = Settled::kAtOpening;
  value.shape = dims;
  value.elements = Owned(graph_.context(), Array(elements, dtype, dims, StepsOf(dims)));
  return &value;
}

void Builder::Relink() {
  for (Value& value : graph_.values_) value.users.clear();
  std::vector<Node*> needed;
  for (auto node = graph_.order_.rbegin(); node != graph_.order_.rend(); ++node) {
    if (std::ranges::none_of((*node)->outputs, IsRead)) continue;
    needed.push_back(*node);
    for (const Value* input : (*node)->inputs) {
      if (input) Writable(input).users.push_back(*node);
    }
  }
  graph_.order_.assign(needed.rbegin(), needed.rend());
  for (Value& value : graph_.values_) std::ranges::reverse(value.users);
}

}  // namespace lanewise::ort
