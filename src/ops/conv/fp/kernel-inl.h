#pragma once

#include "ops/conv/fp/depthwise-inl.h"
#include "ops/conv/fp/direct-inl.h"
#include "ops/conv/fp/planar-inl.h"
#include "ops/conv/fp/winograd-inl.h"

namespace lw_internal::conv::fp::inline LW_ISA {

inline int64_t CountLanes() { return Lanes(); }

inline constexpr Kernels kKernels = {
    CountLanes,
    MultiplyPixels,
    Depthwise,
    MultiplyPlanes,
    Finish,
    {{TransformTile<2>, TransformProducts<2>}, {TransformTile<4>, TransformProducts<4>}}};

}  // namespace lw_internal::conv::fp::inline LW_ISA
