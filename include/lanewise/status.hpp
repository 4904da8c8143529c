#ifndef LANEWISE_STATUS_HPP_
#define LANEWISE_STATUS_HPP_

#include <cstring>

#include "lanewise/base.h"

// The inline namespace follows the symbol prefix, so two copies' inline functions stay apart.
namespace lanewise::inline lw_abi {

/// A call's outcome. It keeps its own copy of the message, so later calls do not change it.
class [[nodiscard]] Status {
 public:
  Status() { message_[0] = '\0'; }

  /// Wraps what a C function has just returned on this thread.
  explicit Status(lw_status code) : code_(code) {
    message_[0] = '\0';
    if (!ok()) {
      const char* text = lw_last_error();
      std::memcpy(message_, text, std::strlen(text) + 1);
    }
  }

  bool ok() const { return code_ == LW_OK; }
  lw_status code() const { return code_; }
  /// Empty if `ok()`.
  const char* message() const { return message_; }

 private:
  lw_status code_ = LW_OK;
  char message_[LW_MAX_MESSAGE];
};

}  // namespace lanewise::inline lw_abi

#endif  // LANEWISE_STATUS_HPP_
