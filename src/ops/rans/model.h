// One call's symbols and their distributions.
#pragma once

#include <cstdint>

#include "core/anywhere.h"
#include "core/call.h"
#include "lanewise/rans.h"
#include "ops/rans/elements.h"

namespace lw_internal::rans {

/// Integers with a row for each table. Strides are in elements.
struct Rows {
  const void* data = nullptr;  // Empty rows may start at null.
  lw_dtype dtype = 0;          // Zero if the tensor is absent.
  int64_t row_stride = 0, stride = 0;
};

struct Tables {
  Rows cdfs, sizes, offsets;
  int64_t count = 0, length = 0;
  int precision = 0;
};

struct Model {
  lw_rans_family family = LW_GAUSSIAN;
  int64_t count = 0;
  int64_t components = 1;
  int32_t min_symbol = INT32_MIN, max_symbol = INT32_MAX;  // What a decoder may write.
  const lw_tensor* shape = nullptr;                        // The symbols', for the host's messages.
  Elements symbols;
  Elements means, scales, weights;
  Elements indexes;
  Tables tables;
};

/// An element's place for a message, such as "[2, 0, 17]".
class IndexText {
 public:
  /// Of symbol `i`.
  IndexText(const Model& model, int64_t i) : IndexText(model, -1, i) {}
  /// Of its component `k`, which comes first if there are several.
  IndexText(const Model& model, int64_t k, int64_t i);
  const char* c_str() const { return text_; }

 private:
  char text_[(LW_MAX_RANK + 1) * sizeof ", 9223372036854775807"];
};

/// Where an encoder's stream goes.
struct Destination {
  void* stream;
  size_t capacity;
  size_t* bytes;
  lw_rans_options options;
};

/// What a back end keeps of a message that comes in steps.
struct StoredRuns {
  void* memory = nullptr;
  int64_t count = 0, capacity = 0, components = 0;
};

/// A stream, and where a back end keeps its place in it.
struct Source {
  const void* stream;
  size_t bytes;
  void* cursor;
};

/// Describes plain memory, for the checks that tensors get.
class Memory {
 public:
  lw_status Check(const Call& call, const char* name, const void* data, size_t bytes) {
    tensor_ = ByteTensor(data, call.device().location, std::min<uint64_t>(bytes, kMaxSpan / 2));
    return call.Input(name, &tensor_, LW_U8, operand_);
  }
  const Operand& operand() const { return operand_; }

 private:
  lw_tensor tensor_;
  Operand operand_;
};

/// Checks where a size or a cost is to go.
lw_status CheckResult(const Call& call, const char* name, const void* result);

/// Checks that a coder from `home` can run on the call's device.
lw_status CheckHome(const Call& call, const char* name, const Device& home);

/// Checks the descriptors, and fills in a new `model`. No output may overlap `symbols` or the
/// model; nor may `symbols`, if it is itself the output, overlap `stream`.
lw_status ReadModel(const Call& call, const lw_tensor* symbols, bool decodes,
                    const lw_rans_model* given, const Operand& stream, Model& model);

/// Fails with the first of a mixture's parameters that even a decoder refuses, if there is one.
lw_status FindMixtureFault(const char* op, const Model& model);

}  // namespace lw_internal::rans
