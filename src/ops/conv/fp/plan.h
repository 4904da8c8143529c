// How a direct convolution is cut into units. A unit is a box of one phase's pixels, by a block of
// one group's outputs. Depthwise layers count as one group.
#pragma once

#include "ops/conv/fp/patch.h"
#include "ops/conv/fp/writer.h"

namespace lw_internal::conv::fp {

struct Blocking {
  Blocking(const Device& device, const Layer& layer, int64_t lanes);

  /// The floats between a patch's pixels, if its block has this many outputs.
  int64_t PitchFor(int64_t cols) const;
  int64_t PatchPixels(const Pixel& extents) const;
  /// The most that a patch for such a box can take.
  int64_t PatchBytes(const Pixel& extents, int64_t cols) const;

  bool is_depthwise;
  int64_t groups, inputs, outputs;  // The last two are a group's.
  Axis down, across;                // As large as any phase's.
  bool is_planar;                   // Pixels lie across the lanes.
  Pixel box, boxes;                 // Its extents, and how many cover a phase.
  Partition partition;              // Its batches are groups and phases, and its rows are boxes.
};

struct Plan : Blocking {
  Plan(const Device& device, const Layer& layer);

  Helpers helpers;
  ScratchLayout scratch;
  Writer::Room writer;
  // A task's other parts. Depthwise layers use `offsets` and `pointers` for columns and rows.
  int64_t patch, panels, offsets, pointers, zeros;
  int64_t plane_pitch, planes, plane_sums;  // The first is in floats.
};

}  // namespace lw_internal::conv::fp
