#include "ops/conv/fp/copies.h"

#include <cstring>

#include "core/assume.h"
#include "core/parallel.h"
#include "ops/conv/fp/points.h"

namespace lw_internal::conv::fp {
namespace {

struct Tap {
  int64_t row, col, input;
  int64_t run;  // How many k from here on are evenly spaced in the filter.
};

Tap TapAt(const Filter& f, const Phase& phase, int64_t k) {
  const int64_t index = k / f.inputs, input = k % f.inputs;
  const int64_t row = index / phase.cols.taps, col = index % phase.cols.taps;
  const int64_t* strides = f.weights.strides;
  const int64_t line = phase.cols.taps * f.inputs;
  const bool joins_cols =
      phase.cols.taps == 1 || phase.cols.tap_step * strides[2] == f.inputs * strides[3];
  const bool joins_rows = joins_cols && phase.rows.tap_step * strides[1] == line * strides[3];
  const int64_t run = joins_rows ? INT64_MAX : joins_cols ? line - k % line : f.inputs - input;
  return {phase.rows.Tap(row), phase.cols.Tap(col), input, run};
}

/// `rows` lines of a packed filter's outputs [col, col + cols), which may straddle two panels.
void CopyLines(const Filter& f, const Tap& tap, int64_t rows, int64_t col, int64_t cols, char* to) {
  const char* from = f.At(col, tap.row, tap.col, tap.input);
  if (col % kPanel == 0) {
    std::memcpy(to, from, static_cast<size_t>(rows * kLineBytes));
    return;
  }
  const int64_t first = Min(cols, kPanel - col % kPanel);
  const char* rest = first < cols ? f.At(col + first, tap.row, tap.col, tap.input) : from;
  std::memset(to, 0, static_cast<size_t>(rows * kLineBytes));
  for (int64_t at = 0; at < rows * kLineBytes; at += kLineBytes) {
    std::memcpy(to + at, from + at, static_cast<size_t>(4 * first));
    std::memcpy(to + at + 4 * first, rest + at, static_cast<size_t>(4 * (cols - first)));
  }
}

void PackLines(const floats::Kernels& copies, const Filter& f, const Tap& tap, int64_t rows,
               int64_t col, int64_t cols, char* to) {
  const Matrix from = {f.At(col, tap.row, tap.col, tap.input), f.weights.strides[3],
                       f.weights.strides[0], f.weights.dtype};
  if (from.dtype == LW_F32) return copies.pack(from, rows, cols, kPanel, 1, false, to);
  LW_ASSUME(rows <= kChainLength);
  alignas(kAlignment) char halves[kChainLength * kPanel * 2];
  copies.pack(from, rows, cols, kPanel, 1, false, halves);
  copies.convert({halves, 0, 2, from.dtype}, 1, rows * kPanel, rows * kPanel, Form::kF32, to, 0);
}

}  // namespace

void CopyPixels(const floats::Kernels& copies, const Matrix& from, int64_t pixels, int64_t count,
                float* to, int64_t pitch) {
  char* const bytes = reinterpret_cast<char*>(to);
  if (from.has_dense_rows() || count == 1) {
    const bool touch = pitch == count && from.row_stride == count * from.element();
    const int64_t length = touch ? pixels * count : count;
    return copies.convert(from, touch ? 1 : pixels, length, length, Form::kF32, bytes, 4 * pitch);
  }
  if (from.dtype == LW_F32) return copies.pack(from, pixels, count, pitch, 1, false, bytes);
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel)
      to[pixel * pitch + i] = ReadFloat(from.At(pixel, i), from.dtype, 0);
  }
}

Panels PanelsInPlace(const Filter& f, const Phase& phase, const WeightBlock& block) {
  if (!f.is_packed || block.col % kPanel != 0) return {};
  const Tap tap = TapAt(f, phase, block.k);
  if (tap.run < block.depth) return {};
  return {f.At(block.col, tap.row, tap.col, tap.input), block.cols, kLineBytes,
          f.weights.strides[0]};
}

Panels CopyPanels(const floats::Kernels& copies, const Filter& f, const Phase& phase,
                  const WeightBlock& block, char* to, int64_t panel_stride) {
  for (int64_t done = 0, rows = 0; done < block.depth; done += rows) {
    const Tap tap = TapAt(f, phase, block.k + done);
    rows = Min(tap.run, block.depth - done);
    for (int64_t col = 0; col < block.cols; col += kPanel) {
      char* const lines = to + col / kPanel * panel_stride + done * kLineBytes;
      const int64_t cols = Min(kPanel, block.cols - col);
      f.is_packed ? CopyLines(f, tap, rows, block.col + col, cols, lines)
                  : PackLines(copies, f, tap, rows, block.col + col, cols, lines);
    }
  }
  return {to, block.cols, kLineBytes, panel_stride};
}

void PackOnCpu(const Device& device, const Filter& plain, const FloatFilterLayout& layout,
               char* body) {
  const floats::Kernels& copies = SelectKernels(device, floats::kBuilds);
  const Filter packed = PackedFilter(layout, body);
  const Phase all = {{{0, 0, plain.height, 1, 1, 0}}, {{0, 0, plain.width, 1, 1, 0}}};
  const int64_t depth = plain.height * plain.width * plain.inputs;
  const int64_t chains = CeilDiv(depth, kChainLength);
  ForEachRange(
      device, layout.panels() * chains, 2 * kChainLength * kPanel, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t k = i % chains * kChainLength, col = i / chains * kPanel;
          CopyPanels(copies, plain, all,
                     {k, Min(kChainLength, depth - k), col, Min(kPanel, plain.outputs - col)},
                     packed.At(col, 0, 0, 0) + k * kLineBytes, 0);
        }
      });
  if (layout.tile() == 0) return;
  const Filter transformed = Transformed(packed, layout.tile());
  const int64_t line_work = 4 * transformed.height * transformed.width * kPanel;
  ForEachRange(device, layout.panels() * plain.inputs, line_work, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line)
      TransformWeights<kPanel>(packed, transformed, line / plain.inputs * kPanel,
                               line % plain.inputs);
  });
}

}  // namespace lw_internal::conv::fp
