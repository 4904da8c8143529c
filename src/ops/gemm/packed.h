// Packed weights: a header, then b's columns in panels. Each panel is k rows of `width` floats, and
// the last is padded with zeros. The width is recorded, so any device can read any packing.
#pragma once

#include <cstdint>

#include "core/call.h"

namespace lw_internal::gemm {

struct PackedHeader {
  static constexpr uint64_t kMagic = 0x0A44454B4341504C;  // "LPACKED\n"
  static constexpr uint32_t kVersion = 1;

  uint64_t magic = kMagic;
  uint32_t version = kVersion;
  lw_dtype dtype = LW_F32;
  int64_t k = 0;
  int64_t n = 0;
  int64_t width = 0;
  uint64_t reserved[3] = {};
};
static_assert(sizeof(PackedHeader) == kAlignment, "panels are aligned if the buffer is");

/// Packed weights that have passed their checks.
struct PackedWeights {
  int64_t width = 0;
  const float* panels = nullptr;
  lw_tensor bytes = {};
  Operand memory;  // Describes `bytes`, for overlap checks.
};

/// Checks `b` against its header. A dry run reads nothing, and assumes this device's packing.
lw_status OpenPacked(const Call& call, const Operand& b, PackedWeights& weights);

}  // namespace lw_internal::gemm
