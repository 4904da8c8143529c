#ifndef LANEWISE_ONNXRUNTIME_STEPS_ROWS_H_
#define LANEWISE_ONNXRUNTIME_STEPS_ROWS_H_

#include <cmath>

#include "graph/graph.h"

namespace lanewise::ort {

/// Before this opset, a Softmax's axis defaults to 1 and its rows span all the later axes too.
inline constexpr int kSingleAxisSoftmax = 13;

inline int64_t SoftmaxAxis(const Node& node) {
  return node.Int("axis", node.version < kSingleAxisSoftmax ? 1 : -1);
}

inline bool IsEpsilon(float eps) { return std::isfinite(eps) && eps >= 0; }

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_STEPS_ROWS_H_
