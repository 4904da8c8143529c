// The matrix engine on a GPU: a product in shared-memory tiles, for every GEMM and for convolution.
// Copies run a few rounds ahead of the arithmetic. `panel.h` defines the terms. A `Product` has:
//
//     Arithmetic               one from `arithmetic/`
//     batches, m, n, steps
//     Feeder<Stage>            made from the product and a `Corner`, with `Fill(stage, step)`
//     OutputsOf(batch)         with `Finish(row, col, sums, count)`, for up to four columns
//
// And an arithmetic:
//
//     Partial, Total           a sum over part of k; and the whole, as the epilogue takes it
//     kSteps, kStages          a round's steps, and the rounds that shared memory holds
//     kChainSteps, kMostSteps  k may be cut between units of work after the first, and must be
//                              after the second
//     Large, Thin              its shapes
//     Stage<Shape>             the panels of one round
//     Sums<Shape>              one thread's accumulators. They `Add` each stage, `EndChain`, and at
//                              last `Spread` to `Shared`, where `ReaderOf` finds each row's four.
//                              Registers are left for `kBlocksEach` on a multiprocessor
#pragma once

#include "core/scratch.h"
#include "core/strided.h"
#include "cuda/divisor.h"
#include "cuda/launch.h"
#include "tile/cuda/panel.h"

namespace lw_internal::tile::inline LW_ISA {

template <class Product>
struct TiledWork {
  Product product;
  int64_t parts;  // Of k, each a unit of work of its own.
  /// [parts, batches, m, n], with n padded to whole quads.
  Quad<typename Product::Arithmetic::Partial>* partials;
  int64_t part_steps = 0;
  Divisor by_cols = {}, by_rows = {},
          by_batches = {};  // Units are [parts, batches, rows, columns].

