// What a session's options mean for the provider.
#ifndef LANEWISE_ONNXRUNTIME_SETTINGS_H_
#define LANEWISE_ONNXRUNTIME_SETTINGS_H_

#include <string>

struct OrtSessionOptions;

namespace lanewise::ort {

inline constexpr const char* kName = "lanewise";

struct Settings {
  int runtime = 0;     ///< The minor version of ONNX Runtime.
  std::string isa;     ///< Empty for the best.
  size_t threads = 0;  ///< The most tasks that a node gives to the pool.
  bool strict = false;
  bool winograd = true;
  bool packs_weights = true;
  /// Whether the runtime would round to int8 what is multiplied by dequantised weights.
  bool rounds_activations = false;
  /// The option, if any, under which the runtime refuses a graph that holds compiled nodes.
  const char* forbids_compiling = nullptr;
};

/// Throws if one of the provider's own options is malformed, or cannot be honoured.
Settings ReadSettings(const OrtSessionOptions* source, int runtime);

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_SETTINGS_H_
