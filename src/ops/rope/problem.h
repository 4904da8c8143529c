#pragma once

#include "core/device.h"
#include "core/nest.h"
#include "tile/matrix.h"

namespace lw_internal::rope {

struct Problem {
  tile::Matrix x, y;  // Their first rows.
  const int32_t* positions;
  /// Offsets in x and y in bytes, and in the positions. Rows that share a position come together.
  Nest<3> rows;
  int64_t width, pairs;
  bool interleaved;
  double base;
  tile::Matrix factors;
  float scale;

  LW_ANYWHERE double Exponent(int64_t pair) const {
    return -static_cast<double>(pair) / static_cast<double>(pairs);
  }
  LW_ANYWHERE double Factor(int64_t pair) const {
    if (!factors.present()) return 1;
    const char* at = factors.At(0, pair);
    return factors.dtype == LW_F64 ? *reinterpret_cast<const double*>(at)
                                   : static_cast<double>(*reinterpret_cast<const float*>(at));
  }
  /// A scale that shrinks joins the sine and cosine, and one that grows comes last. So nothing
  /// overflows on the way.
  LW_ANYWHERE float early_scale() const { return scale > -1 && scale < 1 ? scale : 1; }
  LW_ANYWHERE float late_scale() const { return scale > -1 && scale < 1 ? 1 : scale; }
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

}  // namespace lw_internal::rope
