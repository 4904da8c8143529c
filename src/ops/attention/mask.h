// What a row of a mask hides at its ends. Masks are mostly causal, banded or padding, so that is
// usually all that they hide.
#pragma once

#include "ops/attention/problem.h"

namespace lw_internal::attention {

/// The keys that a row may see.
struct Sight {
  Range keys;
  bool is_masked;  // The mask may hide or change some of those too.
};

/// Narrows `keys` to those between the first and the last that the mask's `row` shows.
Sight SightThrough(const tile::Matrix& row, Range keys);

}  // namespace lw_internal::attention
