// What src/cuda/ptx.h asks of a GPU.
#pragma once

#include <cstdint>

#include "shim.h"

void* SharedBytes();

[[gnu::always_inline]] inline void NoteAccess(const void* address, int bytes) {
  if (lanewise::shim::settings.counts_accesses) lanewise::shim::RecordAccess(address, bytes);
}

[[gnu::always_inline]] inline void LoadFromLine(const void* from, uint32_t (&words)[4], int count) {
  NoteAccess(from, 4 * count);
  if (reinterpret_cast<uintptr_t>(from) % (4 * count) != 0)
    lanewise::shim::Die("a load is misaligned");
  for (int i = 0; i < count; ++i) words[i] = static_cast<const uint32_t*>(from)[i];
}

template <int kBytes>
[[gnu::always_inline]] inline void CopyAsync(void* to, const void* from) {
  NoteAccess(to, kBytes);
  NoteAccess(from, kBytes);
  lanewise::shim::StartCopy(to, from, kBytes);
}
void CommitCopies();
template <int kPending>
void WaitForCopies() {
  lanewise::shim::FinishCopies(kPending);
}

void LoadMatrices(const void* row, uint32_t (&words)[4]);
void MultiplyBytes(uint32_t a0, uint32_t a1, uint32_t b, uint32_t (&sums)[4]);
void MultiplyBytes(const uint32_t (&a)[4], uint32_t b0, uint32_t b1, uint32_t (&sums)[4]);
