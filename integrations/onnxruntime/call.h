// What the code for a node, or for a group of them, sees of one run.
#ifndef LANEWISE_ONNXRUNTIME_CALL_H_
#define LANEWISE_ONNXRUNTIME_CALL_H_

#include <functional>
#include <vector>

#include "context.h"

namespace lanewise::ort {

/// Where a call's values are. A run keeps those that are alive in a few *registers*.
struct Wiring {
  struct Input {
    const Array* constant = nullptr;
    std::optional<size_t> held = {};  ///< Its register. With neither, it is left out.
    bool is_last_use = false;
  };
  struct Output {
    std::optional<size_t> held = {};  ///< None if it is left out.
    lw_dtype dtype = 0;
    std::optional<size_t> place = {};  ///< Among the program's outputs.
  };
  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

/// Indexes count through the inputs and outputs of the node or the match.
class Call : public Context {
 public:
  Call(const Context& context, const Wiring& wiring, Array* registers)
      : Context(context), wiring_(wiring), registers_(registers) {}

  size_t inputs() const { return wiring_.inputs.size(); }
  /// Null if it is left out. Its shape may be any at all, whatever the model says.
  const Array* input(size_t index) const;
  /// For an input that the op requires.
  const Array& operator[](size_t index) const;

  size_t outputs() const { return wiring_.outputs.size(); }
  bool has_output(size_t index) const { return index < outputs() && wiring_.outputs[index].held; }
  lw_dtype output_type(size_t index) const { return wiring_.outputs[index].dtype; }
  /// Allocates an output, which may be left out only if it is not the first.
  const Array& output(size_t index, const Shape& dims, const Order& layout = {});
  /// The same for the first, but in the memory of input `spare` if that fits and is needed no more.
  const Array& output_over(size_t spare, const Shape& dims, const Order& layout);
  /// For an output that is a view, or that is already made.
  void set_output(size_t index, Array array);

 private:
  const Wiring& wiring_;
  Array* registers_;
};

/// Computes one node, for any shapes that ONNX allows. It outlives the graph, and many threads may
/// call it at once.
using Step = std::function<void(Call&)>;

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_CALL_H_
