// For softmax, the norms and reductions: some rows, held in shared memory as f32. Global memory is
// visited in quads along whichever axis is dense, while sums keep the order of `core/sum_order.h`.
//
// tile    Neighbouring iterations of the rows' innermost loop, which one block takes.
// span    The part of their length that it holds at a time. It is whole blocks of the sum.
// across  Whether a quad is one element of four rows, rather than four elements of a row.
// team    The lanes that sum one block of one row: a warp, or fewer for short rows.
#pragma once

#include <bit>
#include <cstdlib>

#include "core/strided.h"
#include "cuda/divisor.h"
#include "cuda/launch.h"
#include "cuda/quads.h"

namespace lw_internal::tile::inline LW_ISA {

/// It is also the most rows in a tile, and the most of their blocks.
inline constexpr int kRowThreads = 256;

/// Strides are in elements.
struct RowTensor {
  void* data;
  lw_dtype dtype;
  int64_t row_stride;
  RowLayout layout;
  bool has_quads;                         // Each whole one is an aligned access.
  Divisor extents[LW_MAX_RANK - 1] = {};  // Of the layout's inner loops.
};

struct RowTiling {
  /// The tensor that is read is the nest's first. A span is at most `along`, or else `most_across`.
  template <size_t kTensors>
  RowTiling(const Call& call, const Nest<kTensors>& nest, const RowLayout& layout, lw_dtype dtype,
            int64_t along, int64_t most_across)
      : length(layout.count()), run(nest.innermost().extent) {
    // Several tiles of the usual size share a multiprocessor, so some load while others compute.
    constexpr int64_t kUsual = 8192, kMost = 16384, kLeast = 1024, kSectorBytes = 32;
    const int64_t stride = std::abs(nest.innermost().strides[0]);
    across = run >= 4 && stride != 0 && stride < std::abs(layout.innermost().strides[0]);
    span = static_cast<int>(Min(Max(length, 1), across ? most_across : along));
    const auto fitting = [&](int64_t elements) {
      return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(elements / span)));
    };
    const int64_t least = across ? Min(kSectorBytes / ElementBytes(dtype), fitting(kMost)) : 1;
    rows = static_cast<int>(Max(Min(fitting(kUsual), kRowThreads), least));
    const auto count = [&] { return nest.count() / Max(run, 1) * CeilDiv(run, rows); };
    while (rows > least && (rows >= 2 * run ||
                            (rows * span >= 2 * kLeast && count() < 2 * MultiprocessorsOf(call))))
      rows /= 2;
    tiles = count();
    run_tiles = CeilDiv(run, rows);

    // Across, a warp takes up to 32 rows. The pitch keeps their quads in different banks.
    const int quads = across ? static_cast<int>(Min(rows, 32)) / 4 : 1,
              odd = across ? 8 / quads : 4;
    pitch = static_cast<int>(RoundUp(span, 2 * odd)) + odd;
    row_bits = Log2(rows);
    low_bits = Log2(quads);
    col_bits = Log2(across ? span : static_cast<int>(CeilDiv(span, 4)));
    places = (across ? static_cast<int>(CeilDiv(rows, 32)) : rows) << (low_bits + col_bits);
    team_bits = Log2(static_cast<int>(Min(span, kWarp)));
  }

  template <size_t kTensors>
  RowTensor Describe(const Nest<kTensors>& nest, size_t role, const void* data, lw_dtype dtype,
                     const RowLayout& layout) const {
    // One loop must be dense, and every other must step by whole quads.
    const int dense_row = across ? nest.depth() - 1 : -1,
              dense_col = across ? -1 : layout.depth() - 1;
    bool quads = dtype != 0 && dtype != LW_BOOL && IsAligned(data, 4 * ElementBytes(dtype)) &&
                 (across || layout.depth() == 1 || layout.innermost().extent % 4 == 0);
    const auto allows = [](int64_t stride, bool dense) {
      return dense ? stride == 1 : stride % 4 == 0;
    };
    for (int i = 0; i < nest.depth(); ++i)
      quads &= allows(nest.loop(i).strides[role], i == dense_row);
    for (int i = 0; i < layout.depth(); ++i)
      quads &= allows(layout.loop(i).strides[0], i == dense_col);
    RowTensor tensor = {const_cast<void*>(data), dtype, nest.innermost().strides[role], layout,
                        quads};
    for (int i = 1; i < layout.depth(); ++i) tensor.extents[i - 1] = Divisor(layout.loop(i).extent);
    return tensor;
  }

  size_t bytes() const { return static_cast<size_t>(rows * pitch) * sizeof(float); }

  int64_t length, run, run_tiles, tiles;
  bool across;
  int span, rows, pitch;
  // Quads are numbered by the bits of [rows, columns, quads across].
  int row_bits, col_bits, low_bits, places, team_bits;

 private:
  static int Log2(int x) { return static_cast<int>(std::bit_width(static_cast<unsigned>(x - 1))); }
};

