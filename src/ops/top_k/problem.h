#pragma once

#include "core/device.h"
#include "core/float_bits.h"
#include "core/nest.h"
#include "tile/matrix.h"

namespace lw_internal::top_k {

struct Problem {
  tile::Matrix x, values, indices;  // Their first rows. `values` may be absent.
  Nest<3> rows;                     // Offsets in bytes.
  int64_t length, k;
  bool smallest;

  /// Elements are chosen in falling order of this, which no two share.
  LW_ANYWHERE uint64_t KeyOf(float value, int64_t index) const {
    const uint32_t magnitude = MagnitudeBits(value);
    const bool is_negative = __builtin_bit_cast(int32_t, value) < 0;
    const uint32_t rank = magnitude > 0x7F800000 ? UINT32_MAX
                          : is_negative          ? 0x80000000 - magnitude
                                                 : 0x80000000 + magnitude;
    return uint64_t{smallest ? ~rank : rank} << 32 | ~static_cast<uint32_t>(index);
  }
  LW_ANYWHERE static int32_t IndexOf(uint64_t key) { return static_cast<int32_t>(~key); }

  /// Writes result `i` of the row at these offsets.
  LW_ANYWHERE void Write(const Nest<3>::Steps& at, int64_t i, uint64_t key) const {
    *reinterpret_cast<int32_t*>(indices.Moved(at[2]).At(0, i)) = IndexOf(key);
    if (!values.present()) return;
    const char* from = x.Moved(at[0]).At(0, IndexOf(key));
    char* to = values.Moved(at[1]).At(0, i);
    for (int byte = 0; byte < x.element(); ++byte) to[byte] = from[byte];
  }
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

}  // namespace lw_internal::top_k
