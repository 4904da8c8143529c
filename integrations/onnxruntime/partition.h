#ifndef LANEWISE_ONNXRUNTIME_PARTITION_H_
#define LANEWISE_ONNXRUNTIME_PARTITION_H_

#include <vector>

#include "match.h"

namespace lanewise::ort {

/// The groups of nodes that lanewise serves. No node is in two, and each is marked as taken.
std::vector<Match> Partition(Graph& graph);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_PARTITION_H_
