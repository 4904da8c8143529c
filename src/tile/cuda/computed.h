#pragma once

#include <cstddef>
#include <cstdint>

#include "core/anywhere.h"

namespace lw_internal::tile {

/// A span whose elements are `read(i)`, since a thread has no scratch to gather weights in.
template <class Read>
struct Computed {
  LW_ANYWHERE Computed(int64_t size, const Read& body) : count(size), read(body) {}
  LW_ANYWHERE size_t size() const { return static_cast<size_t>(count); }
  LW_ANYWHERE float operator[](size_t i) const { return read(static_cast<int64_t>(i)); }

  int64_t count;
  Read read;
};

}  // namespace lw_internal::tile
