// AMX. Four tiles of 16 x 16 sums take two tiles of a and two of b, each of 16 steps. So one tile
// is loaded for each product. A tile of b is 16 lines of a panel, where they lie.
//
// It is assembly because GCC 12's intrinsics do not tell the compiler what memory they touch.
#pragma once

#include "simd/unroll.h"
#include "tile/outer/operands-inl.h"

namespace lw_internal::tile::outer::inline LW_ISA {

inline constexpr int64_t kSide = 16, kLine = 64;
enum Tile : uint8_t { kA0 = 4, kA1, kB0, kB1 };  // The sums come first, along their rows.

/// Makes all eight tiles whole, and releases them at its end.
class Tiles {
 public:
  LW_INLINE Tiles() { asm volatile("ldtilecfg %0" : : "m"(kLayout)); }
  LW_INLINE ~Tiles() { asm volatile("tilerelease"); }
  Tiles(const Tiles&) = delete;
  Tiles& operator=(const Tiles&) = delete;

 private:
  struct alignas(64) Layout {
    uint8_t palette, reserved[15];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  };
  static constexpr Layout kLayout = {
      1, {}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
};

template <int kTile>
LW_INLINE void LoadTile(const void* from, int64_t stride) {
  asm volatile("tileloadd (%0,%1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
}
/// Its lines will not be wanted again soon, so they should not push a out of L1.
template <int kTile>
LW_INLINE void StreamTile(const void* from, int64_t stride) {
  asm volatile("tileloaddt1 (%0,%1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
}
template <int kTile>
LW_INLINE void StoreTile(void* to, int64_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1)" : : "r"(to), "r"(stride), "i"(kTile) : "memory");
}

template <Form kForm, int kSum>
LW_INLINE void AddProduct() {
#define LW_PRODUCT(name)                             \
  asm volatile(#name " %%tmm%c2, %%tmm%c1, %%tmm%c0" \
               :                                     \
               : "i"(kSum), "i"(kA0 + kSum / 2), "i"(kB0 + kSum % 2))
  if constexpr (kForm == Form::kUnsigned) LW_PRODUCT(tdpbusd);
  if constexpr (kForm == Form::kSigned) LW_PRODUCT(tdpbssd);
  if constexpr (kForm == Form::kHalves) LW_PRODUCT(tdpbf16ps);
#undef LW_PRODUCT
}

/// The copy of a, and 32 columns of b.
struct Factors {
  const char *a, *b0, *b1;
  int64_t a_stride, b_stride;
};

template <Form kForm>
[[gnu::noinline]] void AddProducts(const Factors& given, int64_t turns) {
  for (Factors f = given; turns > 0; --turns) {
    LoadTile<kA0>(f.a, f.a_stride);
    StreamTile<kB0>(f.b0, f.b_stride);
    AddProduct<kForm, 0>();
    StreamTile<kB1>(f.b1, f.b_stride);
    AddProduct<kForm, 1>();
    LoadTile<kA1>(f.a + kSide * f.a_stride, f.a_stride);
    AddProduct<kForm, 2>();
    AddProduct<kForm, 3>();
    f.a += kLine;
    f.b0 += kSide * f.b_stride;
    f.b1 += kSide * f.b_stride;
  }
}

/// Up to 32 rows by 32 columns.
class Square {
 public:
  LW_INLINE Square(const Product& p, int64_t row, int64_t col)
      : p_(p),
        row_(row),
        col_(col),
        rows_(Least(2 * kSide, p.rows - row)),
        bytes_(4 * Least(2 * kSide, p.b.cols - col)),
        is_direct_(rows_ == 2 * kSide && bytes_ == 2 * kLine && p.sums_offsets == nullptr) {}

  LW_INLINE void Open() {
    if (p_.start == nullptr && !p_.accumulate) {
      return Unroll<4>([]<int kTile>() LW_INLINE_LAMBDA {
        asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
      });
    }
    int64_t stride = p_.accumulate ? p_.sums_stride : p_.start_stride;
    const char* from = (p_.accumulate ? p_.sums : p_.start) + row_ * stride + 4 * col_;
    if (rows_ < 2 * kSide || bytes_ < 2 * kLine) {
      for (int64_t i = 0; i < rows_; ++i) CopyRow(from + i * stride, edge_[i]);
      from = edge_[0];
      stride = sizeof edge_[0];
    }
    Unroll<4>([&]<int kTile>() LW_INLINE_LAMBDA {
      LoadTile<kTile>(from + kTile / 2 * kSide * stride + kTile % 2 * kLine, stride);
    });
  }

  LW_INLINE void Run(void (*add)(const Factors&, int64_t), int64_t a_stride) {
    // A square that lacks its second half reads its first again.
    const Factors f = {p_.room, ColumnOfB(p_, 4 * col_),
                       ColumnOfB(p_, 4 * col_ + (bytes_ > kLine ? kLine : 0)), a_stride,
                       p_.b.step_stride};
    const int64_t whole = p_.steps & -kSide;
    add(f, whole / kSide);
    if (whole == p_.steps) return;
    for (int64_t i = 0; i < kSide; ++i) {
      __builtin_memset(edge_[i], 0, sizeof edge_[i]);
      if (whole + i >= p_.steps) continue;
      __builtin_memcpy(edge_[i], f.b0 + (whole + i) * f.b_stride, kLine);
      __builtin_memcpy(edge_[i] + kLine, f.b1 + (whole + i) * f.b_stride, kLine);
    }
    add({f.a + 4 * whole, edge_[0], edge_[0] + kLine, a_stride, sizeof edge_[0]}, 1);
  }

  LW_INLINE void Close() {
    char* const to = is_direct_ ? RowOfSums(p_, row_) + 4 * col_ : edge_[0];
    const int64_t stride = is_direct_ ? p_.sums_stride : int64_t{sizeof edge_[0]};
    Unroll<4>([&]<int kTile>() LW_INLINE_LAMBDA {
      StoreTile<kTile>(to + kTile / 2 * kSide * stride + kTile % 2 * kLine, stride);
    });
    for (int64_t i = 0; !is_direct_ && i < rows_; ++i)
      CopyRow(edge_[i], RowOfSums(p_, row_ + i) + 4 * col_);
  }

 private:
  LW_INLINE void CopyRow(const char* from, char* to) const {
    bytes_ == 2 * kLine ? __builtin_memcpy(to, from, 2 * kLine)
                        : __builtin_memcpy(to, from, static_cast<size_t>(bytes_));
  }

  const Product& p_;
  int64_t row_, col_, rows_, bytes_;
  bool is_direct_;
  /// For whatever is not whole tiles at one stride.
  alignas(64) char edge_[2 * kSide][2 * kLine];
};

/// Each row is padded with zeros to whole tiles. Rows beyond the last are left as they are, and
/// their sums are dropped.
LW_INLINE void CopyRows(const Product& p, int64_t first, int64_t stride) {
  const int64_t rows = Least(2 * kSide, p.rows - first);
  for (int64_t i = 0; p.steps % kSide != 0 && i < rows; ++i)
    __builtin_memset(p.room + i * stride + 4 * (p.steps & -kSide), 0, kLine);
  for (int64_t step = 0; step < p.steps;) {
    const Run run = RunAt(p, step, 4, p.steps);
    for (int64_t i = 0; i < rows; ++i) {
      __builtin_memcpy(p.room + i * stride + 4 * step, RowOfA(p, first + i) + run.offset,
                       static_cast<size_t>(4 * run.steps));
    }
    step += run.steps;
  }
}

[[gnu::noinline]] inline void MultiplyBy(const Product& p, void (*add)(const Factors&, int64_t)) {
  const int64_t stride = RoundUp(4 * p.steps, kLine) | kLine;  // An odd count of cache lines.
  const Tiles tiles;
  for (int64_t row = 0; row < p.rows; row += 2 * kSide) {
    CopyRows(p, row, stride);
    for (int64_t col = 0; col < p.b.cols; col += 2 * kSide) {
      PrefetchDuring(p, 2 * kLine);
      Square square(p, row, col);
      square.Open();
      square.Run(add, stride);
      square.Close();
    }
  }
}

template <Form kForm>
void Multiply(const Product& p) {
  MultiplyBy(p, AddProducts<kForm>);
}

/// A block of k leaves its copy of a in L1.
template <Form kForm, int64_t kInterleave>
inline constexpr MicroKernel kKernel = {Shape<2 * kSide>, Multiply<kForm>,  kForm, 4,
                                        kInterleave,      256 * kInterleave};

inline constexpr Kernels kKernels = {.f32 = {},
                                     .f16 = {},
                                     .bf16 = {},
                                     .f64 = {},
                                     .fast_bf16 = kKernel<Form::kHalves, 2>,
                                     .unsigned_bytes = kKernel<Form::kUnsigned, 4>,
                                     .signed_bytes = kKernel<Form::kSigned, 4>,
                                     .byte_gain = 8,
                                     .slabs = {}};

}  // namespace lw_internal::tile::outer::inline LW_ISA
