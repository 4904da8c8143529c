// Feeding panels from a matrix of any type, strides or packing.
#pragma once

#include <cstdlib>
#include <type_traits>

#include "core/packed_layout.h"
#include "tile/cuda/panel.h"
#include "tile/matrix.h"

namespace lw_internal::tile::inline LW_ISA {

/// The rows of a, or the columns of b. Strides are in bytes.
struct Lines {
  /// How whole rounds reach shared memory. The first two need no registers, and no waiting.
  enum Route { kPackets, kWords, kElements };

  /// Each row of `lines` is one.
  static Lines Plain(const Matrix& lines, int64_t count, int64_t k) {
    return {lines, count, k,
            count == 1 || std::abs(lines.col_stride) <= std::abs(lines.row_stride)};
  }

  /// Columns in panels of `width`, as `MatrixLayout` has them. Bytes there are signed.
  static Lines Packed(const char* panels, lw_dtype dtype, int64_t width, int64_t count, int64_t k) {
    const int interleave = MatrixLayout::InterleaveOf(dtype);
    const int64_t word = interleave * ElementBytes(dtype);
    return {{const_cast<char*>(panels), word, width * word, dtype == LW_U8 ? LW_I8 : dtype},
            count,
            k,
            false,
            width,
            CeilDiv(k, interleave) * width * word,
            interleave / 2};
  }

  /// The same lines, on the best route to panels that run `along`. `strides` is the union of the
  /// bits of any batches' strides.
  Lines For(Along along, int64_t strides = 0) const {
    const int64_t element = matrix.element(), word = Max(element, 4);
    Lines lines = *this;
    lines.step_bytes = element == 1 && width == 0 ? 4 * matrix.col_stride : matrix.col_stride;
    // Only a's unsigned bytes are made signed later, in registers.
    lines.flip = matrix.dtype == LW_U8 && along == Along::kLines ? 0x80 : 0;
    lines.filler = along == Along::kSteps ? (matrix.dtype == LW_U8 ? 0x80 : -0.0f) : 0;
    const auto are_aligned = [&](int64_t stride, int64_t bytes) {
      return (stride | strides) % bytes == 0 && IsAligned(matrix.data, bytes);
    };
    if (element == 2 || lines.flip != 0 || (element == 1 && width == 0 && matrix.col_stride != 1))
      return lines;
    if (along == Along::kSteps ? lines.step_bytes == word && are_aligned(matrix.row_stride, 16)
                               : matrix.row_stride == word && are_aligned(lines.step_bytes, 16) &&
                                     (width != 0 ? width : count) * word % 16 == 0) {
      lines.route = kPackets;
    } else if (are_aligned(matrix.row_stride, word)) {
      lines.route = kWords;
    }
    return lines;
  }

  /// Of a line's first element.
  constexpr int64_t Offset(int64_t line) const {
    return width == 0 ? line * matrix.row_stride
                      : line / width * panel_bytes + line % width * matrix.row_stride;
  }

  Matrix matrix;  // If it is packed, a column is a word of `1 << shift` elements.
  int64_t count, k;
  bool along_steps;  // Whether a line's elements are nearer together than its neighbours.
  int64_t width = 0, panel_bytes = 0;
  int shift = 0;

  Route route = kElements;
  int64_t step_bytes = 0;
  uint32_t flip = 0;
  float filler = 0;  // Beyond k. A product of negative zero changes no sum.
};

/// Feeds a tile's lines, from line `first` on. Those beyond the last are left as they were.
template <class Panel>
class LinesFeeder {
 public:
  LW_INLINE LinesFeeder(const Lines& lines, int64_t batch_offset, int64_t first)
      : lines_(lines), offset_(batch_offset), first_(first) {
    const int64_t left = lines.count - first;
    const Words<Panel> words(lines.along_steps);
    int line = words.line, step = words.step;
    if (lines.route == Lines::kPackets) {
      line = Panel::kAlongSteps ? Own::Run() : Own::Place();
      step = Panel::kAlongSteps ? Own::Place() : Own::Run();
      count_ = Panel::kAlongSteps ? Own::CountWithin(left) : line < left ? Own::kCount : 0;
    } else if (lines.along_steps) {
      count_ = (static_cast<int>(Min(left, Panel::kLines)) + 7 - line) / 8;
    } else {
      count_ = line < left ? Words<Panel>::kCount : 0;
    }
    own_ = batch_offset + lines.Offset(first + line) + step * lines.step_bytes;
  }

