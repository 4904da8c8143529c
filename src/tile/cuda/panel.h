// An operand's part of one round, in shared memory, and how a block's threads share its filling.
//
// step    One word of k: a float, or four bytes.
// line    A row of a, or a column of b.
// round   The steps that a block takes between barriers.
// packet  Sixteen bytes, which is the most that one access moves.
#pragma once

#include "core/integers.h"
#include "cuda/elements.h"
#include "cuda/warp.h"

namespace lw_internal::tile::inline LW_ISA {

inline constexpr int kTileThreads = 128;

/// Warps stand `kDown` by `kAcross`, and each has `kWarpRows` by `kWarpCols` outputs.
template <int kDown, int kAcross, int kWarpRowsIs, int kWarpColsIs>
struct TileShape {
  static_assert(kDown * kAcross * kWarp == kTileThreads);
  static constexpr int kWarpRows = kWarpRowsIs, kWarpCols = kWarpColsIs;
  static constexpr int kRows = kDown * kWarpRows, kCols = kAcross * kWarpCols;

  static LW_INLINE int WarpRow() { return WarpIndex() / kAcross * kWarpRows; }
  static LW_INLINE int WarpCol() { return WarpIndex() % kAcross * kWarpCols; }
};
using ThinTile = TileShape<1, 4, 16, 32>;

/// Where a tile starts.
struct Corner {
  int64_t batch, row, col;
};

/// Which words are neighbours: those of a line, as in a; or those of a step, as in b.
enum class Along { kSteps, kLines };

/// The padding spreads neighbouring runs over the banks.
template <class WordIs, int kLinesIs, int kStepsIs, Along kAlong,
          int kPadding = 16 / sizeof(WordIs)>
struct alignas(16) Panel {
  using Word = WordIs;
  static constexpr int kLines = kLinesIs, kSteps = kStepsIs, kPacket = 16 / sizeof(Word);
  static constexpr bool kAlongSteps = kAlong == Along::kSteps;
  static constexpr int kRuns = kAlongSteps ? kLines : kSteps, kRun = kAlongSteps ? kSteps : kLines;

  Word words[kRuns][kRun + kPadding];

  LW_INLINE Word* At(int line, int step) {
    return kAlongSteps ? &words[line][step] : &words[step][line];
  }
};

/// A thread's `kCount` packets. They are at one place in runs that are `kJump` apart.
template <class Panel>
struct Packets {
  static constexpr int kInRun = Panel::kRun / Panel::kPacket, kJump = kTileThreads / kInRun;
  static constexpr int kCount = CeilDiv(Panel::kRuns, kJump);

  static LW_INLINE int Place() { return ThreadIndex() % kInRun * Panel::kPacket; }
  static LW_INLINE int Run() {
    const int run = ThreadIndex() / kInRun;
    // Eight lanes write together, and runs of 80 bytes meet no bank twice if they are four apart.
    return kInRun == 4 ? (run & ~7) | (run & 1) << 2 | (run >> 1 & 3) : run;
  }
  /// How many of them lie in the first `runs`.
  static LW_INLINE int CountWithin(int64_t runs) {
    return (static_cast<int>(Min(runs, Panel::kRuns)) + kJump - 1 - Run()) / kJump;
  }
  static LW_INLINE void* In(Panel& panel, int i) {
    return &panel.words[Run() + i * kJump][Place()];
  }

  /// Starts to copy the first `count`. `from` is the first, and its runs are `stride` bytes apart.
  static LW_INLINE void Copy(Panel& to, const char* from, int64_t stride, int count) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (i < count) CopyAsync<16>(In(to, i), from + i * kJump * stride);
    }
  }
};

/// A thread's `kCount` single words, where a warp's lanes should run along the steps of their
/// source, or along its lines.
template <class Panel>
struct Words {
  static_assert(Panel::kSteps == 16);
  static constexpr int kCount = Panel::kLines * Panel::kSteps / kTileThreads;

  /// Along steps, a warp takes a sector of each of four lines.
  LW_INLINE explicit Words(bool along_steps)
      : line(along_steps ? LaneIndex() / 8 + WarpIndex() / 2 * 4 : ThreadIndex() % Panel::kLines),
        step(along_steps ? LaneIndex() % 8 + WarpIndex() % 2 * 8 : ThreadIndex() / Panel::kLines),
        line_jump(along_steps ? 8 : 0),
        step_jump(along_steps ? 0 : kTileThreads / Panel::kLines) {}

  /// Sets each to `read(line, step)`, with up to `kMost` reads in flight.
  template <int kMost, class Read>
  LW_INLINE void Fill(Panel& to, const Read& read) const {
    constexpr int kTogether = Min(kMost, kCount);
#pragma unroll 1
    for (int first = 0; first < kCount; first += kTogether) {
      typename Panel::Word words[kTogether];
#pragma unroll
      for (int i = 0; i < kTogether; ++i)
        words[i] = read(line + (first + i) * line_jump, step + (first + i) * step_jump);
#pragma unroll
      for (int i = 0; i < kTogether; ++i) StoreAt(In(to, first + i), words[i]);
    }
  }

  LW_INLINE void* In(Panel& panel, int i) const {
    return panel.At(line + i * line_jump, step + i * step_jump);
  }

  int line, step, line_jump, step_jump;
};

/// A tile's sums, on their way to threads that each finish four neighbouring columns.
template <class Sum, class Shape>
using Results = Panel<Sum, Shape::kRows, Shape::kCols, Along::kSteps>;

}  // namespace lw_internal::tile::inline LW_ISA
