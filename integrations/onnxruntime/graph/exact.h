#ifndef LANEWISE_ONNXRUNTIME_GRAPH_EXACT_H_
#define LANEWISE_ONNXRUNTIME_GRAPH_EXACT_H_

#include "graph/graph.h"

namespace lanewise::ort {

/// Whether the runtime's own kernel for `node` gives the same bits on every machine: it moves or
/// compares elements, or rounds once as IEEE 754 says. Any op that is not known to is taken not to.
bool IsExactInRuntime(const Node& node);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_GRAPH_EXACT_H_