  constexpr int64_t quads() const { return CeilDiv(product.n, 4); }
};

template <class Total, class Partial>
LW_INLINE Quad<Total> Widened(const Quad<Partial>& sums) {
  return {{sums.of[0], sums.of[1], sums.of[2], sums.of[3]}};
}

/// Leaves the sums of steps [first, end) in shared memory.
template <class Shape, class Product>
LW_INLINE void SumTile(const Product& p, const Corner& corner, int64_t first, int64_t end) {
  using Arithmetic = typename Product::Arithmetic;
  using Stage = typename Arithmetic::template Stage<Shape>;
  using Sums = typename Arithmetic::template Sums<Shape>;
  constexpr int kAhead = (Arithmetic::kStages - 1) * Arithmetic::kSteps;
  auto& shared = *static_cast<typename Sums::Shared*>(SharedBytes());
  typename Product::template Feeder<Stage> feeder(p, corner);
  Sums sums;
  int slot = 0;
#pragma unroll 1
  for (int64_t step = first - kAhead; step < end; step += Arithmetic::kSteps) {
    WaitForCopies<Arithmetic::kStages - 2>();
    __syncthreads();
    if (step + kAhead < end) feeder.Fill(shared.stages[slot], step + kAhead);
    CommitCopies();
    slot = slot + 1 == Arithmetic::kStages ? 0 : slot + 1;
    if (step < first) continue;
    if (step > first && step % Arithmetic::kChainSteps == 0)
      sums.EndChain(shared, step == first + Arithmetic::kChainSteps);
    sums.Add(shared.stages[slot], p);
  }
  sums.EndChain(shared, end <= first + Arithmetic::kChainSteps);
  __syncthreads();
  sums.Spread(shared);
  __syncthreads();
}

template <class Product, class Shape>
__global__ void __launch_bounds__(kTileThreads,
                                  Product::Arithmetic::template Sums<Shape>::kBlocksEach)
    MultiplyTiles(LW_PARAMETER Units<TiledWork<Product>> units) {
  using Arithmetic = typename Product::Arithmetic;
  using Sums = typename Arithmetic::template Sums<Shape>;
  constexpr int kQuads = Shape::kCols / 4;
  const TiledWork<Product>& w = units.work;
  const Product& p = w.product;
  // These wait in shared memory, where they take no registers from the sums.
  __shared__ Corner corner;
  __shared__ int64_t part;
  if (ThreadIndex() == 0) {
    int64_t rest = units.own();
    corner.col = w.by_cols.Divide(rest) * Shape::kCols;
    corner.row = w.by_rows.Divide(rest) * Shape::kRows;
    corner.batch = w.by_batches.Divide(rest);
    part = rest;
  }
  __syncthreads();
  SumTile<Shape>(p, corner, part * w.part_steps, Min(p.steps, (part + 1) * w.part_steps));

  const Corner at = corner;
  const int own = ThreadIndex() % kQuads * 4,
            rows = static_cast<int>(Min(Shape::kRows, p.m - at.row));
  const int64_t col = at.col + own;
  if (col >= p.n) return;
  int64_t depth = 0;
  if constexpr (std::is_integral_v<typename Arithmetic::Total>)
    depth = Min(p.k - 4 * part * w.part_steps, 4 * w.part_steps);
  const auto& outputs = p.OutputsOf(at.batch);
  const auto read =
      Sums::ReaderOf(*static_cast<typename Sums::Shared*>(SharedBytes()), outputs, at, own, depth);
#pragma unroll 1
  for (int row = ThreadIndex() / kQuads; row < rows; row += kTileThreads / kQuads) {
    const auto sums = read(row);
    if (w.parts == 1) {
      outputs.Finish(at.row + row, col, Widened<typename Arithmetic::Total>(sums),
                     static_cast<int>(Min(p.n - col, 4)));
    } else {
      StoreAt(
          w.partials + ((part * p.batches + at.batch) * p.m + at.row + row) * w.quads() + col / 4,
          sums);
    }
  }
}

/// Adds up the partials, and finishes each output.
template <class Product>
lw_status FinishParts(const Call& call, const TiledWork<Product>& w) {
  const int64_t count = w.product.batches * w.product.m * w.quads();
  return ForEachOnGpu(call, count, [=] __device__(int64_t i) {
    const Product& p = w.product;
    auto sums = Widened<typename Product::Arithmetic::Total>(w.partials[i]);
#pragma unroll 4
    for (int64_t part = 1; part < w.parts; ++part) {
      const auto next = w.partials[part * count + i];
      for (int j = 0; j < 4; ++j) sums.of[j] += next.of[j];
    }
    const int64_t line = i / w.quads(), col = i % w.quads() * 4;
    p.OutputsOf(line / p.m).Finish(line % p.m, col, sums, static_cast<int>(Min(p.n - col, 4)));
  });
}

template <class Shape, class Product>
int64_t CountTiles(const Product& p) {
  return p.batches * CeilDiv(p.m, Shape::kRows) * CeilDiv(p.n, Shape::kCols);
}

template <class Shape, class Product, class Prepare>
lw_status MultiplyInTilesOf(const Call& call, const Product& p, int64_t own_bytes,
                            const Prepare& prepare,
                            lw_status (*then)(const Call&, const Product&)) {
  using Arithmetic = typename Product::Arithmetic;
  constexpr int64_t kMostQuads = int64_t{1} << 22;
  constexpr size_t kSharedBytes = sizeof(typename Arithmetic::template Sums<Shape>::Shared);
  static_assert(kSharedBytes <= kMostSharedBytes);
  static_assert(Arithmetic::template Sums<Shape>::kBlocksEach * (kSharedBytes + 2560) <= 228 << 10,
                "so many blocks fit in the shared memory of an H100's multiprocessor");
  TiledWork<Product> work = {p,
                             1,
                             nullptr,
                             0,
                             Divisor(CeilDiv(p.n, Shape::kCols)),
                             Divisor(CeilDiv(p.m, Shape::kRows)),
                             Divisor(p.batches)};
  // Where tiles alone would leave the GPU idle, their chains run side by side.
  const int64_t tiles = CountTiles<Shape>(p), chains = CeilDiv(p.steps, Arithmetic::kChainSteps),
                count = p.batches * p.m * work.quads();
  const int64_t wanted = MultiprocessorsOf(call) * (Shape::kRows == ThinTile::kRows ? 12 : 3) / 4;
  const bool splits = tiles < wanted && chains > 1 && chains <= kMostQuads / count;
  work.part_steps = splits ? Arithmetic::kChainSteps : Arithmetic::kMostSteps;
  work.parts = Max(CeilDiv(p.steps, work.part_steps), 1);
  const int64_t partials =
                    work.parts > 1 ? Min(SaturatingProduct(work.parts, count), kMaxSpan / 4) : 0,
                first = RoundUp(own_bytes, kAlignment);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<size_t>(first + partials * int64_t{sizeof *work.partials})));
  if (!call.device().dry_run) {
    work.partials = static_cast<decltype(work.partials)>(Advance(scratch.data(), first));
    if (own_bytes != 0) LW_TRY(prepare(work.product, static_cast<char*>(scratch.data())));
  }
  LW_TRY(LaunchUnits(call, MultiplyTiles<Product, Shape>, tiles * work.parts, kTileThreads, work,
                     kSharedBytes));
  if (work.parts > 1) LW_TRY(FinishParts(call, work));
  return then != nullptr ? then(call, work.product) : LW_OK;
}

/// A product that needs `own_bytes` of scratch gets them in `prepare(product, scratch)`, which runs
/// first. It still has them in `then`, which runs last.
template <class Product, class Prepare = lw_status (*)(Product&, char*)>
lw_status MultiplyInTiles(const Call& call, const Product& p, int64_t own_bytes = 0,
                          const Prepare& prepare = {},
                          lw_status (*then)(const Call&, const Product&) = nullptr) {
  using Large = typename Product::Arithmetic::Large;
  using Thin = typename Product::Arithmetic::Thin;
  if (p.m <= 2 * Thin::kRows || 3 * CountTiles<Large>(p) < MultiprocessorsOf(call))
    return MultiplyInTilesOf<Thin>(call, p, own_bytes, prepare, then);
  return MultiplyInTilesOf<Large>(call, p, own_bytes, prepare, then);
}

}  // namespace lw_internal::tile::inline LW_ISA
