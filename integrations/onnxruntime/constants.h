// The constants that the provider takes over, so that the runtime can free its own.
#ifndef LANEWISE_ONNXRUNTIME_CONSTANTS_H_
#define LANEWISE_ONNXRUNTIME_CONSTANTS_H_

#include <map>
#include <memory>
#include <optional>

#include "array.h"
#include "match.h"
#include "weights.h"

namespace lanewise::ort {

struct Constant {
  Array array;  ///< Its data is null if only `packed` is kept.
  std::optional<Tensor> packed;
  Memory memory;
};

/// For the groups of one graph, which share each constant that they keep in the same form.
class Constants {
 public:
  /// `device` must outlive the constants.
  explicit Constants(const lw_device* device) : device_(device) {}

  /// `value` is a constant that `match` reads.
  std::shared_ptr<const Constant> Keep(const Value& value, const Match& match);

  /// Whether so much was kept that `ReturnFreedMemory` is worth its time.
  bool AreLarge() const { return elements_ >= kManyElements; }

 private:
  enum Form { kPlain, kPacked, kPackedTransposed };

  static constexpr int64_t kManyElements = 1 << 20;

  Constant Make(const Array& source, Form form) const;

  const lw_device* device_;
  std::map<std::pair<std::string, Form>, std::shared_ptr<const Constant>> kept_;
  int64_t elements_ = 0;
};

/// The runtime frees its constants only after all have been kept. That leaves holes in the heap,
/// whose pages this gives back to the system.
void ReturnFreedMemory();

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_CONSTANTS_H_