  LW_INLINE void Fill(Panel& to, int64_t step) const {
    if (lines_.route == Lines::kElements || (step + Panel::kSteps) * kDepth > lines_.k)
      return Gather(to, step);
    const char* from = lines_.matrix.data + own_ + step * lines_.step_bytes;
    if (lines_.route == Lines::kPackets) {
      return Own::Copy(to, from, Panel::kAlongSteps ? lines_.matrix.row_stride : lines_.step_bytes,
                       count_);
    }
    const Words<Panel> words(lines_.along_steps);
    const int64_t jump =
        words.line_jump * lines_.matrix.row_stride + words.step_jump * lines_.step_bytes;
#pragma unroll
    for (int i = 0; i < Words<Panel>::kCount; ++i) {
      if (i < count_) CopyAsync<sizeof(Word)>(words.In(to, i), from + i * jump);
    }
  }

 private:
  using Word = typename Panel::Word;
  using Own = Packets<Panel>;
  static constexpr int kDepth = std::is_integral_v<Word> ? 4 : 1;

  /// Through registers. Addresses are clamped, so that no branch stands between the loads.
  LW_INLINE void Gather(Panel& to, int64_t first_step) const {
    const Matrix& matrix = lines_.matrix;
    const Words<Panel> words(lines_.along_steps);
    const int last = static_cast<int>(Min(lines_.count - first_ - 1, Panel::kLines)) - words.line;
    if (last < 0) return;
    const int64_t first_k = first_step * kDepth;
    const auto depth = static_cast<int>(Min(lines_.k - first_k, Panel::kSteps * kDepth));
    const char* start = matrix.data + offset_ + lines_.Offset(first_ + words.line) +
                        (first_k >> lines_.shift) * matrix.col_stride;
    const auto element = [&]<class T>(const T*, int line, int k) {
      k = k < depth ? k : 0;
      line -= words.line;
      return LoadAs<T>(start + (line < last ? line : last) * matrix.row_stride +
                       (k >> lines_.shift) * matrix.col_stride +
                       (k & ((1 << lines_.shift) - 1)) * int{sizeof(T)});
    };
    if constexpr (std::is_integral_v<Word>) {
      const auto filler = static_cast<uint32_t>(lines_.filler);
      words.template Fill<2>(to, [&](int line, int step) {
        uint32_t word = 0;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const uint32_t byte = element(static_cast<uint8_t*>(nullptr), line, 4 * step + i);
          word |= (4 * step + i < depth ? byte ^ lines_.flip : filler) << 8 * i;
        }
        return word;
      });
    } else if constexpr (sizeof(Word) == 8) {
      words.template Fill<4>(to, [&](int line, int step) {
        const double x = element(static_cast<double*>(nullptr), line, step);
        return step < depth ? x : static_cast<double>(lines_.filler);
      });
    } else {
      WithFloatType(matrix.dtype, nullptr, [&](const auto* type) {
        words.template Fill<8>(to, [&](int line, int step) {
          const float x = Widen(element(type, line, step));
          return step < depth ? x : lines_.filler;
        });
      });
    }
  }

  const Lines& lines_;
  int64_t offset_, first_;
  int64_t own_;  // The offset of this thread's first packet or word,
  int count_;    // and how many of them lie within the lines.
};

template <class Stage>
struct MatricesFeeder {
  LinesFeeder<decltype(Stage::a)> a;
  LinesFeeder<decltype(Stage::b)> b;

  LW_INLINE void Fill(Stage& stage, int64_t step) const {
    a.Fill(stage.a, step);
    b.Fill(stage.b, step);
  }
};

}  // namespace lw_internal::tile::inline LW_ISA
