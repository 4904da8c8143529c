// Brings tensors of any strides to a kernel that maps dense arrays, one element at a time.
//
// tile     The elements that one call of the kernel takes: a stretch of each loop of the nest.
// staged   Copied to or from a buffer, because it is not dense within the tile.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "core/box.h"
#include "core/parallel.h"
#include "core/strided.h"

namespace lw_internal {

/// The tensors that a nest steps through: the inputs, then the outputs.
template <size_t kTensors>
struct Walked {
  std::array<void*, kTensors> data;
  std::array<int64_t, kTensors> bytes;  // Of an element. Zero for a tensor that is absent.
  size_t inputs;
};

template <size_t kTensors>
class Walk {
 public:
  /// The nest should follow an output's memory.
  Walk(const Nest<kTensors>& nest, const Walked<kTensors>& tensors, Transposer transpose)
      : nest_(nest), tensors_(tensors), transpose_(transpose) {}

  /// Calls `kernel(arrays, count)` with a dense array for each tensor, until all elements are done.
  /// `cost` is an element's work, as `SplitItems` counts it. Dense runs of at least `long_run`
  /// elements each get a call of their own; shorter ones are quicker to copy together.
  template <class Kernel>
  void Run(const Device& device, int64_t cost, int64_t long_run, const Kernel& kernel) {
    bool in_place = nest_.innermost().extent >= long_run || nest_.depth() == 1;
    for (size_t t = 0; t < kTensors; ++t)
      in_place &= tensors_.bytes[t] == 0 || nest_.innermost().strides[t] == 1;
    in_place ? RunInPlace(device, cost, kernel) : RunStaged(device, cost + kStagingCost, kernel);
  }

 private:
  using Extents = int64_t[LW_MAX_RANK];

  /// All tensors' buffers together. They leave half of L1 to the tensors themselves.
  static constexpr int64_t kBufferBytes = 16 << 10;
  /// Runs of elements are cut at multiples of this, which are whole cache lines of any type.
  static constexpr int64_t kGranule = 64;
  /// How far a tile goes along a transposed tensor's memory, so that it uses whole cache lines.
  static constexpr int64_t kAcross = 32;
  /// What copying adds to an element's work.
  static constexpr int64_t kStagingCost = 2;
  /// Each unit of work copies broadcast inputs afresh, so it takes this many tiles if it can.
  static constexpr int64_t kUnitTiles = 8;

  template <class Kernel>
  void RunInPlace(const Device& device, int64_t cost, const Kernel& kernel) const {
    const auto run = [&](const typename Nest<kTensors>::Steps& at, int64_t count) {
      void* arrays[kTensors];
      for (size_t t = 0; t < kTensors; ++t)
        arrays[t] = Advance(tensors_.data[t], at[t] * tensors_.bytes[t]);
      kernel(arrays, count);
    };
    ForEachRange(device, SplitItems(device, nest_.count(), cost, kGranule),
                 [&](int64_t, int64_t begin, int64_t end) { nest_.ForEachRun(begin, end, run); });
  }

  template <class Kernel>
  void RunStaged(const Device& device, int64_t cost, const Kernel& kernel) {
    buffered_ =
        kBufferBytes / std::reduce(tensors_.bytes.begin(), tensors_.bytes.end()) & -kGranule;
    const Split elements = SplitItems(device, nest_.count(), cost, kGranule);
    const int64_t tiles = ShapeTiles(Min(elements.step, buffered_));
    const int64_t tasks = Min(tiles, elements.tasks);
    const int64_t units =
        tasks == 1 ? 1 : tasks * std::clamp<int64_t>(tiles / tasks / kUnitTiles, 1, 16);
    const auto start = [&](int64_t unit) {
      return tiles / units * unit + Min(unit, tiles % units);
    };
    ForEachUnit(device, tasks, units,
                [&](int64_t, int64_t unit) { RunTiles(start(unit), start(unit + 1), kernel); });
  }

  /// The loop that takes a tensor's shortest steps, unless the innermost does not move it at all.
  int NearestLoop(size_t t) const {
    int nearest = nest_.depth() - 1;
    for (int i = nearest - 1; i >= 0; --i) {
      const int64_t step = std::abs(nest_.loop(i).strides[t]);
      if (step != 0 && step < std::abs(nest_.loop(nearest).strides[t])) nearest = i;
    }
    return nearest;
  }

