// Finding a stream's chunks. Each one's length says where the next lies, so the walk is serial, and
// it bounds the speed of a stream of short chunks. A block therefore brings the stream to shared
// memory a window at a time, where a hop takes a tenth of the wait.
#pragma once

#include "cuda/elements.h"
#include "cuda/warp.h"
#include "ops/rans/stream.h"

namespace lw_internal::rans::inline LW_ISA {

inline constexpr int kWalkers = 512;

struct ChunkRange {
  int64_t first, end;
};

/// By a whole block. Moves `next` past those chunks, and notes where the first `most` start.
LW_INLINE Flaw WalkChunks(const Header& header, ChunkRange chunks, const uint8_t*& next,
                          const uint8_t* end, const uint8_t** starts, int64_t most) {
  constexpr int kPacket = 16, kEach = 4, kWindow = kWalkers * kEach * kPacket, kLongestLength = 8;
  using Bytes = Packet<uint8_t, kPacket>;
  struct Place {
    int64_t index;
    const uint8_t* next;
    Flaw flaw;
  };
  __shared__ Bytes window[kWindow / kPacket];
  __shared__ Place reached;

  Place at = {chunks.first, next, Flaw::kNone};
  while (at.index < chunks.end && at.flaw == Flaw::kNone) {
    // The window starts at an aligned address, up to 15 bytes early. Those are not read.
    const auto skipped = static_cast<int>(reinterpret_cast<uintptr_t>(at.next) % kPacket);
    const auto held = static_cast<int>(Min(end - at.next, kWindow - skipped));
    auto* const copy = reinterpret_cast<uint8_t*>(window) + skipped;
    const int head = static_cast<int>(Min(kPacket - skipped, held)),
              packets = (held - head) / kPacket;
#pragma unroll
    for (int turn = 0; turn < kEach; ++turn) {
      if (const int i = turn * kWalkers + ThreadIndex(); i < packets)
        CopyAsync<kPacket>(copy + head + i * kPacket, at.next + head + i * kPacket);
    }
    if (const int i = ThreadIndex() + (ThreadIndex() < head ? 0 : packets * kPacket); i < held)
      copy[i] = at.next[i];
    CommitCopies();
    WaitForCopies<0>();
    __syncthreads();
    if (ThreadIndex() == 0) {
      const int64_t left = end - at.next;
      int64_t offset = 0;
      while (at.index < chunks.end && at.flaw == Flaw::kNone &&
             (held == left || offset + kLongestLength <= held)) {
        if (at.index - chunks.first < most) starts[at.index - chunks.first] = at.next + offset;
        Input in(copy + offset, copy + held);
        const uint64_t length = in.TakeChunkLength(header, at.index++);
        offset = in.next() - copy;
        const bool fits = length <= static_cast<uint64_t>(left - offset);
        offset = fits ? offset + static_cast<int64_t>(length) : left;
        at.flaw = fits || in.flaw() != Flaw::kNone ? in.flaw() : Flaw::kTruncated;
      }
      reached = {at.index, at.next + offset, at.flaw};
    }
    __syncthreads();
    at = reached;
  }
  next = at.next;
  return at.flaw;
}

}  // namespace lw_internal::rans::inline LW_ISA
