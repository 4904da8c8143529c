// Output channels lie across the lanes. A step takes a few input channels of one tap: the
// activations' part is broadcast, and the weights' part is a vector. There is no im2col, only a
// patch of the input in the form that the steps want.
//
// Groups with few outputs would leave most lanes idle. So the per-lane methods put a whole panel of
// groups across the lanes, and *spread* the patch until each lane has its own group's channels.
// Where the filter itself has few outputs, they *fold* neighbouring pixels across the lanes too.
#pragma once

#include <cstdint>

#include "core/build.h"
#include "ops/conv/problem.h"
#include "ops/conv/winograd.h"
#include "tile/micro_kernel.h"

namespace lw_internal::conv {

/// The arithmetics of `tile/arithmetic/codes-inl.h`.
enum Method {
  kTable,      // A few channels pick a row of a table. The patch holds the rows' offsets.
  kBytes,      // Four channels, multiplied as bytes.
  kPairs,      // The same, where no more than two products fit in 16 bits.
  kShorts,     // Two channels, multiplied as 16-bit integers.
  kDepthwise,  // Per lane: one channel.
  kGrouped,    // Per lane: four channels, or two without a dot instruction.
  kMethods
};

/// How codes become the operands of steps.
struct Scheme {
  Method method;
  bool per_lane;
  int64_t channels;    // In one step.
  int64_t inputs;      // In one tap.
  int64_t merged;      // So many neighbouring taps count as one, if that fills the steps better.
  int64_t steps;       // In one such tap.
  int64_t step_bytes;  // In the patch; or once it is spread, for each lane.
  int64_t period;      // Narrow sums are widened after this many steps.
  int activation_bits, weight_bits;
  int lowest, span;  // Steps take each activation less `lowest`, so it runs from zero to `span`.
  int zero;          // The zero point, likewise.
  int largest_weight, largest_product;
  int64_t step_cost;  // For one vector, in sixteenths of an instruction.

  // For tables. The last step of a tap has a table of its own if it lacks some channels.
  int row_bytes, last_table, table_bytes;

  // For the others. An activation is its code's level, if there are levels, less `lowest`.
  bool has_levels;
  uint8_t flip;  // 128 if it then loses that too, to be signed.
  uint8_t levels[16];
  uint8_t weights[16];  // By stored code, below 8 bits.
};

/// Pixels of x, each with dense channels.
struct Pixels {
  const uint8_t* first;
  int64_t pixels, stride, channels;
  int64_t readable;  // So many bytes from `first` on are all part of x.
  char* to;          // Up to two vectors beyond the last pixel are overwritten.
  int64_t to_stride;
};

/// How a step's bytes for each lane are picked from a patch. A piece is one shuffle of 16 bytes.
struct Shuffle {
  int64_t pieces = 0;
  int64_t from[kPanelWidth], to[kPanelWidth];
  uint8_t indices[5 * kPanelWidth] = {};  // By byte of the step, within its piece.
};

/// Some steps of a filter, for some outputs. Only the last of their panels may be used in part.
struct FilterBlock {
  const Problem& problem;
  int64_t first, cols, first_step, steps;
  char* to;
};

struct Kernels {
  int table_entries;
  bool sums_bytes_narrowly;             // `kBytes` has 16-bit sums, and so needs small products.
  bool bytes_are_signed;                // `kBytes` wants 128 taken from the activations.
  MicroKernel micro_kernels[kMethods];  // Absent if this ISA has a better one for all it could do.

  /// Returns false if a code is outside its width.
  bool (*prepare)(const Scheme&, const Pixels&);
  void (*spread)(const Shuffle&, const Pixels&);
  void (*expand)(const Scheme&, const FilterBlock&);
  WinogradKernels winograd[2][2];  // For `kBytes` and `kShorts`; with 2 outputs and 4.
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::conv
