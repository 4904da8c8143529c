// One call's symbols and their distributions.
#pragma once

#include <cstdint>

#include "core/anywhere.h"
#include "core/call.h"
#include "lanewise/rans.h"

namespace lw_internal::rans {

/// A tensor that broadcasts to [rows, columns]. Strides are in elements.
struct Rows {
  void* data = nullptr;
  lw_dtype dtype = 0;  // Zero if it is absent.
  int64_t row_stride = 0, stride = 0;

  /// An empty row may start at null.
  LW_ANYWHERE int32_t* Integers(int64_t row) const {
    return static_cast<int32_t*>(data) + row * row_stride;
  }
  LW_ANYWHERE int32_t& Integer(int64_t row, int64_t col) const {
    return Integers(row)[col * stride];
  }
};

struct Model {
  lw_rans_family family;
  int64_t count;
  int64_t components;
  Rows symbols;
  Rows means, scales, weights;
  Rows indexes, cdfs, sizes, offsets;
  int64_t tables, length;
  int precision;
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
    tensor_ = ByteTensor(data, call.device().location, std::min<size_t>(bytes, kMaxSpan / 2));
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

/// Checks the descriptors. No output may overlap `symbols` or the model; nor may `symbols`, if it
/// is itself the output, overlap `stream`.
lw_status ReadModel(const Call& call, const lw_tensor* symbols, bool decodes,
                    const lw_rans_model* given, const Operand& stream, Model& model);

/// Fails with the first fault in the model's values, if there is one.
lw_status FindFault(const char* op, const Model& model);

}  // namespace lw_internal::rans
