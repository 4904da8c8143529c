// The matrix engine on a GPU: a product in shared-memory tiles, for every GEMM and for convolution.
//
// A step is one word of k, and a line is a row of a or a column of b. A `Product` has:
//
//     Arithmetic                    one from `arithmetic.h`
//     batches, m, n, steps
//     a_along_steps, b_along_steps  whether a quad is four steps of a line, or four lines at a step
//     A(batch, row), B(batch, col)  give each step's quad, padded with words that add nothing
//     OutputsOf(batch)              with `Finish(row, col, sum)`
#pragma once

#include "core/scratch.h"
#include "core/strided.h"
#include "cuda/launch.h"
#include "tile/cuda/arithmetic.h"

namespace lw_internal::tile::inline LW_ISA {

template <class Product>
struct TiledWork {
  Product product;
  int64_t parts;  // Of k, each a unit of work of its own.
  typename Product::Arithmetic::Partial* partials;
  int64_t part_steps = 0;
};

/// Carries one operand's words to shared memory. They wait in registers, while the last are used.
template <class Word, class Shape, int kLines>
class Feeder {
 public:
  /// The padding spreads a quad of steps over the banks.
  struct alignas(16) Words {
    Word at[Shape::kSteps][kLines + 4];
  };

  LW_INLINE explicit Feeder(bool along_steps)
      : along_steps_(along_steps),
        line_(along_steps ? ThreadIndex() / kSharers : ThreadIndex() % (kLines / 4) * 4),
        step_(along_steps ? ThreadIndex() % kSharers * 4 : ThreadIndex() / (kLines / 4)) {}

  LW_INLINE int line() const { return line_; }

  LW_INLINE void Fetch(const auto& reader, int64_t first) {
    if (ThreadIndex() >= kQuads) return;
#pragma unroll
    for (int i = 0; i < kEach; ++i) quads_[i] = reader(first + step_ + i * kStride);
  }

  LW_INLINE void Put(Words& words) const {
    if (ThreadIndex() >= kQuads) return;
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      if (along_steps_) {
        for (int j = 0; j < 4; ++j) words.at[step_ + i * kStride + j][line_] = quads_[i].of[j];
      } else {
        Quad<Word>::At(&words.at[step_ + i * kStride][line_]) = quads_[i];
      }
    }
  }

 private:
  static constexpr int kQuads = kLines * Shape::kSteps / 4,
                       kEach = CeilDiv(kQuads, Shape::kThreads);
  static constexpr int kStride = Shape::kSteps / kEach, kSharers = kStride / 4;

  bool along_steps_;
  int line_, step_;
  Quad<Word> quads_[kEach];
};

template <class Product, class Shape>
__global__ void __launch_bounds__(Shape::kThreads, 1)
    MultiplyTiles(LW_PARAMETER TiledWork<Product> w) {
  using Arithmetic = typename Product::Arithmetic;
  using Word = typename Arithmetic::Word;
  using AFeeder = Feeder<Word, Shape, Shape::kRows>;
  using BFeeder = Feeder<Word, Shape, Shape::kCols>;
  __shared__ typename AFeeder::Words a_words[2];
  __shared__ typename BFeeder::Words b_words[2];

  const Product& p = w.product;
  const int64_t col_tiles = CeilDiv(p.n, Shape::kCols),
                tiles = CeilDiv(p.m, Shape::kRows) * col_tiles;
  for (int64_t unit = blockIdx.x; unit < tiles * p.batches * w.parts; unit += gridDim.x) {
    const Tile<Product> tile = {p, unit % tiles / col_tiles * Shape::kRows,
                                unit % col_tiles * Shape::kCols};
    const int64_t batch = unit / tiles % p.batches, part = unit / tiles / p.batches;
    int64_t step = part * w.part_steps;
    const int64_t end = Min(p.steps, step + w.part_steps);

    AFeeder a(p.a_along_steps);
    BFeeder b(p.b_along_steps);
    const auto a_reader = p.A(batch, tile.row + a.line());
    const auto b_reader = p.B(batch, tile.col + b.line());
    typename Arithmetic::template Sums<Shape> sums;
    // Each round fetches the next tile and uses the last.
    for (int round = 0;; round = round % 2 + 1, step += Shape::kSteps) {
      const bool more = round == 0 || step < end;
      if (more) {
        a.Fetch(a_reader, step);
        b.Fetch(b_reader, step);
      }
      if (round > 0) {
#pragma unroll
        for (int i = 0; i < Shape::kSteps; ++i)
          sums.Step(a_words[round - 1].at[i], b_words[round - 1].at[i],
                    (step & -Shape::kSteps) - Shape::kSteps + i, tile);
        sums.EndRound(step, !more);
      }
      if (!more) break;
      a.Put(a_words[round % 2]);
      b.Put(b_words[round % 2]);
      __syncthreads();
    }

    const auto& outputs = p.OutputsOf(batch);
    sums.Drain(tile, outputs, [&](int64_t row, int64_t col, typename Arithmetic::Partial sum) {
      if (w.parts == 1) return outputs.Finish(row, col, typename Arithmetic::Total{sum});
      w.partials[((part * p.batches + batch) * p.m + row) * p.n + col] = sum;
    });
  }
}

