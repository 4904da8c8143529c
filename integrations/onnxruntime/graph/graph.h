// A plain copy of a graph, which rewrites may change, and the steps that patterns take through it.
#ifndef LANEWISE_ONNXRUNTIME_GRAPH_GRAPH_H_
#define LANEWISE_ONNXRUNTIME_GRAPH_GRAPH_H_

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "context.h"

struct OrtGraph;
struct OrtNode;
struct OrtValueInfo;

namespace lanewise::ort {

class Graph;
struct Node;

inline constexpr int64_t kUnknown = -1;
/// An op that changed in a later opset may mean something else.
inline constexpr int kNewestOpset = 28;

inline bool IsLastAxis(int64_t axis, int64_t rank) {
  return axis == -1 || (rank > 0 && axis == rank - 1);
}

/// When a value is settled. A node's outputs are settled when its last input is.
enum class Settled {
  kAtOpening,   ///< An initializer that nothing can replace.
  kInFirstRun,  ///< It is the same in every run, but only a run shows it.
  kInEachRun
};

struct Value {
  std::string name;
  lw_dtype dtype = 0;          ///< Zero for the types that are not served.
  bool has_nibbles = false;    ///< It is an initializer of 4-bit integers, seen as bytes.
  std::optional<Shape> shape;  ///< The model's word, which may be stale.
  const OrtValueInfo* initializer = nullptr;  ///< Set if no input can override it.
  Settled settled = Settled::kInEachRun;
  const Graph* graph = nullptr;
  const Node* producer = nullptr;
  std::vector<const Node*> users;  ///< One for each use.
  bool escapes = false;            ///< It is an output of the graph, or a nested graph reads it.
  mutable std::optional<Array> elements;  ///< What `Evaluate` has found.

  bool is_known() const { return settled == Settled::kAtOpening; }
  /// Or `kUnknown`, as it often is after a Reshape.
  int64_t rank() const { return shape ? std::ssize(*shape) : kUnknown; }
  /// Counting from the end, so that -1 is the last. It is negative if it is not known yet.
  int64_t extent(int64_t axis) const {
    return shape && rank() >= -axis ? shape->end()[axis] : kUnknown;
  }
  /// The number, if this is a known f32 that holds one and has at most one axis.
  std::optional<float> Scalar() const;
  /// Whether this is a known initializer whose bits are all zero.
  bool IsZero() const;
};

/// The elements of a known value. Its nodes run on lanewise, once.
Array Evaluate(const Value& value);

using Values = std::vector<const Value*>;
using Attributes = std::map<std::string, std::variant<int64_t, float, std::string, Shape>>;

struct Node {
  /// ONNX's own name; or "ms." and one from com.microsoft; or "lanewise." and one that only
  /// rewrites make. Any other domain's is its name, a colon and the op's.
  std::string op;
  int version = kNewestOpset;
  Values inputs, outputs;
  const OrtNode* source = nullptr;  ///< The model's node, whose attributes it has.
  Attributes attributes = {};       ///< These come first.
  Values captures = {};             ///< What its nested graphs read.
  std::string provider = {};        ///< The one that has claimed it, if any has.
  mutable bool taken = false;       ///< By a pattern, or by `Evaluate`.

  /// Null if it is left out.
  const Value* input(size_t i) const { return i < inputs.size() ? inputs[i] : nullptr; }
  const Value* output(size_t i = 0) const { return i < outputs.size() ? outputs[i] : nullptr; }
  /// Of two inputs, the one that is not `value`.
  const Value* Other(const Value* value) const { return input(input(0) == value ? 1 : 0); }
  /// Whether it is a free `kind` node that takes f32 first and gives f32.
  bool Is(std::string_view kind) const;
  bool IsRandom() const;
  Settled settled() const;
  /// For messages: the op, and the node's name or else its first output's.
  std::string Title() const;

  // Attributes.
  bool Has(const char* name) const;
  int64_t Int(const char* name, int64_t absent) const;
  float Float(const char* name, float absent) const;
  std::string String(const char* name, const char* absent = "") const;
  Shape Ints(const char* name) const;
  std::vector<float> Floats(const char* name) const;
  std::optional<Array> Elements(const char* name, lw_dtype dtype) const;
};

class Graph {
 public:
  /// `settles` says when a value that no node makes is settled. `context` serves `Evaluate`.
  Graph(const OrtGraph* source, const std::function<Settled(const Value&)>& settles,
        const Context& context);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// Each comes after those that it depends on.
  const std::vector<Node*>& nodes() const { return order_; }
  const Context& context() const { return context_; }
  /// What now stands for the model's value of this name; null if no node here reads or makes it.
  const Value* Find(const std::string& name) const;

 private:
  friend class Builder;

  Value* Intern(const OrtValueInfo* source, const std::function<Settled(const Value&)>& settles);
  const Value* Current(const Value* value) const;

  Context context_;
  std::deque<Node> nodes_;
  std::vector<Node*> order_;
  std::deque<Value> values_;
  std::map<std::string, Value*> named_;
  std::map<const Value*, const Value*> replacements_;
};

// These take null for a step that failed, so that a pattern checks a chain of them once.

inline bool IsRead(const Value* value) {
  return value && (value->escapes || !value->users.empty());
}

inline bool IsUsedOnce(const Value* value) {
  return value && !value->escapes && value->users.size() == 1;
}

/// The result of `node`.
inline const Value* Output(const Node* node) { return node ? node->output() : nullptr; }

/// The `kind` node that reads `value`, if nothing else does.
const Node* SoleUser(const Value* value, std::string_view kind);

/// The `kind` node that makes `value`, if `value` is used only once.
const Node* SoleSource(const Value* value, std::string_view kind);

/// A node that multiplies or divides a value by a constant.
struct Scaling {
  const Node* node;
  const Value* operand;
  double factor;
};
std::optional<Scaling> AsScaling(const Node* node);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_GRAPH_GRAPH_H_