  /// Sets `tile_` to hold at most `capacity` elements, and returns the number of tiles.
  int64_t ShapeTiles(int64_t capacity) {
    const int depth = nest_.depth();
    const bool fits = nest_.count() <= capacity;
    for (int i = 0; i < depth; ++i) tile_[i] = fits ? nest_.loop(i).extent : 1;
    if (fits) return 1;
    int64_t size = 1;
    const auto grow = [&](int i, int64_t extent) {
      size = size / tile_[i] * extent;
      tile_[i] = extent;
    };
    for (size_t t = 0; t < kTensors; ++t) {
      const int i = NearestLoop(t);
      if (i == depth - 1 || tile_[i] > 1) continue;
      grow(i, std::min({nest_.loop(i).extent, kAcross, Max(capacity / size / 16, 1)}));
    }
    for (int i = depth - 1; i >= 0; --i) {
      const int64_t room = capacity / (size / tile_[i]), extent = nest_.loop(i).extent;
      grow(i, extent <= room ? extent : room < kGranule ? room : room & -kGranule);
      if (extent > room) break;
    }
    int64_t tiles = 1;
    for (int i = 0; i < depth; ++i) tiles *= CeilDiv(nest_.loop(i).extent, tile_[i]);
    return tiles;
  }

  /// A corner is where a tile starts along each loop. This one starts as zeros.
  void MoveToTile(int64_t index, Extents& corner) const {
    for (int i = nest_.depth() - 1; index > 0; --i) {
      const int64_t tiles = CeilDiv(nest_.loop(i).extent, tile_[i]);
      corner[i] = index % tiles * tile_[i];
      index /= tiles;
    }
  }

  void MoveToNextTile(Extents& corner) const {
    for (int i = nest_.depth() - 1; i >= 0; --i) {
      corner[i] += tile_[i];
      if (corner[i] < nest_.loop(i).extent) return;
      corner[i] = 0;
    }
  }

  /// Out of line, so that its buffers are on the stack only once.
  template <class Kernel>
  [[gnu::noinline]] void RunTiles(int64_t begin, int64_t end, const Kernel& kernel) const {
    alignas(kAlignment) char buffers[kBufferBytes];
    Extents corner = {}, extents = {}, pitches = {};  // The last are the buffers'.
    MoveToTile(begin, corner);
    typename Nest<kTensors>::Steps held = {};  // Each tensor's offset in the last tile.
    const auto box = [&](size_t t) {
      Box loops;
      for (int i = 0; i < nest_.depth(); ++i)
        loops.Push(extents[i], {nest_.loop(i).strides[t], pitches[i]});
      return loops;
    };
    for (int64_t index = begin; index < end; ++index, MoveToNextTile(corner)) {
      typename Nest<kTensors>::Steps at = {};
      std::array<bool, kTensors> staged = {};
      int64_t count = 1;
      bool same_shape = true;
      for (int i = nest_.depth() - 1; i >= 0; --i) {
        const auto& [whole, strides] = nest_.loop(i);
        const int64_t extent = std::min(tile_[i], whole - corner[i]);
        for (size_t t = 0; t < kTensors; ++t) {
          at[t] += corner[i] * strides[t];
          staged[t] |= extent > 1 && strides[t] != count && tensors_.bytes[t] != 0;
        }
        same_shape &= extents[i] == extent;
        extents[i] = extent;
        pitches[i] = count;
        count *= extent;
      }
      void *memory[kTensors], *arrays[kTensors];
      char* buffer = buffers;
      for (size_t t = 0; t < kTensors; buffer += buffered_ * tensors_.bytes[t++]) {
        memory[t] = Advance(tensors_.data[t], at[t] * tensors_.bytes[t]);
        arrays[t] = staged[t] ? buffer : memory[t];
        // An input that is broadcast may be in its buffer already.
        if (staged[t] && t < tensors_.inputs && !(same_shape && at[t] == held[t]))
          GatherBox(box(t), memory[t], buffer, tensors_.bytes[t], transpose_);
      }
      held = at;
      kernel(arrays, count);
      for (size_t t = tensors_.inputs; t < kTensors; ++t) {
        if (staged[t]) ScatterBox(box(t), arrays[t], memory[t], tensors_.bytes[t], transpose_);
      }
    }
  }

  const Nest<kTensors>& nest_;
  Walked<kTensors> tensors_;
  Transposer transpose_;
  int64_t buffered_ = 0;  // The elements in each buffer.
  Extents tile_ = {};
};

}  // namespace lw_internal
