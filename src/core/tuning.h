// What is fast on one family of CPU cores. The ISA says which instructions may run; a tuning says
// how to cut up the work. No value here can change a bit of a result. `dispatch/tuning.cc` has the
// table.
#pragma once

#include <cstdint>

namespace lw_internal {

/// How a product of one row reads GGUF's blocks from memory. One stream does not keep enough lines
/// in flight, so the panels are cut into runs, which are read in turns.
struct RowReading {
  static constexpr int kMostStreams = 4;

  int32_t streams = kMostStreams;
  int32_t ahead_bytes = 768;       // In each stream; but at least a block.
  bool long_blocks_to_l1 = false;  // Blocks of 256 weights otherwise wait in L2.
};

struct Tuning {
  char name[16];

  // Sizes that follow the caches, in bytes.
  int64_t near_bytes;        // A b that spans no more is read in place, since a copy would not pay.
  int64_t far_bytes;         // A larger b does not stay in L2 between calls, so it is prefetched.
  int64_t block_bytes;       // One packed block of b. It leaves room in L2 for the next.
  int64_t thin_block_bytes;  // The same up to `few_rows`, which mostly wait for the next block.

  // GEMM.
  int64_t thin_rows = 24;  // Up to this m, reading b takes longer than the arithmetic.
  int64_t few_rows = 256;
  int64_t stream_rows = 4;     // Up to this m, hardware prefetches better than software does.
  int64_t widening_rows = 32;  // Beyond this m, it pays to widen b beforehand.
  int64_t run_bytes = 2048;    // Memory streams well in runs of this length.
  int64_t most_mc = 768;  // With this many rows, packing b again for each block costs under 2%.
  int64_t most_nc = 1024;
  int64_t task_work = 1 << 18;  // Multiply-adds that pay for waking a thread: a few microseconds.

  // `tile/outer.h` takes products whose m, n and k each reach the first, and together the second.
  int64_t outer_extent = 16;
  int64_t outer_work = 1 << 17;

  // GEMM with quantised weights. Each block of rows reads all the weights again.
  int64_t quantized_mc = 128;
  int64_t quantized_nc = 256;
  int64_t quantized_row_nc = 2048;  // One row needs long runs of memory.
  RowReading gguf_row = {};

  // Convolution. Each block of pixels expands the filter again, so larger ones are faster.
  int64_t conv_pixels = 128;
  int64_t conv_patch_bytes = 128 << 10;  // A block's inputs stay in L2.
  int64_t conv_kc_bytes = 20 << 10;      // A tile's expanded weights stay in L1.
  // What one step of a vector costs, where a table look-up and its addition cost 8. On x86, fewer
  // ports take dot products than shuffles.
  int64_t byte_dot_cost = 5;
  int64_t shorts_cost = 8;
  int64_t winograd_bytes = 48 << 10;  // The sums of a block of Winograd's tiles.
  int64_t winograd_cost = 160;  // Of a tile's transforms, for each point, where a step costs 32.

  // Float convolution. Each block of pixels reads the filter again, and each block of outputs the
  // image. A block's sums, and one chain of its inputs, stay in L2.
  int64_t float_conv_pixels = 200;
  int64_t float_conv_nc = 256;
  int64_t float_patch_bytes = 2 << 20;  // A block's inputs, copied or transformed.
  int64_t winograd_tiles = 48;          // Of 4x4; it takes twice as many of 2x2.
  int64_t winograd_nc = 64;             // The outputs whose products are transformed together.

  // Attention. More rows share each packing of keys; their queries and outputs take this much.
  int64_t attention_rows_bytes = 1 << 20;
};

}  // namespace lw_internal
