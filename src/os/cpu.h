// What only the operating system knows about the processor.
#pragma once

#include <cstddef>

namespace lw_internal::os {

/// The size of the data cache at `level`, from 1 to 3, or zero if it is unknown.
size_t CacheBytes(int level);

// On x86 a program asks the processor itself.
#ifndef __x86_64__

/// Those that the processor has and whose registers the system keeps.
struct VectorExtensions {
  bool neon_dot = false;
  unsigned sve_bytes = 0;  // Zero without SVE.
  bool sve2 = false;
  bool rvv = false;
};

VectorExtensions FindVectorExtensions();

#endif

}  // namespace lw_internal::os
