// Copying matrices with any strides into the layouts that the micro-kernel reads.
#pragma once

#include "core/integers.h"
#include "simd/bundle.h"
#include "simd/stage.h"
#include "simd/transpose.h"
#include "tile/micro_kernel.h"

namespace lw_internal::tile::inline LW_ISA {

/// Fills panels of elements like T, with `kInterleave` of them in a word.
template <class T, int64_t kInterleave>
class Packer {
 public:
  LW_INLINE Packer(const Matrix& from, int64_t rows, int64_t cols, int64_t width, bool to_signed,
                   char* panels)
      : from_(from),
        rows_(rows),
        cols_(cols),
        width_(width),
        flip_(to_signed ? 0x80808080 : 0),
        steps_(CeilDiv(rows, kInterleave)),
        panels_(reinterpret_cast<T*>(panels)) {}

  LW_INLINE void Run() const {
    const int64_t whole = rows_ / kInterleave * kInterleave;
    for (int64_t col = 0; col < cols_; col += width_) {
      // Only a panel that is short of columns, and a word that is short of rows, have padding.
      const int64_t first = cols_ - col < width_ ? 0 : whole;
      const int64_t count = (steps_ * kInterleave - first) * width_;
      if (count > 0) __builtin_memset(Word(first, col), 0, static_cast<size_t>(count) * sizeof(T));
    }
    if (from_.has_dense_rows()) return FromRows();
    for (int64_t col = 0; col < cols_; col += width_) {
      const int64_t count = Min(width_, cols_ - col);
      from_.has_dense_cols() ? FromColumns(col, count) : ByElement(0, rows_, col, 0, count);
    }
  }

 private:
  using Unit = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

  /// `panel` is its first column.
  LW_INLINE T* Word(int64_t row, int64_t panel, int64_t col = 0) const {
    return panels_ + (panel * steps_ + row / kInterleave * width_ + col) * kInterleave;
  }

  [[gnu::noinline]] void ByElement(int64_t first_row, int64_t end_row, int64_t panel,
                                   int64_t first_col, int64_t end_col) const {
    const int64_t stride = from_.row_stride, to_stride = width_ * kInterleave;
    const auto flip = static_cast<T>(sizeof(T) == 1 ? flip_ : 0);
    for (int64_t col = first_col; col < end_col; ++col) {
      const char* source = from_.At(0, panel + col);
      T* to = Word(0, panel, col);
      for (auto row = static_cast<uint64_t>(first_row); row < static_cast<uint64_t>(end_row);
           ++row) {
        T value;
        __builtin_memcpy(&value, source + static_cast<int64_t>(row) * stride, sizeof value);
        value ^= flip;
        __builtin_memcpy(
            to + row / kInterleave * static_cast<uint64_t>(to_stride) + row % kInterleave, &value,
            sizeof value);
      }
    }
  }

  /// One vector of words. Those of their rows from `rows` on are zeros.
  template <class Width>
  LW_INLINE static void CopyWords(const char* source, int64_t stride, int64_t rows, uint32_t flip,
                                  T* to, Width width) {
    const hn::Rebind<T, Tag<Unit>> tag;
    const auto load = [&](int64_t j) LW_INLINE_LAMBDA {
      return j < rows ? LoadAs(tag, reinterpret_cast<const T*>(source + j * stride), width)
                      : hn::Set(tag, static_cast<T>(flip));
    };
    if constexpr (kInterleave == 1) {
      StoreAs(tag, load(0), to, width);
    } else {
      const auto wide = [&](int64_t j)
                            LW_INLINE_LAMBDA { return hn::PromoteTo(Tag<Unit>(), load(j)); };
      auto word = Or(wide(0), ShiftLeft<32 / kInterleave>(wide(1)));
      if constexpr (kInterleave == 4) {
        word = Xor(Or(word, Or(ShiftLeft<16>(wide(2)), ShiftLeft<24>(wide(3)))), flip);
      }
      StoreAs(Tag<Unit>(), word, reinterpret_cast<Unit*>(to), width);
    }
  }

