// Where the micro-kernel's panels of b come from: in place, packed on the fly, or expanded from
// codes.
#pragma once

#include <cstdint>

#include "core/integers.h"
#include "core/packed_layout.h"
#include "tile/floats.h"
#include "tile/quantized.h"

namespace lw_internal::tile {

/// b, as the caller stores it.
struct Weights {
  Matrix matrix;             // If it is packed, only the first panel's address and the type.
  int64_t k = 0;             // Needed if it is packed.
  int64_t packed_width = 0;  // The columns in each of its panels; or zero if it is plain.
  const QuantizedLayout* codes = nullptr;
  void (*dequantize)(const quantized::Dequantizing&) = nullptr;  // With `codes`.
};

/// Rows [k, k + depth) of columns [col, col + cols).
struct WeightBlock {
  int64_t k, depth, col, cols;
};

/// One micro-kernel's way of reading b.
struct Reading {
  Reading(const floats::Kernels& floats, const MicroKernel& micro_kernel, lw_dtype b, bool as_it_is)
      : copies(&floats),
        kernel(&micro_kernel),
        tile(micro_kernel.shape()),
        word(micro_kernel.interleave * ElementBytes(b)),
        in_place(as_it_is) {}

  /// Gives the products to a kernel of `tile/outer.h`, in panels of the same width.
  void UseOuter(const MicroKernel& outer) {
    kernel = &outer;
    tile.mr = tile.tall_mr = outer.shape().mr;
    tile.wide_nr = tile.nr;
    is_outer = true;
  }

  int64_t Steps(int64_t depth) const {
    return (depth + kernel->interleave - 1) >> (kernel->interleave / 2);
  }
  bool needs_buffer() const { return !in_place || kernel->widen != nullptr; }

  /// For a block of this size.
  int64_t BufferBytes(int64_t depth, int64_t cols) const {
    return WideBytes(depth, cols) + (in_place ? 0 : Padded(cols) * Steps(depth) * word);
  }

  /// Makes the block ready for the micro-kernel, in `buffer` if need be.
  Panels Prepare(const Weights& b, const WeightBlock& block, char* buffer) const;

  /// What `Prepare` returned, if it needed the buffer.
  Panels InBuffer(const WeightBlock& block, const char* buffer) const;

  /// The runs of memory that `Prepare` would read.
  Prefetcher Runs(const Weights& b, const WeightBlock& block) const;

  const floats::Kernels* copies;
  const MicroKernel* kernel;
  TileShape tile;
  int64_t word;   // The bytes in one step of one column.
  bool in_place;  // b is packed for this tile, or has the layout that the kernel reads.
  bool is_outer = false;

 private:
  int64_t Padded(int64_t cols) const { return (cols + tile.nr - 1) & -tile.nr; }
  int64_t WideBytes(int64_t depth, int64_t cols) const {
    return kernel->widen == nullptr ? 0 : 2 * Padded(cols) * (Steps(depth) + 1) * word;
  }
  const char* PackedAt(const Weights& b, int64_t k, int64_t col) const;
  void Repack(const Weights& b, const WeightBlock& block, char* buffer) const;
};

}  // namespace lw_internal::tile