/// A row of one axis.
inline RowLayout FlatRow(int64_t length, int64_t step) {
  RowLayout layout;
  layout.Push(length, {step});
  return layout;
}

/// Offsets are those of the tile's first row in each tensor.
class RowTile {
 public:
  /// Where a quad starts in the span. Its first `count` elements exist.
  struct Place {
    int row, col, count;
  };

  /// One row's part of one block. A team's lane has every 32nd value from `lane` on.
  struct Block {
    int index, row, first;  // It is number `block * tiling.rows + row`, and starts at `first`.
    float* values;
    int count, lane, team;
  };

  LW_INLINE RowTile(const RowTiling& tiling, int64_t index) : t_(tiling) {
    const int64_t run = index / t_.run_tiles, within = (index - run * t_.run_tiles) * t_.rows;
    first_row_ = run * t_.run + within;
    rows_ = static_cast<int>(Min(t_.rows, t_.run - within));
  }

  LW_INLINE int64_t first_row() const { return first_row_; }
  /// Thread i does what is done once for row i.
  LW_INLINE bool owns_row() const { return ThreadIndex() < rows_; }
  LW_INLINE int blocks() const { return (length_ + int{kSumBlock} - 1) / int{kSumBlock}; }
  LW_INLINE float* Row(int row) const {
    return static_cast<float*>(SharedBytes()) + row * t_.pitch;
  }

  /// Of a quad's element j.
  LW_INLINE int RowOf(const Place& at, int j) const { return at.row + (t_.across ? j : 0); }
  LW_INLINE int64_t ColOf(const Place& at, int j) const {
    return first_ + at.col + (t_.across ? 0 : j);
  }

  /// Holds the span from element `first` on, after `change(place, quad)`.
  template <class Change>
  LW_INLINE void Fill(const RowTensor& from, int64_t offset, int64_t first, const Change& change) {
    constexpr int kTogether = 4;
    first_ = first;
    length_ = static_cast<int>(Min(t_.span, t_.length - first));
    __syncthreads();
#pragma unroll 1
    for (int index = ThreadIndex(); index < t_.places; index += kTogether * kRowThreads) {
      RawQuad raw[kTogether];
      Place places[kTogether];
#pragma unroll
      for (int i = 0; i < kTogether; ++i) {
        places[i] = PlaceAt(index + i * kRowThreads);
        raw[i] = Fetch(from, offset, places[i]);
      }
#pragma unroll
      for (int i = 0; i < kTogether; ++i) {
        const Place& at = places[i];
        if (at.count <= 0) continue;
        Quad<float> quad = WidenQuad(raw[i], from.dtype);
        change(at, quad);
        if (t_.across) {
          for (int j = 0; j < 4; ++j) StoreAt(Row(at.row + j) + at.col, quad.of[j]);
        } else {
          StoreAt(Row(at.row) + at.col, quad);
        }
      }
    }
    __syncthreads();
  }
  LW_INLINE void Fill(const RowTensor& from, int64_t offset, int64_t first) {
    Fill(from, offset, first, [](const Place&, Quad<float>&) {});
  }

  /// Every lane calls `body(block)`, with a count of zero where there is none. A barrier follows.
  template <class Body>
  LW_INLINE void ForEachBlock(const Body& body) const {
    const int team = 1 << t_.team_bits;
#pragma unroll 1
    for (int warps = WarpIndex() * kWarp >> t_.team_bits; warps < blocks() << t_.row_bits;
         warps += kRowThreads >> t_.team_bits) {
      const int index = warps + (LaneIndex() >> t_.team_bits), row = index & (t_.rows - 1),
                first = (index >> t_.row_bits) * int{kSumBlock};
      const int count = row >= rows_ || first >= length_ ? 0
                        : length_ - first < kSumBlock    ? length_ - first
                                                         : int{kSumBlock};
      body(Block{index, row, first, Row(row) + (count > 0 ? first : 0), count,
                 LaneIndex() & (team - 1), team});
    }
    __syncthreads();
  }

