#include "tile/weights.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/assume.h"

namespace lw_internal::tile {

Panels Reading::Prepare(const Weights& b, const WeightBlock& block, char* buffer) const {
  const auto [k, depth, col, cols] = block;
  const Matrix& matrix = b.matrix;
  const int64_t nr = tile.nr, step_stride = nr * word;
  LW_ASSUME(k % kernel->interleave == 0);
  char* const copy = buffer + WideBytes(depth, cols);
  Panels panels = {copy, cols, step_stride, step_stride * Steps(depth)};
  if (in_place && b.packed_width != 0) {
    LW_ASSUME(b.packed_width == nr && col % nr == 0);
    panels = {PackedAt(b, k, col), cols, step_stride, step_stride * Steps(b.k)};
  } else if (in_place) {
    panels = {matrix.At(k, col), cols, matrix.row_stride, nr * matrix.col_stride, false};
  } else if (b.codes != nullptr) {
    b.dequantize({*b.codes, matrix.data, k, depth, col, cols, nr, reinterpret_cast<float*>(copy)});
  } else if (b.packed_width != 0) {
    Repack(b, block, copy);
  } else {
    copies->pack(matrix.From(k, col), depth, cols, nr, kernel->interleave, true, copy);
  }
  if (kernel->widen == nullptr) return panels;
  kernel->widen(panels, Steps(depth), buffer);
  return InBuffer(block, buffer);
}

Panels Reading::InBuffer(const WeightBlock& block, const char* buffer) const {
  const int64_t widens = kernel->widen != nullptr ? 1 : 0, step_stride = tile.nr * word << widens;
  return {buffer, block.cols, step_stride, step_stride * (Steps(block.depth) + widens)};
}

Prefetcher Reading::Runs(const Weights& b, const WeightBlock& block) const {
  const auto [k, depth, col, cols] = block;
  const auto runs = [](const char* start, int64_t run_bytes, int64_t pitch, int64_t count) {
    if (pitch == run_bytes) run_bytes *= std::exchange(count, 1);  // Runs that touch are one.
    return Prefetcher{reinterpret_cast<uintptr_t>(start), 0, run_bytes, pitch, count, 0};
  };
  if (const int64_t step = b.packed_width * word; step != 0) {
    return runs(PackedAt(b, k, col), Steps(depth) * step, Steps(b.k) * step,
                CeilDiv(cols, b.packed_width));
  }
  const Matrix& m = b.matrix;
  if (m.has_dense_rows()) return runs(m.At(k, col), cols * m.element(), m.row_stride, depth);
  return m.has_dense_cols() ? runs(m.At(k, col), depth * m.element(), m.col_stride, cols)
                            : Prefetcher();
}

const char* Reading::PackedAt(const Weights& b, int64_t k, int64_t col) const {
  const int64_t width = b.packed_width, within = col % width;
  return b.matrix.data + ((col - within) * Steps(b.k) + Steps(k) * width + within) * word;
}

/// Copies from panels that were packed for another tile width.
void Reading::Repack(const Weights& b, const WeightBlock& block, char* buffer) const {
  const int64_t from_width = b.packed_width, to_width = tile.nr, steps = Steps(block.depth),
                cols = block.cols;
  if (cols % to_width != 0) {
    std::memset(buffer + cols / to_width * to_width * steps * word, 0,
                static_cast<size_t>(to_width * steps * word));
  }
  for (int64_t col = 0, count = 0; col < cols; col += count) {
    const int64_t to_col = col % to_width;
    count = std::min({from_width - (block.col + col) % from_width, to_width - to_col, cols - col});
    const char* from = PackedAt(b, block.k, block.col + col);
    char* to = buffer + ((col - to_col) * steps + to_col) * word;
    for (int64_t step = 0; step < steps; ++step) {
      std::memcpy(to + step * to_width * word, from + step * from_width * word,
                  static_cast<size_t>(count * word));
    }
  }
}

}  // namespace lw_internal::tile