/// Adds up `partials`, of shape [parts, batches, m, n], and finishes each output.
template <class Product>
lw_status FinishParts(const Call& call, const TiledWork<Product>& w) {
  const int64_t count = w.product.batches * w.product.m * w.product.n;
  return ForEachOnGpu(call, count, [=] __device__(int64_t i) {
    const Product& p = w.product;
    typename Product::Arithmetic::Total sum = w.partials[i];
    for (int64_t part = 1; part < w.parts; ++part) sum += w.partials[part * count + i];
    p.OutputsOf(i / p.n / p.m).Finish(i / p.n % p.m, i % p.n, sum);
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
  using Partial = typename Arithmetic::Partial;
  constexpr int64_t kMostPartials = int64_t{1} << 24;
  // Where tiles alone would leave the GPU idle, their chains run side by side.
  const int64_t tiles = CountTiles<Shape>(p), chains = CeilDiv(p.steps, Arithmetic::kChainSteps),
                count = p.batches * p.m * p.n;
  const int64_t wanted =
      int64_t{Gpu::Of(call.device()).multiprocessors} * (Shape::kSide == 8 ? 1 : 4);
  const bool splits = tiles < wanted && chains > 1 && chains <= kMostPartials / count;
  const int64_t part_steps = splits ? Arithmetic::kChainSteps : Arithmetic::kMostSteps;
  const int64_t parts = Max(CeilDiv(p.steps, part_steps), 1);
  const int64_t partials = parts > 1 ? Min(SaturatingProduct(parts, count), kMaxSpan) : 0,
                first = RoundUp(own_bytes, kAlignment);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<size_t>(first + partials * int64_t{sizeof(Partial)})));
  TiledWork<Product> work = {p, parts, nullptr, part_steps};
  if (!call.device().dry_run) {
    work.partials = static_cast<Partial*>(Advance(scratch.data(), first));
    if (own_bytes != 0) LW_TRY(prepare(work.product, static_cast<char*>(scratch.data())));
  }
  LW_TRY(Launch(call, MultiplyTiles<Product, Shape>, tiles * work.parts, Shape::kThreads, work));
  if (parts > 1) LW_TRY(FinishParts(call, work));
  return then != nullptr ? then(call, work.product) : LW_OK;
}

/// A product that needs `own_bytes` of scratch gets them in `prepare(product, scratch)`, which runs
/// first. It still has them in `then`, which runs last.
template <class Product, class Prepare = lw_status (*)(Product&, char*)>
lw_status MultiplyInTiles(const Call& call, const Product& p, int64_t own_bytes = 0,
                          const Prepare& prepare = {},
                          lw_status (*then)(const Call&, const Product&) = nullptr) {
  using Large = typename Product::Arithmetic::Large;
  if constexpr (sizeof(typename Product::Arithmetic::Word) == 4) {
    if (p.m <= Large::kRows / 2 ||
        2 * CountTiles<Large>(p) < Gpu::Of(call.device()).multiprocessors)
      return MultiplyInTilesOf<ThinTile>(call, p, own_bytes, prepare, then);
  }
  return MultiplyInTilesOf<Large>(call, p, own_bytes, prepare, then);
}

}  // namespace lw_internal::tile::inline LW_ISA
