// What a session's options mean for the provider.
#ifndef LANEWISE_ONNXRUNTIME_SETTINGS_H_
#define LANEWISE_ONNXRUNTIME_SETTINGS_H_

#include <string>

#include "runtime.h"

namespace lanewise::ort {

struct Settings {
  /// Throws if one of the provider's own options is malformed.
  explicit Settings(Ort::ConstSessionOptions options);

  std::string isa;     ///< Empty for the best.
  size_t threads = 0;  ///< The most tasks that a node gives to the pool.
  bool packs_weights = true;
  /// The option, if any, under which the runtime refuses a graph that holds compiled nodes.
  const char* forbids_compiling = nullptr;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_SETTINGS_H_
