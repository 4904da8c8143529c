// GEMM with quantised weights, once the activations are rounded. Many rows go to the matrix engine.
// For a few, or for experts, a thread takes one chain of one output straight from memory.
#include "tile/cuda/arithmetic/quantized.h"

#include "ops/gemm/cuda/activations.h"
#include "ops/gemm/cuda/outputs.h"
#include "tile/cuda/tiles.h"
#include "tile/quantized/rescue.h"

namespace lw_internal::gemm::inline LW_ISA {
namespace {

using namespace quantized;

/// Up to this many rows each read the weights for themselves, all but the first from cache.
constexpr int64_t kFewRows = 3;

/// Its rows are those of all batches.
struct Product {
  using Arithmetic = Quantized;
  static const int64_t batches = 1;

  Problem problem;
  Picks picks;
  QuantizedWeights weights{problem.quantized};
  Activations a{problem};
  int64_t m = a.rows, n = problem.n, steps = CeilDiv(problem.k, 4);
  Divisor by_rows{m};

  template <class Stage>
  struct Feeder {
    const Product& p;
    const Corner& corner;

    LW_INLINE Feeder(const Product& product, const Corner& at) : p(product), corner(at) {}

    LW_INLINE void Fill(Stage& stage, int64_t step) const {
      Copy(stage.a, p.a.codes + 4 * step, p.a.depth);
      Copy(stage.a_scales, reinterpret_cast<const char*>(p.a.scales) + 2 * step, p.a.depth / 2);
      // Each thread expands one column.
      const int own = ThreadIndex(), first = static_cast<int>(step % Quantized::kChainSteps);
      if (corner.col + own >= p.n) return;
      WithChain(p.weights, p.problem.of[kB].data, 4 * (step - first), corner.col + own,
                [&]<class Chain>(const Chain& chain) {
                  ColumnBlock blocks[Quantized::kBlocks];
#pragma unroll
                  for (int i = 0; i < Quantized::kBlocks; ++i)
                    blocks[i] = chain.At(first / Quantized::kSteps * Quantized::kBlocks + i);
                  Unrolled<Quantized::kBlocks, Quantized::kBlockSteps>([&](int i, int j) {
                    StoreAt(stage.b.At(own, i * Quantized::kBlockSteps + j), blocks[i].words[j]);
                    if (j < CountScales(Chain::kScaling))
                      StoreAt(&stage.b_scales[i][j][own], blocks[i].scales.of[j]);
                  });
                });
    }

    template <class Panel>
    LW_INLINE void Copy(Panel& to, const char* rows, int64_t stride) const {
      using Own = Packets<Panel>;
      Own::Copy(to, rows + (corner.row + Own::Run()) * stride + 4 * Own::Place(), stride,
                Own::CountWithin(p.m - corner.row));
    }
  };

  /// Null if the row has no expert.
  LW_INLINE const char* BodyOf(int64_t row) const {
    if (!picks.ids.present()) return problem.of[kB].data;
    const int64_t pick = a.by_m.Divide(row);
    const int32_t id = picks.At(row, pick);
    return id >= 0 && id < picks.experts ? problem.of[kB].data + id * picks.expert_bytes : nullptr;
  }

  /// The chain from `k` on.
  LW_INLINE float SumChain(int64_t row, const char* body, int64_t k, int64_t col) const {
    const char* codes = a.codes + row * a.depth + k;
    const RowScales* scales = a.scales + (row * a.depth + k) / kBlockLength;
    return WithChain(weights, body, k, col, [&]<class Chain>(const Chain& chain) {
      constexpr int kTogether = 4;
      float sum = 0;
#pragma unroll 1
      for (int first = 0; first < kChainBlocks; first += kTogether) {
        ColumnBlock blocks[kTogether];
#pragma unroll
        for (int i = 0; i < kTogether; ++i) blocks[i] = chain.At(first + i);
#pragma unroll
        for (int i = 0; i < kTogether; ++i) {
          uint32_t sums[] = {kSumOrigin, kSumOrigin};
#pragma unroll
          for (int half = 0; half < 2; ++half) {
            const auto own = LoadAs<Quad<uint32_t>>(codes + (first + i) * kBlockLength + 16 * half);
            uint32_t& to = sums[HasHalves(Chain::kScaling) ? half : 0];
            for (int j = 0; j < 4; ++j) to = Dot(own.of[j], blocks[i].words[4 * half + j], to);
          }
          sum = RowBlock<Chain::kScaling>(weights, LoadAs<RowScales>(scales + first + i))
                    .Join(sums[0], sums[1], blocks[i].scales, sum);
        }
      }
      return sum;
    });
  }

