// Output channels lie across the lanes. A step takes a few input channels of one tap: the
// activations' part is broadcast, and the weights' part is a vector. There is no im2col, only a
// patch of the input in the form that the steps want.
#pragma once

#include <cstdint>

#include "core/build.h"
#include "ops/conv/problem.h"

namespace lw_internal::conv {

enum Form {
  /// The activations of a step pick a row of a table, and its weights index that row with a byte
  /// shuffle (after Ganji et al., "DeepGEMM", 2023). The patch holds 16-bit offsets of rows.
  kTable,
  kBytes,      // Four channels, multiplied as bytes.
  kHalves,     // Two channels, multiplied as 16-bit integers.
  kDepthwise,  // One channel, which differs between lanes.
  kForms
};

/// The most output channels that one pass covers.
inline constexpr int64_t kMaxSlab = 128;

/// How codes become the operands of steps.
struct Recipe {
  Form form;
  int64_t channels;    // In one step.
  int64_t inputs;      // In one tap.
  int64_t steps;       // In one tap.
  int64_t step_bytes;  // In the patch.
  int64_t period;      // Narrow sums are widened after this many steps.
  int activation_bits, weight_bits;

  // For tables. The last step of a tap has a table of its own if it lacks some channels.
  int row_bytes;
  int last_table;

  // For the others. An activation is its code's level, if there are levels, plus `offset`.
  bool has_levels;
  uint8_t offset;
  uint8_t levels[16];
  uint8_t weights[16];  // By stored code, below 8 bits.
};

/// Pixels of x, each with dense channels.
struct Codes {
  const uint8_t* first;
  int64_t pixels, stride, channels;
  int64_t readable;  // So many bytes from `first` on are all part of x.
  char* to;          // Up to two vectors beyond the last pixel are overwritten.
  int64_t to_stride;
};

/// Some steps of a filter, for some outputs. Only the last of their panels may be used in part.
struct Chunk {
  const char* lines;
  int64_t panel_bytes, tap_bytes;
  int64_t first_step, steps, cols;
  const int32_t* zero_points;  // Null, or to be subtracted here.
  char* to;
};

/// Adds one chunk's products to the sums of some pixels. It may take one more than `count`.
struct Tiles {
  const char* const* pixels;  // In the patch.
  int64_t count;
  const int64_t* offsets;  // From a pixel to each step's operand.
  int64_t steps, period, cols;
  const char* weights;
  const uint8_t* table;
  const int32_t* from;
  int64_t from_stride;
  char* to;  // Whole vectors are written.
  const int64_t* to_offsets;
};

struct Ending {
  const Problem* problem;
  int64_t first_channel, cols, count;
  int32_t* sums;  // Overwritten.
  int64_t sums_stride;
  const int32_t* window_sums;  // Null, or each pixel's sum of activations less their zero point.
  const int64_t *y, *codes, *residual;  // Each pixel's offset in bytes.
};

struct Method {
  void (*multiply)(const Tiles&);  // Null if this ISA has a better form for all it could do.
  int64_t tile_vectors;
  int cost;  // Of a step for one vector, in quarters of an instruction.
};

struct Kernels {
  int64_t (*vector_bytes)();
  int table_entries;
  bool sums_bytes_narrowly;  // `kBytes` has 16-bit sums, and so needs small products.
  bool bytes_are_signed;     // `kBytes` wants 128 taken from the activations.
  Method methods[kForms];

  /// Returns false if a code is outside its width.
  bool (*prepare)(const Recipe&, const Codes&);
  void (*expand)(const Recipe&, const Chunk&);
  /// The sum of the bytes, each after an exclusive or with `flip`. It reads whole vectors.
  uint32_t (*sum_bytes)(const char* bytes, int64_t count, uint8_t flip);
  void (*finish)(const Ending&);
};

extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::conv