  /// Most columns of a whole step, by shuffles. Returns how many.
  LW_INLINE static int64_t Interleave(const char* source, int64_t stride, int64_t count,
                                      uint32_t flip, T* to) {
    int64_t i = 0;
    if constexpr (kInterleave == 4 && !HWY_HAVE_SCALABLE) {
      const hn::FixedTag<T, 16> tag;
      const auto row = [&](int64_t j) LW_INLINE_LAMBDA {
        return hn::Xor(hn::LoadU(tag, reinterpret_cast<const T*>(source + j * stride) + i),
                       hn::Set(tag, static_cast<T>(flip)));
      };
      for (; i + 16 <= count; i += 16)
        hn::StoreInterleaved4(row(0), row(1), row(2), row(3), tag, to + 4 * i);
    }
    return i;
  }

  /// Rows [first, end) across all panels, so that the source is read along its rows.
  LW_INLINE void CopyRows(int64_t first, int64_t end, int64_t word_rows) const {
    const int64_t lanes = Lanes<Unit>(), stride = from_.row_stride,
                  to_stride = width_ * kInterleave;
    const uint32_t flip = flip_;
    for (int64_t panel = 0; panel < cols_; panel += width_) {
      const int64_t count = Min(width_, cols_ - panel), vectors = count & -lanes;
      const char* source = from_.At(first, panel);
      T* to = Word(first, panel);
      for (int64_t row = first; row < end;
           row += kInterleave, source += kInterleave * stride, to += to_stride) {
        const auto copy = [&](int64_t i, auto width) LW_INLINE_LAMBDA {
          CopyWords(source + i * int64_t{sizeof(T)}, stride, word_rows, flip, to + i * kInterleave,
                    width);
        };
        const int64_t done =
            word_rows == kInterleave ? Interleave(source, stride, count, flip, to) : 0;
        for (int64_t i = done; i < vectors; i += lanes) copy(i, Whole());
        if (vectors == count) continue;
        vectors > 0 ? copy(count - lanes, Whole()) : copy(0, Part{count});
      }
    }
  }

  LW_INLINE void FromRows() const {
    constexpr int64_t kRows = 8;
    const int64_t whole = rows_ / kInterleave * kInterleave;
    for (int64_t first = 0; first < whole; first += kRows)
      CopyRows(first, Min(whole, first + kRows), kInterleave);
    if (whole < rows_) CopyRows(whole, rows_, rows_ - whole);
  }

  LW_INLINE void FromColumns(int64_t panel, int64_t count) const {
    using Float = std::conditional_t<sizeof(T) == 8, double, float>;  // Their shuffles are faster.
    const TransposeTag<Float> tag;
    constexpr int64_t kLanes = hn::MaxLanes(tag), kRows = 16 / sizeof(T);
    const int64_t rows = sizeof(T) == 1 && kInterleave == 1 ? 0 : rows_ & -kRows;
    const int64_t cols = count < kLanes ? 0 : count, stride = from_.col_stride, width = width_;
    const uint32_t flip = flip_;
    for (int64_t next = 0; next < cols; next += kLanes) {
      const int64_t col = Min(next, cols - kLanes);  // A ragged end overlaps.
      const char* source = from_.At(0, panel + col);
      T* to = Word(0, panel, col);
      for (int64_t row = 0; row < rows; row += kRows, source += 16, to += kRows * width) {
        TransposeWords(tag, source, stride, [&](int64_t i, auto v) LW_INLINE_LAMBDA {
          if constexpr (sizeof(T) == 2 && kInterleave == 1) {
            const hn::Rebind<uint16_t, TransposeTag<Float>> halves;
            const auto pairs = hn::BitCast(hn::RebindToUnsigned<TransposeTag<Float>>(), v);
            hn::StoreU(hn::TruncateTo(halves, pairs), halves, to + 2 * i * width);
            hn::StoreU(hn::TruncateTo(halves, hn::ShiftRight<16>(pairs)), halves,
                       to + (2 * i + 1) * width);
          } else {
            if constexpr (sizeof(T) == 1)
              v = hn::Xor(v, hn::Set(tag, __builtin_bit_cast(float, flip)));
            hn::StoreU(v, tag, reinterpret_cast<Float*>(to) + i * width);
          }
        });
      }
    }
    ByElement(0, rows, panel, cols, count);
    ByElement(rows, rows_, panel, 0, count);
  }

