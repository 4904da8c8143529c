#include <cublasLt.h>

#include <chrono>
#include <cmath>

#include "bench/gpu/peers.h"

namespace lanewise::bench {
namespace {

#define LW_FIND(name)                  \
  reinterpret_cast<decltype(&(name))>( \
      FindIn("libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR), #name))

void Require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(LW_FIND(cublasLtGetStatusString)(status));
}

/// cuBLASLt is column-major, so it finds c' = b' a'.
struct Matmul {
  static constexpr size_t kWorkspaceBytes = size_t{32} << 20;

  std::shared_ptr<cublasLtContext> handle;
  std::shared_ptr<void> workspace = GpuMemory(kWorkspaceBytes);
  cublasLtMatmulDescOpaque_t operation = {};
  cublasLtMatrixLayoutOpaque_t a = {}, b = {}, c = {};
};

double SecondsOf(const Run& run, cudaStream_t stream) {
  run();
  bench::Require(cudaStreamSynchronize(stream));
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 5; ++i) run();
  bench::Require(cudaStreamSynchronize(stream));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Run CublasLt(BlasType type, const Operands& of, int64_t m, int64_t n, int64_t k,
             cudaStream_t stream) {
  const auto p = std::make_shared<Matmul>();
  cublasLtHandle_t handle = nullptr;
  Require(LW_FIND(cublasLtCreate)(&handle));
  p->handle = {handle, LW_FIND(cublasLtDestroy)};
  const bool bytes = type == BlasType::kI8;
  const cudaDataType input = bytes ? CUDA_R_8I : CUDA_R_32F,
                     output = bytes ? CUDA_R_32I : CUDA_R_32F;
  const cublasComputeType_t computes[] = {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_FAST_TF32,
                                          CUBLAS_COMPUTE_32I};
  Require(LW_FIND(cublasLtMatmulDescInit_internal)(&p->operation, sizeof p->operation,
                                                   computes[static_cast<int>(type)], output));
  const cublasOperation_t transposes = bytes ? CUBLAS_OP_T : CUBLAS_OP_N;
  Require(LW_FIND(cublasLtMatmulDescSetAttribute)(&p->operation, CUBLASLT_MATMUL_DESC_TRANSA,
                                                  &transposes, sizeof transposes));
  const auto describe = [](cublasLtMatrixLayoutOpaque_t& layout, cudaDataType element, int64_t rows,
                           int64_t cols) {
    Require(LW_FIND(cublasLtMatrixLayoutInit_internal)(&layout, sizeof layout, element, rows, cols,
                                                       rows));
  };
  describe(p->a, input, k, m);
  describe(p->b, input, bytes ? k : n, bytes ? n : k);
  describe(p->c, output, n, m);

  cublasLtMatmulPreferenceOpaque_t preference;
  Require(LW_FIND(cublasLtMatmulPreferenceInit_internal)(&preference, sizeof preference));
  Require(LW_FIND(cublasLtMatmulPreferenceSetAttribute)(&preference,
                                                        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                        &Matmul::kWorkspaceBytes, sizeof(size_t)));
  cublasLtMatmulHeuristicResult_t suggested[8];
  int found = 0;
  Require(LW_FIND(cublasLtMatmulAlgoGetHeuristic)(handle, &p->operation, &p->b, &p->a, &p->c, &p->c,
                                                  &preference, std::size(suggested), suggested,
                                                  &found));
  if (found == 0) throw std::runtime_error("cuBLASLt has no algorithm");
  Run best;
  double least = HUGE_VAL;
  for (int i = 0; i < found; ++i) {
    const Run run = [=, algorithm = suggested[i].algo, multiply = LW_FIND(cublasLtMatmul)] {
      const float one = 1;
      const int32_t integer_one = 1, zero = 0;
      Require(multiply(handle, &p->operation, bytes ? static_cast<const void*>(&integer_one) : &one,
                       of.b, &p->b, of.a, &p->a, &zero, of.c, &p->c, of.c, &p->c, &algorithm,
                       p->workspace.get(), Matmul::kWorkspaceBytes, stream));
    };
    if (const double seconds = SecondsOf(run, stream); seconds < least) least = seconds, best = run;
  }
  return best;
}

}  // namespace lanewise::bench
