// 8-bit GEMM.
#include "ops/gemm/cuda/product.h"
#include "tile/cuda/arithmetic/bytes.h"

namespace lw_internal::gemm::inline LW_ISA {
namespace {

struct ByteProduct : Product<Bytes> {
  ByteOffsets offsets = {problem.of[kA].dtype == LW_U8 ? 0x80808080 : 0,
                         problem.of[kA].dtype == LW_U8 || problem.of[kAZero].present(),
                         problem.of[kB].dtype == LW_U8 || problem.of[kBZero].present()};
};

using Piece = ByteCols<Bytes::Large, Bytes::kSteps>;

struct Packing {
  Lines from;
  uint32_t* panels;  // As wide as a piece.
};

__global__ void __launch_bounds__(kTileThreads) PackColumns(LW_PARAMETER Packing w) {
  using Own = Packets<Piece>;
  __shared__ Piece piece;
  const int64_t steps = CeilDiv(w.from.k, 4), rounds = CeilDiv(steps, Piece::kSteps);
  for (int64_t unit = blockIdx.x; unit < CeilDiv(w.from.count, Piece::kLines) * rounds;
       unit += gridDim.x) {
    const int64_t panel = unit / rounds, first = unit % rounds * Piece::kSteps;
    __syncthreads();
    LinesFeeder<Piece>(w.from, 0, panel * Piece::kLines).Fill(piece, first);
    CommitCopies();
    WaitForCopies<0>();
    __syncthreads();
    uint32_t* to = w.panels + (panel * steps + first + Own::Run()) * Piece::kLines + Own::Place();
    for (int i = 0; i < Own::CountWithin(steps - first); ++i)
      StoreAt(to + i * Own::kJump * Piece::kLines, LoadAs<Quad<uint32_t>>(Own::In(piece, i)));
  }
}

}  // namespace

lw_status MultiplyIntegers(const Call& call, const Problem& problem) {
  const ByteProduct p = {{problem}};
  // Only packets keep up with the tensor cores, so a b that many tiles would read is packed first.
  bool packs = problem.packed_width == 0 && p.batches * p.m > 2 * Bytes::Large::kRows;
  for (int i = 0; i < problem.batches.depth(); ++i)
    packs &= problem.batches.loop(i).strides[kB] == 0;
  const int64_t panels = CeilDiv(p.n, Piece::kLines),
                bytes = Min(SaturatingProduct(panels * Piece::kLines, 4 * p.steps), kMaxSpan);
  return MultiplyInTiles(call, p, packs ? bytes : 0, [&](ByteProduct& product, char* scratch) {
    product.b = Lines::Packed(scratch, LW_I8, Piece::kLines, p.n, p.k).For(Along::kLines);
    return Launch(call, PackColumns, panels * CeilDiv(p.steps, Piece::kSteps), kTileThreads,
                  Packing{p.b, reinterpret_cast<uint32_t*>(scratch)});
  });
}

}  // namespace lw_internal::gemm::inline LW_ISA
