// GEMM over experts, with a thread for each output. Sorting the rows would need the ids on the
// host.
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/gemm/cuda/outputs.h"

namespace lw_internal::gemm {

lw_status RunExpertsOnCuda(const Call& call, const Experts& e) {
  const int64_t rows = e.each.batches.count() * e.each.m;
  const Fault fault(call, "element %llu of ids names no expert");
  LW_TRY(ForEachOnGpu(call, rows, [=] __device__(int64_t row) {
    if (!e.picks.IsValid(e.picks.At(row / e.each.m, row % e.each.m))) fault.Report(row);
  }));
  if (e.each.is_quantized()) return MultiplyQuantized(call, e.each, e.picks);
  return ForEachOnGpu(call, rows * e.each.n, [=] __device__(int64_t index) {
    const Problem& p = e.each;
    const int64_t col = index % p.n, token = index / p.n / p.m, pick = index / p.n % p.m;
    const int32_t id = e.picks.At(token, pick);
    const int64_t depth = id >= 0 && id < e.picks.experts ? p.k : 0;
    const Outputs outputs = {p, p.batches.At(token)};
    const Matrix a = p.Of(kA, outputs.batch),
                 b = p.of[kB].Moved(depth == 0 ? 0 : id * e.picks.expert_bytes);
    float sum = depth == 0 ? 0.0f : -0.0f;
    for (int64_t first = 0; first < depth; first += kChainLength) {
      float chain = 0;
      for (int64_t k = first; k < Min(first + kChainLength, depth); ++k)
        chain = fmaf(LoadFloat(a.At(pick, k), a.dtype), LoadFloat(b.At(k, col), b.dtype), chain);
      sum += chain;
    }
    outputs.Finish(pick, col, Packet<float, 1>{{sum}});
  });
}

}  // namespace lw_internal::gemm
