// One task's tile, and the steps that take a region of the tensors through it.
#pragma once

#include <cstdint>

#include "core/parallel.h"
#include "ops/softmax/kernel.h"

namespace lw_internal::softmax {

/// Elements [begin, begin + count) of neighbouring rows in the innermost loop.
struct Region {
  Rows::Steps at;
  int64_t rows;
  int64_t begin;
  int64_t count;
};

/// The work of a row's reductions, as `SplitItems` counts it.
inline constexpr int64_t kRowWork = 16;

/// Tasks either split the rows, or all share the pieces of one tile at a time.
struct RowTasks {
  Split split;
  int64_t sharers = 1;
};

/// The shape of a problem's tiles.
struct Tiling {
  /// A tile holds up to `longest` elements of each of its rows.
  explicit Tiling(const Problem& problem, int64_t longest = kPiece);

  bool across;       // See `Tile`.
  bool interleaved;  // Rows share cache lines, so a task should take `kPadding` of them at a time.
  bool plain;        // x is dense f32 and holds the logits as they are.
  int64_t rows;
  int64_t pitch;
  int64_t cost;  // An element's work, as `SplitItems` counts it.
  int64_t tile_bytes;
  int64_t bytes;  // Of scratch for one worker: the tile, and room to gather any strided tensor.
};

class Worker {
 public:
  Worker(const Problem& problem, const Kernels& kernels, const Tiling& tiling, void* scratch)
      : problem_(problem), kernels_(kernels), tiling_(tiling), scratch_(scratch) {}

  /// Moves on to a region. If x is `plain`, the tile then points at its logits without a `Read`.
  void Select(const Region& region);

  /// Fills the tile with logits, and finds `max`.
  void Read();

  /// Finds `sum`. The terms go to `terms`, which may be null or the tile. With `will_write`, the
  /// region's part of y is fetched meanwhile.
  void Sum(float* terms, bool will_write);

  /// Prepares to write, given the whole rows' maxima and their sums in the terms' units.
  void PrepareEpilogue(const PerRow& row_max, const PerRow& row_sum) {
    kernels_.prepare_epilogue(problem_, region_.rows, row_max, row_sum, epilogue_);
  }

  /// From `terms`, laid out like the tile, or if that is null from the logits.
  void Write(const float* terms);
  void WriteLogSumExp();

  /// In place of `Sum` and `Write`, for one dense f32 row.
  void Stream();

  /// All the steps at once, if the rows are plain f32 and very short. Otherwise it returns false.
  bool TryAsShort();

  float* tile() const { return tile_.data; }

  PerRow max;
  PerRow sum;

 private:
  /// The region's part of one tensor.
  struct View {
    void* data;
    lw_dtype dtype;
    int64_t pitch;
    int64_t step;
  };

  View ViewOf(Role role) const;
  static Box BoxOf(const Tile& tile, const View& view);
  Lines Gathered(Role role) const;
  void Write(const Tile& tile, const View& y) const;
  PrefetchLines NextInput() const;
  void ClampInfinities();
  void* staging() const;

  const Problem& problem_;
  const Kernels& kernels_;
  const Tiling& tiling_;
  void* scratch_;
  Region region_;
  Tile tile_;
  Epilogue epilogue_;
};

}  // namespace lw_internal::softmax
