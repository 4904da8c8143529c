// Times calls on 16 elements through the C interface, with nothing around them.
#include <benchmark/benchmark.h>

#include "lanewise/lanewise.h"

namespace {

template <auto kOp>
void Call(benchmark::State& state) {
  constexpr int64_t kCount = 16;
  alignas(64) float in[kCount], out[kCount];
  for (int i = 0; i < kCount; ++i) in[i] = static_cast<float>(i) / 4;
  const lw_tensor x = lw_dense_tensor(in, LW_F32, 1, &kCount);
  const lw_tensor y = lw_dense_tensor(out, LW_F32, 1, &kCount);
  if (kOp(nullptr, &x, &y, nullptr) != LW_OK) state.SkipWithError(lw_last_error());
  for ([[maybe_unused]] auto iteration : state) kOp(nullptr, &x, &y, nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  benchmark::RegisterBenchmark("exp", Call<lw_exp>);
  benchmark::RegisterBenchmark("softmax", Call<lw_softmax>);
  benchmark::RegisterBenchmark("layer_norm", Call<lw_layer_norm>);
  benchmark::RunSpecifiedBenchmarks();
}
