// One block of Winograd's tiles, on its way from a patch to sums. Each point is a product of its
// own, with a row for each tile, over all the filter's rows.
#pragma once

#include "ops/conv/plan.h"

namespace lw_internal::conv {

class Tiles {
 public:
  Tiles(const Plan& plan, const PixelBlock& block, char* scratch);

  /// For up to a panel of four vectors of outputs.
  void Multiply(int64_t first, int64_t cols) const;

  /// The block's rows of pixels, image by image.
  int64_t lines() const { return block_.images.count * block_.rows.count; }
  /// Writes some lines' sums, plus `starts`, to `to` plus each pixel's offset.
  void Write(Range lines, int64_t cols, const int32_t* starts, char* to,
             const int64_t* offsets) const;

 private:
  void FindRows(const char** rows, int64_t* sums_offsets) const;
  void PrepareWeights(int64_t first, int64_t cols, Range steps, int64_t* step_offsets) const;

  const Plan& plan_;
  const PixelBlock& block_;
  char* scratch_;
  int64_t across_, count_, panel_bytes_;
};

}  // namespace lw_internal::conv
