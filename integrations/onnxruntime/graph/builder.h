// Rewriting a graph: putting new nodes in the place of old ones.
#ifndef LANEWISE_ONNXRUNTIME_GRAPH_BUILDER_H_
#define LANEWISE_ONNXRUNTIME_GRAPH_BUILDER_H_

#include "graph/graph.h"

namespace lanewise::ort {

class Builder {
 public:
  /// Returns what stands for the node's first output, or null to keep the node.
  using Rule = std::function<const Value*(const Node&, Builder&)>;

  /// Offers each node to `rule`, in order, and then drops those that nothing reads. Returns whether
  /// any was replaced. While it runs, values' users are those from before.
  static bool Rewrite(Graph& graph, const Rule& rule);

  /// A new node's result. Its type is by default that of its first input.
  const Value* operator()(const char* op, Values inputs, Attributes attributes = {},
                          lw_dtype dtype = 0) {
    return Like({op, kNewestOpset, {}, {}}, op, std::move(inputs), std::move(attributes), dtype);
  }
  /// The same for a node that has the version and the other attributes of `model`.
  const Value* Like(const Node& model, const std::string& op, Values inputs,
                    Attributes attributes = {}, lw_dtype dtype = 0);
  /// Gives `node` outputs of these types, and adds it.
  Values Add(Node node, std::initializer_list<lw_dtype> dtypes);
  /// For a packing op, whose attributes are integers. Its result is named after what it is made
  /// from, so that weights which several nodes read are held once.
  const Value* Packed(const char* op, const Values& inputs, const Attributes& attributes = {});
  /// A Transpose for any rank. Negative axes count from the end.
  const Value* MoveAxis(const Value* x, int64_t from, int64_t to) {
    return (*this)("lanewise.MoveAxis", {x}, {{"from", from}, {"to", to}});
  }
  /// x + addend; or x, if the addend is null.
  const Value* Plus(const Value* x, const Value* addend) {
    return addend ? (*this)("Add", {x, addend}) : x;
  }

  const Value* Number(float number);
  const Value* Ints(const Shape& numbers);
  /// `value`, which holds one element, without axes. Null stays null.
  const Value* AsScalar(const Value* value);

  /// For outputs other than the first. `old` may be null.
  void Replace(const Value* old, const Value* fresh);

 private:
  explicit Builder(Graph& graph) : graph_(graph) {}

  Value& NewValue(lw_dtype dtype);
  template <class T>
  const Value* Constant(const T* elements, lw_dtype dtype, const Shape& dims);
  void Relink();

  Graph& graph_;
  const Node* current_ = nullptr;
  std::map<std::string, const Value*> packed_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_GRAPH_BUILDER_H_
