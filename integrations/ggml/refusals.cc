#include "refusals.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <string>

namespace lanewise::ggml {
namespace {

struct Causes {
  std::mutex mutex;
  std::set<std::string, std::less<>> known;
  std::string unreported;
};

Causes& AllCauses() {
  static auto* const causes = new Causes;  // Other threads may use it during exit.
  return *causes;
}

}  // namespace

void NoteRefusal(const ggml_tensor* node) {
  constexpr ggml_op kExact[] = {GGML_OP_GET_ROWS, GGML_OP_CONT, GGML_OP_CONCAT, GGML_OP_REPEAT,
                                GGML_OP_PAD,      GGML_OP_ROLL, GGML_OP_SET,    GGML_OP_FILL,
                                GGML_OP_TRI,      GGML_OP_DIAG};
  if (std::ranges::count(kExact, node->op) != 0) return;
  std::string cause = ggml_op_desc(node);
  for (const ggml_tensor* tensor : {node, static_cast<const ggml_tensor*>(node->src[0]),
                                    static_cast<const ggml_tensor*>(node->src[1])}) {
    if (tensor == nullptr || !ggml_is_quantized(tensor->type)) continue;
    cause += std::string(" on ") + ggml_type_name(tensor->type);
    break;
  }
  NoteCause((cause + ", which stays with ggml").c_str());
}

void NoteCause(const char* cause) {
  Causes& causes = AllCauses();
  const std::scoped_lock lock(causes.mutex);
  if (causes.known.contains(cause)) return;
  causes.known.emplace(cause);
  causes.unreported += std::string(causes.unreported.empty() ? "" : "; ") + cause;
}

void ReportRefusals() {
  Causes& causes = AllCauses();
  const std::scoped_lock lock(causes.mutex);
  if (causes.unreported.empty()) return;
  GGML_LOG_WARN(
      "lanewise: results may vary with the batch, the threads or the CPU, because of %s\n",
      causes.unreported.c_str());
  causes.unreported.clear();
}

}  // namespace lanewise::ggml