  /// Calls `body(place, quad)` for all that it holds.
  template <class Body>
  LW_INLINE void Drain(const Body& body) const {
#pragma unroll 1
    for (int index = ThreadIndex(); index < t_.places; index += kRowThreads) {
      const Place at = PlaceAt(index);
      if (at.count <= 0) continue;
      Quad<float> quad;
      if (t_.across) {
        for (int j = 0; j < 4; ++j) quad.of[j] = LoadAs<float>(Row(at.row + j) + at.col);
      } else {
        quad = LoadAs<Quad<float>>(Row(at.row) + at.col);
      }
      body(at, quad);
    }
  }

  /// A quad's numbers, from an aligned array that has one for each row.
  LW_INLINE Quad<float> OfRows(const float* numbers, const Place& at) const {
    return t_.across ? LoadAs<Quad<float>>(numbers + at.row)
                     : Quad<float>::Of(LoadAs<float>(numbers + at.row));
  }

  /// The index of a quad's element j in a tensor.
  LW_INLINE int64_t IndexOf(const RowTensor& tensor, int64_t offset, const Place& at, int j) const {
    int64_t col = ColOf(at, j);
#pragma unroll 1
    for (int i = tensor.layout.depth() - 1; i > 0; --i)
      offset += tensor.extents[i - 1].Divide(col) * tensor.layout.loop(i).strides[0];
    return offset + RowOf(at, j) * tensor.row_stride + col * tensor.layout.loop(0).strides[0];
  }

  LW_INLINE Quad<float> Read(const RowTensor& from, int64_t offset, const Place& at) const {
    return WidenQuad(Fetch(from, offset, at), from.dtype);
  }

  /// `skipped` has a bit for each element that is to stay as it is.
  LW_INLINE void Write(const RowTensor& to, int64_t offset, const Place& at, Quad<float> quad,
                       int skipped = 0) const {
    if (to.has_quads && at.count >= 4 && skipped == 0)
      return StoreQuad(quad, AddressOf(to, offset, at, 0), to.dtype);
#pragma unroll 1
    for (int j = 0; j < 4 && j < at.count; ++j, quad.Push(0)) {
      if ((skipped >> j & 1) == 0) StoreFloat(quad.of[0], AddressOf(to, offset, at, j), to.dtype);
    }
  }

 private:
  LW_INLINE Place PlaceAt(int index) const {
    const int high = index >> (t_.low_bits + t_.col_bits),
              col = index >> t_.low_bits & ((1 << t_.col_bits) - 1);
    if (!t_.across) return {high, 4 * col, high < rows_ ? length_ - 4 * col : 0};
    const int row = 32 * high + 4 * (index & ((1 << t_.low_bits) - 1));
    return {row, col, col < length_ ? rows_ - row : 0};
  }

  LW_INLINE void* AddressOf(const RowTensor& tensor, int64_t offset, const Place& at, int j) const {
    return Advance(tensor.data, IndexOf(tensor, offset, at, j) * (tensor.dtype == LW_F32 ? 4 : 2));
  }

  LW_INLINE RawQuad Fetch(const RowTensor& from, int64_t offset, const Place& at) const {
    if (at.count <= 0) return {};
    const void* start = AddressOf(from, offset, at, 0);
    if (from.has_quads && at.count >= 4) return FetchQuad(start, from.dtype);
    if (t_.across || from.layout.depth() == 1)
      return GatherQuad(start, t_.across ? from.row_stride : from.layout.loop(0).strides[0],
                        from.dtype, at.count);
    return GatherQuad(from.dtype, at.count, [&](int j) { return AddressOf(from, offset, at, j); });
  }

  const RowTiling& t_;
  int64_t first_row_, first_ = 0;
  int rows_, length_ = 0;
};

}  // namespace lw_internal::tile::inline LW_ISA