  Matrix from_;
  int64_t rows_, cols_, width_;
  uint32_t flip_;
  int64_t steps_;
  T* panels_;
};

inline void Pack(const Matrix& from, int64_t rows, int64_t cols, int64_t width, int64_t interleave,
                 bool to_signed, char* panels) {
  const auto run = [&]<class T, int64_t kInterleave>() LW_INLINE_LAMBDA {
    Packer<T, kInterleave>(from, rows, cols, width, to_signed && from.dtype == LW_U8, panels).Run();
  };
  if (interleave == 4) return run.template operator()<uint8_t, 4>();
  if (interleave == 2) return run.template operator()<uint16_t, 2>();
  if (from.element() == 1) return run.template operator()<uint8_t, 1>();
  if (from.element() == 2) return run.template operator()<uint16_t, 1>();
  if (from.element() == 4) return run.template operator()<uint32_t, 1>();
  run.template operator()<uint64_t, 1>();
}

/// It may write a vector beyond the row.
template <class T>
LW_INLINE void ConvertBytes(const T* from, int64_t count, Form form, char* to) {
  const Tag<int16_t> shorts;
  const auto each = [&](auto tag, const auto& store) LW_INLINE_LAMBDA {
    const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
    int64_t i = 0;
    for (; i + lanes <= count; i += lanes) store(LoadAs(tag, from + i, Whole()), i);
    if (i < count) store(LoadAs(tag, from + i, Part{count - i}), i);
  };
  if (form == Form::kUnsigned || form == Form::kSigned) {
    const auto flip = static_cast<T>(std::is_signed_v<T> == (form == Form::kSigned) ? 0 : 0x80);
    return each(Tag<T>(), [&](auto v, int64_t i) LW_INLINE_LAMBDA {
      hn::StoreU(hn::Xor(v, hn::Set(Tag<T>(), flip)), Tag<T>(), reinterpret_cast<T*>(to) + i);
    });
  }
  each(hn::Rebind<T, Tag<int16_t>>(), [&](auto v, int64_t i) LW_INLINE_LAMBDA {
    const auto wide = hn::PromoteTo(shorts, v);
    hn::StoreU(form == Form::kShorts ? wide : hn::Per4LaneBlockShuffle<3, 1, 2, 0>(wide), shorts,
               reinterpret_cast<int16_t*>(to) + i);
  });
}

inline void Convert(const Matrix& from, int64_t rows, int64_t count, int64_t padded, Form form,
                    char* to, int64_t to_stride) {
  for (int64_t row = 0; row < rows; ++row, to += to_stride) {
    const char* source = from.At(row, 0);
    if (form == Form::kF32) {
      ToFloats(source, from.dtype, reinterpret_cast<float*>(to), count);
      // b is padded with +0. Their product, -0, leaves even a sum of -0 as it is.
      if (padded > count) reinterpret_cast<float*>(to)[count] = -0.0f;
    } else if (from.dtype == LW_U8) {
      ConvertBytes(reinterpret_cast<const uint8_t*>(source), count, form, to);
    } else if (from.dtype == LW_I8) {
      ConvertBytes(reinterpret_cast<const int8_t*>(source), count, form, to);
    } else {
      const int64_t bytes = count * from.element();
      __builtin_memcpy(to, source, static_cast<size_t>(bytes));
      if (padded > count) reinterpret_cast<uint16_t*>(to)[count] = 0x8000;  // bf16's -0.
    }
  }
}

}  // namespace lw_internal::tile::inline LW_ISA
