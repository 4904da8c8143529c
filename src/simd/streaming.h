// Entering and leaving SME's streaming mode.
//
// The compiler could do this, but would call routines that libgcc before 14 and Apple's older
// runtimes lack. It would also use SVE outside that mode, which Apple's CPUs do not have.
#pragma once

#include <arm_sme.h>

#include "simd/vec.h"

#ifdef __ARM_FEATURE_SME2
#define LW_STREAMING __arm_streaming __arm_inout("za", "zt0")
#else
#define LW_STREAMING __arm_streaming __arm_inout("za")
#endif

namespace lw_internal::inline LW_ISA {

/// A caller that has ZA state may leave it there, with a note of where to save it. Whoever takes ZA
/// must then do that, and remove the note.
LW_INLINE void SaveCallersZa() {
  struct Note {
    char* buffer;
    uint16_t slices;
  };
  const Note* note = nullptr;
  asm volatile("mrs %0, tpidr2_el0" : "=r"(note));
  if (note == nullptr) return;
  uint64_t slice_bytes = 0;
  asm("rdsvl %0, #1" : "=r"(slice_bytes));
  for (uint64_t i = 0; note->buffer != nullptr && i < note->slices; ++i) {
    register uint64_t slice asm("x12") = i;
    asm volatile("str za[%w0, 0], [%1]"
                 :
                 : "r"(slice), "r"(note->buffer + i * slice_bytes)
                 : "memory");
  }
  asm volatile("msr tpidr2_el0, xzr" : : : "memory");
}

/// Calls `function(argument)` in streaming mode, with ZA to itself. Changing the mode clears every
/// vector register and raises every floating-point flag, so the flags are put back.
template <class T>
[[gnu::noinline]] void Stream(void (*function)(const T&) LW_STREAMING, const T& argument) {
  SaveCallersZa();
  uint64_t flags = 0;
  asm volatile("mrs %0, fpsr" : "=r"(flags));
  register const T* first asm("x0") = &argument;
  asm volatile("smstart\n\tblr %1\n\tsmstop"
               : "+r"(first)
               : "r"(function)
               : "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
                 "x14", "x15", "x16", "x17",
#if !defined(__APPLE__) && !defined(__ANDROID__) && !defined(_WIN32)
                 "x18",
#endif
                 "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11",
                 "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23",
                 "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", "cc", "memory");
  asm volatile("msr fpsr, %0" : : "r"(flags));
}

}  // namespace lw_internal::inline LW_ISA
