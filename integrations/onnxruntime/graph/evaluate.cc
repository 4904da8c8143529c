// Running the nodes that read only constants, while a session opens.
#include "catalogue.h"
#include "check.h"
#include "graph/graph.h"
#include "view.h"

namespace lanewise::ort {
namespace {

Array ReadInitializer(const Value& value) {
  Ort::ConstValue source{nullptr};
  if (value.initializer) {
    Ort::ThrowOnError(Ort::ConstValueInfo(value.initializer).GetInitializer(source));
  }
  if (!source) throw std::logic_error("the runtime does not show the constant " + value.name);
  return View(source, value.dtype);
}

// Its inputs are evaluated.
void Run(const Node& node, const Context& context) {
  Wiring wiring;
  for (const Value* x : node.inputs) {
    wiring.inputs.push_back({x && x->elements ? &*x->elements : nullptr});
  }
  for (const Value* y : node.outputs) {
    wiring.outputs.push_back(y ? Wiring::Output{wiring.outputs.size(), y->dtype}
                               : Wiring::Output{});
  }
  std::vector<Array> results(node.outputs.size());
  Call call(context, wiring, results.data());
  MakeStep(node)(call);
  for (size_t i = 0; i < results.size(); ++i) {
    if (node.outputs[i]) node.outputs[i]->elements = std::move(results[i]);
  }
  // So weights that are converted and then packed are not all held in both forms.
  for (const Value* x : node.inputs) {
    if (!IsUsedOnce(x) || x->users[0] != &node) continue;
    if (x->producer ? x->producer->outputs.size() == 1 : x->initializer != nullptr)
      x->elements.reset();
  }
}

}  // namespace

// A model's chains may be too long to follow by recursion.
Array Evaluate(const Value& value) {
  std::vector<const Value*> wanted = {&value};
  while (true) {
    const Value& next = *wanted.back();
    if (next.elements) {
      if (&next == &value) return *next.elements;
      wanted.pop_back();
    } else if (!next.producer) {
      next.elements = ReadInitializer(next);
    } else {
      const Values& inputs = next.producer->inputs;
      const auto lacking =
          std::ranges::find_if(inputs, [](const Value* x) { return x && !x->elements; });
      lacking == inputs.end() ? Run(*next.producer, value.graph->context())
                              : wanted.push_back(*lacking);
    }
  }
}

}  // namespace lanewise::ort
