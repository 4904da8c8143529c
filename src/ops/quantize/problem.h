#pragma once

#include "core/codes.h"
#include "core/device.h"
#include "core/nest.h"

namespace lw_internal::quantize {

enum Role : size_t { kX, kScale, kZeroPoint, kY, kRoles };
using Elements = Nest<kRoles>;

/// It quantises if y has an 8-bit type, and otherwise dequantises.
struct Problem {
  const void* data[kRoles];
  lw_dtype dtypes[kRoles];  // Zero for a zero point that is absent.
  Elements elements;
  Codes codes;
};

lw_status RunOnCpu(const Device& device, const Problem& problem);

/// The short route, for up to `kFewElements` dense elements, one f32 scale and one zero point. It
/// ignores the problem's `elements`.
inline constexpr int64_t kFewElements = 8192;
void RunFewOnCpu(const Device& device, const Problem& problem, int64_t count);

}  // namespace lw_internal::quantize
