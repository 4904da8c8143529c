// Feeding a convolution's rows: each is a pixel's window, read from the image where it lies.
#pragma once

#include "cuda/divisor.h"
#include "tile/cuda/panel.h"
#include "tile/image.h"

namespace lw_internal::tile::inline LW_ISA {

/// k runs by tap row, tap column and then the `words` of a pixel's channels.
class Windows {
 public:
  struct Tap {
    int64_t row, col;  // From the window's first.
    int64_t word;
  };

  Windows(const Axis& down, const Axis& across, int64_t batch, int64_t tap_words)
      : rows(down),
        cols(across),
        words(tap_words),
        pixels(batch * rows.outputs * cols.outputs),
        steps(rows.taps * cols.taps * words),
        by_rows_(rows.outputs),
        by_cols_(cols.outputs),
        by_taps_(cols.taps),
        by_words_(words) {}

  LW_INLINE Pixel OutputAt(int64_t index) const {
    const int64_t col = by_cols_.Divide(index), row = by_rows_.Divide(index);
    return {index, row, col};
  }
  /// The input under a window's first tap. Windows beyond the last repeat it.
  LW_INLINE Pixel CornerAt(int64_t index) const {
    const Pixel pixel = OutputAt(Min(index, pixels - 1));
    return {pixel.image, rows.Input(pixel.row, 0), cols.Input(pixel.col, 0)};
  }
  LW_INLINE Tap TapAt(int64_t step) const {
    const int64_t word = by_words_.Divide(step), col = by_taps_.Divide(step);
    return {step * rows.dilation, col * cols.dilation, word};
  }
  LW_INLINE bool Has(int64_t row, int64_t col) const {
    return static_cast<uint64_t>(row) < static_cast<uint64_t>(rows.inputs) &&
           static_cast<uint64_t>(col) < static_cast<uint64_t>(cols.inputs);
  }

  Axis rows, cols;
  int64_t words, pixels, steps;

 private:
  Divisor by_rows_, by_cols_, by_taps_, by_words_;
};

/// For an image whose taps are whole, aligned packets of the panel's words. Rounds come in order.
template <class Panel>
class WindowsFeeder {
 public:
  /// `offset` leads to the group's first channel.
  LW_INLINE WindowsFeeder(const Windows& windows, const Image& x, int64_t offset, int64_t first)
      : windows_(windows), x_(x) {
#pragma unroll
    for (int i = 0; i < Own::kCount; ++i) {
      const Pixel corner = windows.CornerAt(first + Own::Run() + i * Own::kJump);
      offsets_[i] = offset + x.Offset(corner);
      CornerOf(i) = {corner.row, corner.col};
    }
  }

  /// The padding reads as one word, and steps beyond the last as another.
  LW_INLINE void Fill(Panel& to, int64_t first_step, uint32_t padding, uint32_t filler) {
    if (Own::Run() >= Panel::kLines) return;
    const int64_t step = first_step + Own::Place();
    if (step >= tap_end_) FindTap(step);
#pragma unroll
    for (int i = 0; i < Own::kCount; ++i) {
      if ((inside_ >> i & 1) != 0) {
        CopyAsync<16>(Own::In(to, i), x_.data + offsets_[i] + tap_offset_ + 4 * step);
      } else {
        StoreAt(Own::In(to, i), Quad<uint32_t>::Of(step < windows_.steps ? padding : filler));
      }
    }
  }

 private:
  using Own = Packets<Panel>;

  struct alignas(16) WindowCorner {
    int64_t row, col;
  };

  /// They are needed once for each tap, so they stay out of registers. Threads that share a line
  /// write the same.
  static LW_INLINE WindowCorner& CornerOf(int i) {
    __shared__ WindowCorner corners[Own::kCount * Own::kJump];
    return corners[Own::Run() + i * Own::kJump];
  }

  LW_INLINE void FindTap(int64_t step) {
    const Windows::Tap tap = windows_.TapAt(step);
    tap_end_ = step - tap.word + windows_.words;
    tap_offset_ = x_.Offset({0, tap.row, tap.col}) - 4 * (step - tap.word);
    inside_ = 0;
#pragma unroll
    for (int i = 0; i < Own::kCount; ++i) {
      if (step < windows_.steps &&
          windows_.Has(CornerOf(i).row + tap.row, CornerOf(i).col + tap.col))
        inside_ |= 1 << i;
    }
  }

  const Windows& windows_;
  const Image& x_;
  int64_t offsets_[Own::kCount];
  int64_t tap_end_ = 0, tap_offset_ = 0;
  int inside_ = 0;  // A bit for each line whose tap is within the image.
};

}  // namespace lw_internal::tile::inline LW_ISA