  LW_INLINE const uint32_t* OutliersOf(int64_t row) const {
    return a.outliers + row * a.depth / kWarp;
  }

  LW_INLINE bool HasOutliers(int64_t row) const {
    uint32_t any = 0;
#pragma unroll 8
    for (int64_t i = 0; i < a.depth / kWarp; i += 4) {
      for (const uint32_t bits : LoadAs<Quad<uint32_t>>(OutliersOf(row) + i).of) any |= bits;
    }
    return any != 0;
  }

  /// `quantized/rescue.h`, for one output.
  LW_INLINE float Rescue(int64_t row, int64_t col, float sum) const {
    const Matrix given = a.RowOfA(problem, row);
    const char* body = BodyOf(row);
#pragma unroll 1
    for (int64_t i = 0; i < a.depth / kWarp; ++i) {
      for (uint32_t bits = OutliersOf(row)[i]; bits != 0; bits &= bits - 1) {
        const int64_t k = i * kWarp + LowestBit(bits);
        sum = fmaf(LoadFloat(given.At(0, k), given.dtype),
                   WeightAt(weights.q, weights.format, body, k, col), sum);
      }
    }
    if (IsFinite(sum) || !IsFiniteRow(given, problem.k)) return sum;
    return WideSum(given, problem.k, [&](int64_t k) {
      return WeightAt<double>(weights.q, weights.format, body, k, col);
    });
  }

  LW_INLINE const Product& OutputsOf(int64_t) const { return *this; }

  template <int kCount>
  LW_INLINE void Finish(int64_t row, int64_t col, Packet<float, kCount> sums, int count) const {
    const bool has_body = BodyOf(row) != nullptr, has_outliers = HasOutliers(row);
#pragma unroll 1
    for (int i = 0; i < kCount; ++i) {
      const float sum = sums.of[0];
      sums.Push(i < count && has_body && (has_outliers || !IsFinite(sum))
                    ? Rescue(row, col + i, sum)
                    : sum);
    }
    const int64_t within = a.by_m.Divide(row);
    Outputs{problem, problem.batches.At(row)}.Finish(within, col, sums, count);
  }
};

/// A block takes one row by one panel, with eight of its chains side by side.
__global__ void __launch_bounds__(kTileThreads, 4)
    MultiplyFewRows(LW_PARAMETER Units<Product> units) {
  constexpr int kWidth = QuantizedLayout::kWidth, kChains = kTileThreads / kWidth;
  __shared__ float chains[kTileThreads];
  const Product& p = units.work;
  __shared__ Corner corner;  // There it takes no registers from the chains.
  if (ThreadIndex() == 0) {
    int64_t panel = units.own();
    corner.row = p.by_rows.Divide(panel);
    corner.col = panel * kWidth;
  }
  __syncthreads();
  const auto col = [&] { return corner.col + ThreadIndex() % kWidth; };
  const char* body = p.BodyOf(corner.row);
  float sum = 0;
  for (int64_t first = 0; body != nullptr && first < p.problem.k; first += kChains * kChainLength) {
    const int64_t k = first + ThreadIndex() / kWidth * kChainLength;
    const float chain = k < p.problem.k ? p.SumChain(corner.row, body, k, col()) : 0;
    __syncthreads();
    chains[ThreadIndex()] = chain;
    __syncthreads();
    for (int i = 0; ThreadIndex() < kWidth && i < kChains; ++i)
      sum += chains[i * kWidth + ThreadIndex()];
  }
  if (ThreadIndex() < kWidth && col() < p.n)
    p.Finish(corner.row, col(), Packet<float, 1>{{sum}}, 1);
}

}  // namespace

lw_status MultiplyQuantized(const Call& call, const Problem& problem, const Picks& picks) {
  Product p = {problem, picks};
  const auto round = [&](Product& product, char* scratch) {
    return RoundActivations(call, problem, p.weights.scaling, scratch, product.a);
  };
  if (p.m > kFewRows && !picks.ids.present()) return MultiplyInTiles(call, p, p.a.bytes(), round);
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<size_t>(p.a.bytes())));
  if (!call.device().dry_run) LW_TRY(round(p, static_cast<char*>(scratch.data())));
  return LaunchUnits(call, MultiplyFewRows, p.m * CeilDiv(p.n, QuantizedLayout::kWidth),
                     kTileThreads, p);
}

}  // namespace lw_internal::gemm::inline LW_ISA
