#include "core/tensor.h"

#include <cinttypes>
#include <cstdio>

namespace lw_internal {

const char* DtypeName(lw_dtype dtype) {
  static constexpr char kNames[][8] = {"f32", "f64", "f16",  "bf16",  "i8",
                                       "u8",  "i32", "bool", "packed"};
  return dtype >= LW_F32 && dtype <= LW_PACKED ? kNames[dtype - LW_F32] : nullptr;
}

ShapeText::ShapeText(const int64_t* shape, int rank) : text_("a scalar") {
  size_t used = 0;
  for (int i = 0; i < rank; ++i) {
    used += static_cast<size_t>(
        std::snprintf(text_ + used, sizeof text_ - used, "%s%" PRId64, i > 0 ? "x" : "", shape[i]));
  }
}

}  // namespace lw_internal
