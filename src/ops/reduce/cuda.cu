// Reductions and pooling. A short result gets a thread, and each piece of a longer one a warp.
#include "core/scratch.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/reduce/pooling.h"

namespace lw_internal::reduce {
namespace {

// A source of rows has `kind()`, `outputs()`, `longest()` and `RowAt(output)`.

/// One result's `count` elements, which are `read(i)`, and its place in y.
template <class Read>
struct Row {
  int64_t count, divisor;
  void* y;
  lw_dtype y_type;
  Read read;

  LW_INLINE void Write(const Total& total) const { WriteTotal(total, divisor, y, y_type, 0); }
};

struct Rows {
  Problem p;

  LW_ANYWHERE Kind kind() const { return p.kind; }
  LW_ANYWHERE int64_t outputs() const { return p.outputs.count(); }
  LW_ANYWHERE int64_t longest() const { return p.elements.count(); }
  LW_INLINE auto RowAt(int64_t output) const {
    const Nest<2>::Steps at = p.outputs.At(output);
    const auto read = [this, x = at[0]](int64_t i) {
      return ReadFloat(p.x, p.x_type, x + p.elements.At(i)[0]);
    };
    return Row<decltype(read)>{longest(), p.divisor, Advance(p.y, at[1] * ElementBytes(p.y_type)),
                               p.y_type, read};
  }
};

struct Windows {
  Pooling p;

  LW_ANYWHERE Kind kind() const { return p.kind; }
  LW_ANYWHERE int64_t outputs() const { return p.outputs(); }
  LW_ANYWHERE int64_t longest() const { return p.longest(); }
  LW_INLINE auto RowAt(int64_t output) const {
    const tile::Pixel pixel = PixelAt(p.rows, p.cols, output / p.channels);
    const int64_t channel = output % p.channels;
    const Taps down = p.rows.TapsOf(pixel.row), across = p.cols.TapsOf(pixel.col);
    const char* x = p.x.At({pixel.image, down.input, across.input}, channel).data;
    const auto read = [this, x, width = across.count](int64_t i) {
      const int64_t offset =
          p.x.Offset({0, i / width * p.rows.dilation, i % width * p.cols.dilation});
      return ReadFloat(x + offset, p.x.dtype, 0);
    };
    return Row<decltype(read)>{down.count * across.count,
                               p.kind == Kind::kSum ? down.counted * across.counted : 1,
                               p.y.At(pixel, channel).data, p.y.dtype, read};
  }
};

/// Takes every `step`-th element of [first, end).
template <class Read>
LW_INLINE float SumEvery(const Read& read, int64_t first, int64_t end, int step) {
  float sum = 0;
  for (int64_t i = first; i < end; i += step) sum += read(i);
  return sum;
}
template <class Read>
LW_INLINE Total ExtremeOfEvery(Kind kind, const Read& read, int64_t first, int64_t end, int step) {
  Total total = {TotalOfNone(kind).value, first};
  for (int64_t i = first; i < end; i += step) total = Combine(kind, total, {double{read(i)}, i});
  return total;
}

template <class Read>
LW_INLINE Total TotalOfShort(Kind kind, const Row<Read>& row) {
  if (kind != Kind::kSum) return ExtremeOfEvery(kind, row.read, 0, row.count, 1);
  return {Rescued(SumEvery(row.read, 0, row.count, 1), 0, row.count, row.read), 0};
}

/// By a whole warp.
template <class Read>
LW_INLINE Total TotalOfPiece(Kind kind, const Row<Read>& row, int64_t piece) {
  if (row.count <= kShortSum && piece == 0) return TotalOfShort(kind, row);
  const int64_t begin = piece * kPiece, end = Min(begin + kPiece, row.count);
  if (kind == Kind::kSum) {
    double total = 0;
    for (int64_t first = begin; first < end; first += kSumBlock) {
      const int64_t last = Min(first + kSumBlock, end);
      total += Rescued(WarpSum(SumEvery(row.read, first + LaneIndex(), last, kWarp)), first, last,
                       row.read);
    }
    return {total, 0};
  }
  Total mine = ExtremeOfEvery(kind, row.read, begin + LaneIndex(), end, kWarp);
  for (int half = kWarp / 2; half > 0; half /= 2) {
    const int lane = LaneIndex() ^ half;
    const Total other = {FromLane(mine.value, lane), FromLane(mine.index, lane)};
    if (other.index < mine.index) {
      mine = Combine(kind, other, mine);
    } else {
      mine = Combine(kind, mine, other);
    }
  }
  return mine;
}

template <class Source>
struct Work {
  Source source;
  int64_t pieces;
  Total* totals;  // [outputs, pieces], if there is more than one piece.
};

template <class Source>
__global__ void ReducePieces(LW_PARAMETER Work<Source> w) {
  for (int64_t unit = GridThread() / kWarp; unit < w.source.outputs() * w.pieces;
       unit += GridThreads() / kWarp) {
    const auto row = w.source.RowAt(unit / w.pieces);
    const Total total = TotalOfPiece(w.source.kind(), row, unit % w.pieces);
    if (LaneIndex() != 0) continue;
    if (w.pieces == 1) {
      row.Write(total);
    } else {
      w.totals[unit] = total;
    }
  }
}

template <class Source>
lw_status Reduce(const Call& call, const Source& source) {
  const int64_t outputs = source.outputs();
  if (source.longest() <= kShortSum) {
    return ForEachOnGpu(call, outputs, [=] __device__(int64_t output) {
      const auto row = source.RowAt(output);
      row.Write(TotalOfShort(source.kind(), row));
    });
  }
  const int64_t pieces = CeilDiv(source.longest(), kPiece);
  const int64_t units = Min(SaturatingProduct(outputs, pieces), kMaxSpan);
  Scratch scratch(call.op(), call.device());
  if (pieces > 1) LW_TRY(scratch.Reserve(static_cast<size_t>(units) * sizeof(Total)));
  const Work<Source> w = {source, pieces, static_cast<Total*>(scratch.data())};
  constexpr int kWarps = 4;
  LW_TRY(Launch(call, ReducePieces<Source>, CeilDiv(units, kWarps), kWarps * kWarp, w));
  return ForEachOnGpu(call, pieces > 1 ? outputs : 0, [=] __device__(int64_t output) {
    Total total = w.totals[output * w.pieces];
    for (int64_t piece = 1; piece < w.pieces; ++piece)
      total = Combine(w.source.kind(), total, w.totals[output * w.pieces + piece]);
    w.source.RowAt(output).Write(total);
  });
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& p) { return Reduce(call, Rows{p}); }
lw_status PoolOnCuda(const Call& call, const Pooling& p) { return Reduce(call, Windows{p}); }

}  // namespace lw_internal::reduce
