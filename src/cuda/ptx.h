// The instructions that C++ cannot ask for. The host shim defines the same names, from the PTX
// manual's descriptions.
#pragma once

#include <cstdint>

#include "cuda/vec.h"

#ifdef __CUDACC__
namespace lw_internal::inline LW_ISA {

/// The launch's dynamic shared memory.
LW_INLINE void* SharedBytes() {
  extern __shared__ __align__(16) char bytes[];
  return bytes;
}

/// Lets the shim count sectors and bank conflicts.
LW_INLINE void NoteAccess(const void*, int) {}

LW_INLINE uint32_t SharedAddress(const void* at) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(at));
}

/// Loads two or four words from global memory, and has L2 fetch the rest of their 128-byte line.
LW_INLINE void LoadFromLine(const void* from, uint32_t (&words)[4], int count) {
  if (count == 4) {
    asm volatile("ld.global.L2::128B.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(from));
  } else {
    asm volatile("ld.global.L2::128B.v2.b32 {%0, %1}, [%2];"
                 : "=r"(words[0]), "=r"(words[1])
                 : "l"(from));
  }
}

/// Starts to copy 4, 8 or 16 aligned bytes to shared memory, without a register.
template <int kBytes>
LW_INLINE void CopyAsync(void* to, const void* from) {
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(SharedAddress(to)), "l"(from));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(SharedAddress(to)), "l"(from),
                 "n"(kBytes));
  }
}

/// Ends a group of this thread's copies, which may be empty.
LW_INLINE void CommitCopies() { asm volatile("cp.async.commit_group;"); }

/// Waits for all but the last `kPending` groups. Other threads see them after a barrier.
template <int kPending>
LW_INLINE void WaitForCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// In what follows, a lane is 4 g + t, and the whole warp makes each call.

/// Lane 8 i + g names 16 bytes of shared memory, whose word t becomes `words[i]`.
LW_INLINE void LoadMatrices(const void* row, uint32_t (&words)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(SharedAddress(row)));
}

/// Adds the product of 16 rows by 8 columns of 16 signed bytes, modulo 2^32. A lane gives word t of
/// rows g and g + 8, and of column g. It has those rows' sums for columns 2 t and 2 t + 1.
LW_INLINE void MultiplyBytes(uint32_t a0, uint32_t a1, uint32_t b, uint32_t (&sums)[4]) {
  asm("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a0), "r"(a1), "r"(b));
}

/// The same for 32 bytes. `a[2]`, `a[3]` and `b1` are word t + 4.
LW_INLINE void MultiplyBytes(const uint32_t (&a)[4], uint32_t b0, uint32_t b1,
                             uint32_t (&sums)[4]) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

}  // namespace lw_internal::inline LW_ISA
#endif
