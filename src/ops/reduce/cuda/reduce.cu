// A block takes one piece of a tile of rows, through shared memory.
#include "core/scratch.h"
#include "cuda/entries.h"
#include "ops/reduce/cuda/totals.h"
#include "tile/cuda/rows.h"

namespace lw_internal::reduce {
namespace {

using tile::kRowThreads, tile::RowTile;

struct Results {
  Problem p;

  LW_INLINE void operator()(int64_t output, const Total& total) const {
    WriteTotal(total, p.divisor, p.y, p.y_type, p.outputs.At(output)[1]);
  }
};

struct Work {
  Results results;
  tile::RowTiling tiling;
  tile::RowTensor x =
      tiling.Describe(results.p.outputs, 0, results.p.x, results.p.x_type, results.p.elements);
  int64_t pieces = Max(CeilDiv(tiling.length, kPiece), 1);
  Total* totals = nullptr;  // [outputs, pieces], if there is more than one piece.
};

__global__ void __launch_bounds__(kRowThreads, 4) ReduceRows(LW_PARAMETER Units<Work> units) {
  const Work& w = units.work;
  __shared__ Total totals[kRowThreads];
  const Problem& p = w.results.p;
  const int64_t length = w.tiling.length;
  const int64_t unit = units.own(), piece = unit / w.tiling.tiles;
  RowTile tile(w.tiling, unit - piece * w.tiling.tiles);
  const int64_t offset = p.outputs.At(tile.first_row())[0];
  const auto reader = [](const float* values) {
    return [values](int64_t i) { return LoadAs<float>(values + i); };
  };
  Total total = TotalOfNone(p.kind);
  for (int64_t first = piece * kPiece; first < Min(length, (piece + 1) * kPiece);
       first += w.tiling.span) {
    tile.Fill(w.x, offset, first);
    if (length <= kShortSum) {
      if (tile.owns_row())
        total = TotalOfShort(p.kind, reader(tile.Row(ThreadIndex())), static_cast<int>(length));
      continue;
    }
    tile.ForEachBlock([&](const RowTile::Block& block) {
      totals[block.index] =
          TotalOfBlock(p.kind, reader(block.values), block.count, first + block.first);
    });
    for (int block = 0; tile.owns_row() && block < tile.blocks(); ++block)
      total = Combine(p.kind, total, totals[block * w.tiling.rows + ThreadIndex()]);
  }
  if (!tile.owns_row()) return;
  const int64_t output = tile.first_row() + ThreadIndex();
  if (w.pieces == 1) {
    w.results(output, total);
  } else {
    w.totals[output * w.pieces + piece] = total;
  }
}

}  // namespace

lw_status RunOnCuda(const Call& call, const Problem& p) {
  Work w = {{p}, {call, p.outputs, p.elements, p.x_type, kPiece / 2, kSumBlock}};
  const int64_t outputs = p.outputs.count(),
                totals = Min(SaturatingProduct(outputs, w.pieces), kMaxSpan);
  Scratch scratch(call.op(), call.device());
  if (w.pieces > 1) LW_TRY(scratch.Reserve(static_cast<size_t>(totals) * sizeof(Total)));
  w.totals = static_cast<Total*>(scratch.data());
  LW_TRY(LaunchUnits(call, ReduceRows, SaturatingProduct(w.tiling.tiles, w.pieces), kRowThreads, w,
                     w.tiling.bytes()));
  return CombinePieces(call, p.kind, w.totals, outputs, w.pieces, w.results);
}

}  // namespace lw_internal::reduce
