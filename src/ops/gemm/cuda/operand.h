// Reading a or b, of any type, strides or packing, as the quads of words that `tile/cuda/tiles.h`
// takes.
#pragma once

#include <cstdlib>
#include <type_traits>

#include "cuda/elements.h"
#include "cuda/launch.h"
#include "ops/gemm/problem.h"
#include "tile/quantized/read.h"

namespace lw_internal::gemm::inline LW_ISA {

/// The rows of a, or the columns of b. Strides are in bytes.
struct Lines {
  Lines(const Problem& p, Role role)
      : matrix(role == kA ? p.of[kA] : p.of[kB].Transposed()),
        count(role == kA ? p.m : p.n),
        k(p.k) {
    const int64_t element = matrix.element();
    if (role == kB && p.packed_width != 0) {
      width = p.packed_width;
      interleave = MatrixLayout::InterleaveOf(matrix.dtype);
      matrix.row_stride = interleave * element;
      matrix.col_stride = width * matrix.row_stride;
      panel_bytes = CeilDiv(k, interleave) * matrix.col_stride;
      quantized = p.is_quantized();
      format = tile::gguf::FormatOf(p.quantized.bits);
    } else {
      along_steps = count == 1 || std::abs(matrix.col_stride) <= std::abs(matrix.row_stride);
      flip = matrix.dtype == LW_U8 ? 0x80808080 : 0;
    }
    int64_t strides = along_steps ? matrix.row_stride : matrix.col_stride;
    for (int i = 0; i < p.batches.depth(); ++i) strides |= p.batches.loop(i).strides[role];
    const int64_t access = element == 1 && along_steps ? 16 : Min(4 * interleave * element, 16);
    vectors = !quantized && width % 4 == 0 &&
              (along_steps ? matrix.col_stride : matrix.row_stride) == interleave * element &&
              strides % access == 0 && IsAligned(matrix.data, access);
  }

  /// Of a line's first element.
  constexpr int64_t Offset(int64_t line) const {
    return width == 0 ? line * matrix.row_stride
                      : line / width * panel_bytes + line % width * matrix.row_stride;
  }

  Matrix matrix;  // With a row for each line. If it is packed, a column is `interleave` elements.
  int64_t count, k;
  int64_t width = 0, panel_bytes = 0;
  int interleave = 1;
  uint32_t flip = 0;  // Makes bytes signed.
  tile::gguf::Format format;
  bool quantized = false, along_steps = false;
  bool vectors = false;  // A whole quad takes one access, or for bytes across lines, four.
};

template <class Word, Role kRole>
struct Reader {
  static constexpr bool kBytes = std::is_integral_v<Word>;
  static constexpr int kDepthOfWord = kBytes ? 4 : 1;

  const Problem& p;
  const Lines& lines;
  int64_t batch, first;
  const char* start = lines.matrix.data + (first < lines.count && !lines.quantized
                                               ? p.batches.At(batch)[kRole] + lines.Offset(first)
                                               : 0);

  LW_INLINE Quad<Word> operator()(int64_t step) const {
    const bool along = lines.along_steps;
    if (lines.vectors && first + (along ? 1 : 4) <= lines.count &&
        (step + (along ? 4 : 1)) * kDepthOfWord <= lines.k)
      return LoadWhole(step);
    Quad<Word> quad = {};
#pragma unroll 1
    for (int i = 0; i < 4; ++i)
      quad.Push(along ? WordAt(first, step + i) : WordAt(first + i, step));
    return quad;
  }

  LW_INLINE Quad<Word> LoadWhole(int64_t step) const {
    const int64_t stride = lines.matrix.col_stride;
    Quad<Word> quad;
    if constexpr (kBytes) {
      if (lines.along_steps || lines.width != 0) {
        quad = Quad<Word>::At(start + step * (lines.along_steps ? 4 : stride));
      } else {
        const auto row = [&](int i) {
          return *reinterpret_cast<const uint32_t*>(start + (4 * step + i) * stride);
        };
        const uint32_t rows[] = {row(0), row(1), row(2), row(3)};
#pragma unroll
        for (uint32_t i = 0; i < 4; ++i)
          quad.of[i] = __byte_perm(__byte_perm(rows[0], rows[1], 0x40 + 0x11 * i),
                                   __byte_perm(rows[2], rows[3], 0x40 + 0x11 * i), 0x5410);
      }
      for (Word& word : quad.of) word ^= lines.flip;
    } else if constexpr (sizeof(Word) == 8) {
      quad = Quad<Word>::At(start + step * stride);
    } else if (lines.interleave == 2) {
      const auto pairs = Quad<uint32_t>::At(start + (step >> 1) * stride);
      for (int i = 0; i < 4; ++i)
        quad.of[i] = Widen(static_cast<Bf16>(pairs.of[i] >> (step & 1) * 16));
    } else {
      WithFloatType(lines.matrix.dtype, start + step * stride, [&]<class T>(const T* from) {
        const auto elements = Quad<T>::At(from);
        for (int i = 0; i < 4; ++i) quad.of[i] = Widen(elements.of[i]);
      });
    }
    return quad;
  }

  LW_INLINE const char* ElementAt(int64_t line, int64_t i) const {
    const int shift = lines.interleave / 2;
    return start + (line == first ? 0 : lines.Offset(line) - lines.Offset(first)) +
           (i >> shift) * lines.matrix.col_stride +
           (i & (lines.interleave - 1)) * lines.matrix.element();
  }

  LW_INLINE Word WordAt(int64_t line, int64_t step) const {
    if constexpr (kBytes) {
      Word word = 0;
#pragma unroll 1
      for (int i = 0; i < 4 && line < lines.count && 4 * step + i < lines.k; ++i)
        word |= ((static_cast<uint8_t>(*ElementAt(line, 4 * step + i)) ^ lines.flip) & 0xFF)
                << 8 * i;
      return word;
    } else {
      // A product of negative zero changes no sum.
      if (line >= lines.count || step >= lines.k) return kRole == kA ? -Word{0} : Word{0};
      if constexpr (sizeof(Word) == 8) {
        return *reinterpret_cast<const Word*>(ElementAt(line, step));
      } else {
        if (kRole == kB && lines.quantized)
          return quantized::WeightAt(p.quantized, lines.format, start, step, line);
        return LoadFloat(ElementAt(line, step), lines.matrix.dtype);
      }
    }
  }
};

}  // namespace lw_internal::gemm::inline LW_ISA
