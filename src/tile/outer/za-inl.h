// What runs in SME's streaming mode, after Deng et al., "MpGEMM" (2025). Four tiles of ZA make a
// square, so each step loads two vectors of a and two of b for four outer products. Rows of a are
// transposed as they are copied: they go into a tile's rows, and come out of its columns.
//
// A vector takes one cache line at most, so longer ones are used in part.
#pragma once

#include "simd/streaming.h"
#include "tile/outer/join-inl.h"

namespace lw_internal::tile::outer::inline LW_ISA::streaming {

using Bytes = svuint8_t;

/// The lanes in use, for sums of type T.
template <class T>
LW_INLINE int64_t Side() LW_ANY_MODE {
  return Least(static_cast<int64_t>(svcntsb()), 64) / int64_t{sizeof(T)};
}

template <class T>
LW_INLINE svbool_t First(int64_t lanes) LW_STREAMING {
  return svwhilelt_b8(int64_t{0}, Least(lanes, Side<T>()) * int64_t{sizeof(T)});
}

LW_INLINE Bytes LoadLine(svbool_t lanes, const void* from) LW_STREAMING {
  return svld1(lanes, static_cast<const uint8_t*>(from));
}

/// clang 22 takes a constant slice as an offset from a register that it forgets to clear.
LW_INLINE uint32_t Slice(int64_t index) LW_ANY_MODE {
  asm("" : "+r"(index));
  return static_cast<uint32_t>(index);
}

/// One tile of sums of type T.
template <class T, int kTile>
struct Za {
  static constexpr bool kIsWide = sizeof(T) == 8;

