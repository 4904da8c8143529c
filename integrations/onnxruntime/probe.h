// What a session's options hold, where the runtime has a setter but no getter.
#ifndef LANEWISE_ONNXRUNTIME_PROBE_H_
#define LANEWISE_ONNXRUNTIME_PROBE_H_

#include <map>

#include "runtime.h"

namespace lanewise::ort {

struct LoggedOptions {
  bool saves_model = false;  ///< `optimized_model_filepath` is set.
  size_t pool_size = 0;      ///< `intra_op_num_threads`; zero for the default or a global pool.
  int level = 4;  ///< Of optimisation: 0 for none, 1 for basic, 2 for extended and so on.
};

/// Every session begins by logging its options. So this starts one on a copy of `options`, with a
/// logger of its own and no model, and reads that message. The attempt fails before it has made a
/// thread, a provider or a file. What the message does not show keeps its default.
LoggedOptions ReadLoggedOptions(Ort::ConstSessionOptions options);

/// The size of a pool whose size was left to the runtime, with the calling thread. The first call
/// counts the threads that a session asks for, and starts none of them.
size_t DefaultPoolSize();

/// The initializers that `AddInitializer` replaces. A provider's graph shows only the old values.
class AddedInitializers {
 public:
  explicit AddedInitializers(Ort::ConstSessionOptions options);

  bool Contains(const std::string& name);

 private:
  float number_ = 0;
  Ort::Value placeholder_;  // A view of `number_`.
  Ort::SessionOptions copy_;
  std::map<std::string, bool> answers_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_PROBE_H_
