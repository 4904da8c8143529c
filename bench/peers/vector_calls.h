// Loops around peers' functions of one vector, and those of xsimd and Highway. Built once for each
// x86 ISA.
#pragma once

#include "bench/peer.h"

namespace lanewise::bench {

struct VectorCalls {
  using Loop = void (*)(const MathProblem&);
  int vector_bytes;
  /// `function` has the problem's arguments and results, as vectors.
  void (*call)(void* function, const MathProblem&);
  /// Null if xsimd has no such function.
  Loop (*find_in_xsimd)(const char* name, bool f64);
  int xsimd_version[3];
  Loop (*find_in_highway)(const char* name, bool f64);
  int highway_version[3];
};

namespace avx2 {
extern const VectorCalls kCalls;
}
namespace avx512 {
extern const VectorCalls kCalls;
}

}  // namespace lanewise::bench
