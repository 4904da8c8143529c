// Linear resizing's arithmetic, for every device: across, and then down.
#pragma once

#include "math/vocabulary.h"

namespace lw_internal::resize::inline LW_ISA {

/// Holding the result between its ends keeps a flat image flat, and a finite one finite.
LW_INLINE F32 Blend(F32 a, F32 b, F32 weight) {
  const F32 sum = Add(Mul(a, Sub(1, weight)), Mul(b, weight));
  return AtMost(AtLeast(sum, AtMost(a, b)), AtLeast(a, b));
}

/// `corner(i)` is the top left, top right, bottom left or bottom right one.
template <class Corner>
LW_INLINE F32 BlendCorners(const Corner& corner, F32 across, F32 down) {
  return Blend(Blend(corner(0), corner(1), across), Blend(corner(2), corner(3), across), down);
}

}  // namespace lw_internal::resize::inline LW_ISA