  LW_INLINE static void LoadRow(int64_t row, svbool_t lanes, const void* from) LW_STREAMING {
    if constexpr (kIsWide) svld1_hor_za64(kTile, Slice(row), lanes, from);
    if constexpr (!kIsWide) svld1_hor_za32(kTile, Slice(row), lanes, from);
  }
  LW_INLINE static void StoreRow(int64_t row, svbool_t lanes, void* to) LW_STREAMING {
    if constexpr (kIsWide) svst1_hor_za64(kTile, Slice(row), lanes, to);
    if constexpr (!kIsWide) svst1_hor_za32(kTile, Slice(row), lanes, to);
  }
  LW_INLINE static void StoreColumn(int64_t col, svbool_t lanes, void* to) LW_STREAMING {
    if constexpr (kIsWide) svst1_ver_za64(kTile, Slice(col), lanes, to);
    if constexpr (!kIsWide) svst1_ver_za32(kTile, Slice(col), lanes, to);
  }
  /// For floats, whose chains are rounded before they meet.
  LW_INLINE static void AddRow(int64_t row, svbool_t lanes, void* to) LW_STREAMING {
    auto* const sums = static_cast<T*>(to);
    const auto slice = Slice(row);
    const auto old = svld1(lanes, sums);
    if constexpr (kIsWide)
      svst1(lanes, sums, svadd_x(lanes, old, svread_hor_za64_m(old, lanes, kTile, slice)));
    if constexpr (!kIsWide)
      svst1(lanes, sums, svadd_x(lanes, old, svread_hor_za32_m(old, lanes, kTile, slice)));
  }
};

template <Form kForm>
using Sum = std::conditional_t<
    kForm == Form::kF64, double,
    std::conditional_t<kForm == Form::kF32 || kForm == Form::kHalves, float, int32_t>>;

template <Form kForm, int kTile>
LW_INLINE void AddProduct(Bytes a, Bytes b) LW_STREAMING {
  const svbool_t all = svptrue_b8();
  if constexpr (kForm == Form::kF32)
    svmopa_za32_m(kTile, all, all, svreinterpret_f32(a), svreinterpret_f32(b));
  if constexpr (kForm == Form::kF64)
    svmopa_za64_m(kTile, all, all, svreinterpret_f64(a), svreinterpret_f64(b));
  if constexpr (kForm == Form::kHalves)
    svmopa_za32_m(kTile, all, all, svreinterpret_bf16(a), svreinterpret_bf16(b));
  if constexpr (kForm == Form::kSigned)
    svmopa_za32_m(kTile, all, all, svreinterpret_s8(a), svreinterpret_s8(b));
  if constexpr (kForm == Form::kUnsigned) svusmopa_za32_m(kTile, all, all, a, svreinterpret_s8(b));
}

template <Form kForm>
LW_INLINE void AddStep(Bytes a0, Bytes a1, Bytes b0, Bytes b1) LW_STREAMING {
  AddProduct<kForm, 0>(a0, b0);
  AddProduct<kForm, 1>(a0, b1);
  AddProduct<kForm, 2>(a1, b0);
  AddProduct<kForm, 3>(a1, b1);
}

/// The square's two halves of a, whose steps follow each other, and of b, whose steps are lines.
struct Factors {
  const char *a0, *a1, *b0, *b1;
};

template <Form kForm>
LW_INLINE void AddSteps(Factors f, int64_t steps) LW_STREAMING {
  const int64_t bytes = Side<char>();
  const svbool_t lanes = First<char>(bytes);
#ifdef __ARM_FEATURE_SME2
  // Where a line is a vector, as on every CPU so far, one load takes four steps.
  for (const svcount_t all = svptrue_c8(); svcntb() == 64 && steps >= 4; steps -= 4) {
    const auto a0 = svld1_x4(all, reinterpret_cast<const uint8_t*>(f.a0)),
               b0 = svld1_x4(all, reinterpret_cast<const uint8_t*>(f.b0)),
               b1 = svld1_x4(all, reinterpret_cast<const uint8_t*>(f.b1)),
               a1 = svld1_x4(all, reinterpret_cast<const uint8_t*>(f.a1));
    AddStep<kForm>(svget4(a0, 0), svget4(a1, 0), svget4(b0, 0), svget4(b1, 0));
    AddStep<kForm>(svget4(a0, 1), svget4(a1, 1), svget4(b0, 1), svget4(b1, 1));
    AddStep<kForm>(svget4(a0, 2), svget4(a1, 2), svget4(b0, 2), svget4(b1, 2));
    AddStep<kForm>(svget4(a0, 3), svget4(a1, 3), svget4(b0, 3), svget4(b1, 3));
    f = {f.a0 + 256, f.a1 + 256, f.b0 + 256, f.b1 + 256};
  }
#endif
  for (; steps > 0; --steps) {
    AddStep<kForm>(LoadLine(lanes, f.a0), LoadLine(lanes, f.a1), LoadLine(lanes, f.b0),
                   LoadLine(lanes, f.b1));
    f = {f.a0 + bytes, f.a1 + bytes, f.b0 + 64, f.b1 + 64};
  }
}

/// Copies up to a side of steps, of the square's `rows` rows. `row(i)` is where each has them.
template <class T>
LW_INLINE void Transpose(const auto& row, int64_t rows, int64_t steps, char* to,
                         int64_t half_bytes) LW_STREAMING {
  const int64_t side = Side<T>();
  for (int64_t i = 0; i < Least(rows, side); ++i) {
    Za<T, 0>::LoadRow(i, First<T>(steps), row(i));
    if (side + i < rows) Za<T, 1>::LoadRow(i, First<T>(steps), row(side + i));
  }
  for (int64_t i = 0; i < steps; ++i, to += Side<char>()) {
    Za<T, 0>::StoreColumn(i, First<T>(side), to);
    Za<T, 1>::StoreColumn(i, First<T>(side), to + half_bytes);
  }
}

/// Calls `move(Za, slice, lanes, row, bytes)` for each row of each tile, within `rows` and `cols`.
/// The last two are its place in the square.
template <class T>
LW_INLINE void ForEachSlice(int64_t rows, int64_t cols, const auto& move) LW_STREAMING {
  const int64_t side = Side<T>(), across = Side<char>();
  const svbool_t left = First<T>(cols), right = First<T>(cols - side);
  for (int64_t i = 0; i < Least(rows, side); ++i) {
    move(Za<T, 0>(), i, left, i, 0);
    if (cols > side) move(Za<T, 1>(), i, right, i, across);
    if (side + i >= rows) continue;
    move(Za<T, 2>(), i, left, side + i, 0);
    if (cols > side) move(Za<T, 3>(), i, right, side + i, across);
  }
}

#define LW_SLICE(...)                                                            \
  [&]<class Tile>(Tile, int64_t slice, svbool_t lanes, int64_t i, int64_t bytes) \
      LW_INLINE_LAMBDA LW_STREAMING { __VA_ARGS__; }

template <Form kForm>
LW_INLINE void MultiplySquare(const Product& p, int64_t row, int64_t rows,
                              int64_t col) LW_STREAMING {
  using T = Sum<kForm>;
  constexpr bool kIsInteger = std::is_same_v<T, int32_t>;
  const int64_t cols = p.b.cols - col, across = col * int64_t{sizeof(T)};
  if (kIsInteger && p.accumulate) {
    ForEachSlice<T>(rows, cols,
                    LW_SLICE(Tile::LoadRow(slice, lanes, RowOfSums(p, row + i) + across + bytes)));
  } else if (p.start != nullptr) {
    ForEachSlice<T>(rows, cols,
                    LW_SLICE(Tile::LoadRow(slice, lanes,
                                           p.start + (row + i) * p.start_stride + across + bytes)));
  } else {
    svzero_za();
  }
  // A square that lacks its second half reads its first again.
  AddSteps<kForm>({p.room, p.room + p.steps * Side<char>(), ColumnOfB(p, across),
                   ColumnOfB(p, across + (cols > Side<T>() ? Side<char>() : 0))},
                  p.steps);
  if constexpr (!kIsInteger) {
    if (p.accumulate)
      return ForEachSlice<T>(
          rows, cols, LW_SLICE(Tile::AddRow(slice, lanes, RowOfSums(p, row + i) + across + bytes)));
  }
  ForEachSlice<T>(rows, cols,
                  LW_SLICE(Tile::StoreRow(slice, lanes, RowOfSums(p, row + i) + across + bytes)));
}

/// Its panels are one line wide, as NEON's are.
template <Form kForm>
void Multiply(const Product& p) LW_STREAMING {
  using T = Sum<kForm>;
  const int64_t side = Side<T>();
  for (int64_t row = 0; row < p.rows; row += 2 * side) {
    const int64_t rows = Least(2 * side, p.rows - row);
    for (int64_t step = 0; step < p.steps;) {
      const Run run = RunAt(p, step, sizeof(T), side);
      Transpose<T>([&](int64_t i)
                       LW_INLINE_LAMBDA LW_ANY_MODE { return RowOfA(p, row + i) + run.offset; },
                   rows, run.steps, p.room + step * Side<char>(), p.steps * Side<char>());
      step += run.steps;
    }
    for (int64_t col = 0; col < p.b.cols; col += 2 * side) {
      PrefetchDuring(p, 2 * Side<char>());
      MultiplySquare<kForm>(p, row, rows, col);
    }
  }
}

// Slabs. After the groups' sums, the room holds each square's rows of a, in two halves.

LW_INLINE int64_t HalfBytes(const SlabChain& c) LW_ANY_MODE {
  return c.blocks * c.format.length / 4 * Side<char>();
}
LW_INLINE char* CopyOfRows(const SlabChain& c, int64_t row) LW_ANY_MODE {
  return c.room + sizeof(GroupSums) + row * c.blocks * c.format.length;
}

inline void CopyBlocks(const SlabChain& c) LW_STREAMING {
  const int64_t side = Side<int32_t>(), steps = c.format.length / 4;
  for (int64_t row = 0; row < c.rows; row += 2 * side) {
    for (int64_t block = 0; block < c.blocks; ++block) {
      for (int64_t step = 0; step < steps; step += side) {
        const char* const first = c.a + row * c.row_bytes + block * c.block_bytes + 4 * step;
        Transpose<int32_t>(
            [&](int64_t i) LW_INLINE_LAMBDA LW_ANY_MODE { return first + i * c.row_bytes; },
            Least(2 * side, c.rows - row), Least(side, steps - step),
            CopyOfRows(c, row) + (block * steps + step) * Side<char>(), HalfBytes(c));
      }
    }
  }
}

#ifdef __ARM_FEATURE_SME2

/// LUTI gives each byte's codes in turn, and unzipping deals those to their lines.
LW_INLINE void LookUp(const SlabFormat& format, Slab& slab) LW_STREAMING {
  const svbool_t lanes = First<char>(64);
  const int64_t each = 8 / format.code_bits;
  for (int64_t line = 0; line < format.length / 4; line += each) {
    for (int64_t col = 0; col < 64; col += Side<char>()) {
      const Bytes codes = LoadLine(lanes, slab.codes + line / each * 64 + col);
      if (each == 2) {
        const svint8x2_t lines = svuzp(svluti4_lane_zt_s8_x2(0, codes, 0));
        svst1(lanes, slab.lines[line] + col, svget2(lines, 0));
        svst1(lanes, slab.lines[line + 1] + col, svget2(lines, 1));
      } else {
        const svint8x4_t lines = svuzp(svluti2_lane_zt_s8_x4(0, codes, 0));
        svst1(lanes, slab.lines[line] + col, svget4(lines, 0));
        svst1(lanes, slab.lines[line + 1] + col, svget4(lines, 1));
        svst1(lanes, slab.lines[line + 2] + col, svget4(lines, 2));
        svst1(lanes, slab.lines[line + 3] + col, svget4(lines, 3));
      }
    }
  }
}

#endif

struct SomeRows {
  const SlabChain& chain;
  int64_t first, rows;
  const int32_t* levels;  // If not null, the slabs are still to be looked up in these.
};

inline void SumGroups(const SomeRows& some) LW_STREAMING {
  const SlabChain& c = some.chain;
#ifdef __ARM_FEATURE_SME2
  if (some.levels != nullptr) {
    svldr_zt(0, some.levels);
    for (int64_t panel = 0; panel < c.panels; ++panel) {
      for (int64_t block = 0; block < c.blocks; ++block) LookUp(c.format, c.slabs[panel][block]);
    }
  }
#endif
  const int64_t side = Side<int32_t>(), cols = 16 * c.panels, groups = c.format.groups,
                steps = c.format.length / 4 / groups;
  for (int64_t row = 0; row < some.rows; row += 2 * side) {
    for (int64_t col = 0; col < cols; col += 2 * side) {
      const int64_t next = col + side < cols ? col + side : col;
      const char* a = CopyOfRows(c, some.first + row);
      for (int64_t group = 0; group < c.blocks * groups; ++group, a += steps * Side<char>()) {
        const int64_t block = group >> (groups - 1), line = (group & (groups - 1)) * steps;
        svzero_za();
        AddSteps<Form::kSigned>(
            {a, a + HalfBytes(c),
             reinterpret_cast<const char*>(c.slabs[col >> 4][block].lines[line] + 4 * (col & 15)),
             reinterpret_cast<const char*>(c.slabs[next >> 4][block].lines[line] +
                                           4 * (next & 15))},
            steps);
        ForEachSlice<int32_t>(
            some.rows - row, cols - col,
            LW_SLICE(
                Tile::StoreRow(slice, lanes, GroupSumsOf(c).of[group][row + i] + col + bytes / 4)));
      }
    }
  }
}

#undef LW_SLICE

}  // namespace lw_internal::tile::outer::inline LW_ISA::streaming
