// One call's symbols and their distributions.
#pragma once

#include <cstdint>

#include "core/call.h"
#include "lanewise/rans.h"

namespace lw_internal::rans {

/// A tensor that broadcasts to [rows, columns]. Strides are in elements.
struct Rows {
  void* data = nullptr;
  lw_dtype dtype = 0;  // Zero if it is absent.
  int64_t row_stride = 0, stride = 0;

  [[gnu::always_inline]] int32_t& Integer(int64_t row, int64_t col) const {
    return static_cast<int32_t*>(data)[row * row_stride + col * stride];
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

/// Checks the descriptors. No output may overlap `symbols` or the model; nor may `symbols`, if it
/// is itself the output, overlap `stream`.
lw_status ReadModel(const Call& call, const lw_tensor* symbols, bool decodes,
                    const lw_rans_model* given, const Operand& stream, Model& model);

/// Fails with the first fault in the model's values, if there is one.
lw_status FindFault(const char* op, const Model& model);

}  // namespace lw_internal::rans
