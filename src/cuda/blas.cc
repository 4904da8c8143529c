#include "cuda/blas.h"

#include <cublasLt.h>
#include <dlfcn.h>

#include <cstdio>
#include <new>

#include "core/float_mode.h"

// The descriptors live on the stack. cuBLASLt's inline `...Init` functions call these `_internal`
// ones.
// clang-format off
#define LW_BLAS_FUNCTIONS(X)                                                        \
  X(cublasLtCreate) X(cublasLtDestroy) X(cublasLtGetStatusString) X(cublasLtMatmul) \
  X(cublasLtMatmulAlgoGetHeuristic) X(cublasLtMatmulDescInit_internal)              \
  X(cublasLtMatmulDescSetAttribute) X(cublasLtMatmulPreferenceInit_internal)        \
  X(cublasLtMatmulPreferenceSetAttribute) X(cublasLtMatrixLayoutInit_internal)      \
  X(cublasLtMatrixLayoutSetAttribute)
// clang-format on

/// Returns from the enclosing function if cuBLASLt fails.
#define LW_TRY_BLAS(call) \
  if (const cublasStatus_t status = (call); status != CUBLAS_STATUS_SUCCESS) return status

namespace lw_internal::inline cuda {

struct Blas {
  cublasLtHandle_t handle;
#define LW_MEMBER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  LW_BLAS_FUNCTIONS(LW_MEMBER)
};

namespace {

lw_status Check(const char* op, const Blas& blas, cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return LW_OK;
  return LW_FAIL(status == CUBLAS_STATUS_ALLOC_FAILED ? LW_OUT_OF_MEMORY : LW_DEVICE_ERROR, op,
                 "cuBLASLt failed: %s", blas.cublasLtGetStatusString(status));
}

lw_status Open(const char* op, Blas& blas) {
  char name[32];
  std::snprintf(name, sizeof name, "libcublasLt.so.%d", CUBLAS_VER_MAJOR);
  void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);  // It stays for the life of the process.
  bool found = library != nullptr;
#define LW_FIND(name) \
  found = found &&    \
          (blas.name = reinterpret_cast<decltype(blas.name)>(dlsym(library, #name))) != nullptr;
  LW_BLAS_FUNCTIONS(LW_FIND)
  if (!found) return LW_FAIL(LW_UNSUPPORTED, op, "fast precision needs cuBLASLt: %s", dlerror());
  // It allocates, which would otherwise spoil a capture.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  LW_TRY(CheckCuda(op, cudaThreadExchangeStreamCaptureMode(&mode)));
  const cublasStatus_t status = blas.cublasLtCreate(&blas.handle);
  cudaThreadExchangeStreamCaptureMode(&mode);
  return Check(op, blas, status);
}

lw_status Load(const char* op, const Gpu& gpu, const Blas*& result) {
  Blas* loaded = gpu.blas.load(std::memory_order_acquire);
  if (loaded == nullptr) {
    void* memory = nullptr;
    LW_TRY(Allocate(op, lw_allocator(), sizeof(Blas), memory));
    auto* own = new (memory) Blas();
    if (const lw_status status = Open(op, *own); status != LW_OK) {
      Release(lw_allocator(), own);
      return status;
    }
    if (gpu.blas.compare_exchange_strong(loaded, own)) {
      loaded = own;
    } else {
      UnloadBlas(own);
    }
  }
  result = loaded;
  return LW_OK;
}

cudaDataType TypeOf(lw_dtype dtype) {
  return dtype == LW_F32   ? CUDA_R_32F
         : dtype == LW_F64 ? CUDA_R_64F
         : dtype == LW_F16 ? CUDA_R_16F
                           : CUDA_R_16BF;
}

cublasStatus_t Describe(const Blas& blas, const BlasMatrix& matrix, int32_t batches,
                        cublasLtMatrixLayoutOpaque_t& layout) {
  LW_TRY_BLAS(blas.cublasLtMatrixLayoutInit_internal(
      &layout, sizeof layout, TypeOf(matrix.dtype), static_cast<uint64_t>(matrix.rows),
      static_cast<uint64_t>(matrix.cols), matrix.leading));
  LW_TRY_BLAS(blas.cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                                    &batches, sizeof batches));
  return blas.cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                               &matrix.batch_stride, sizeof matrix.batch_stride);
}

/// Unless it is told, cuBLASLt takes every matrix to be aligned to 256 bytes.
cublasStatus_t Prefer(const Blas& blas, const BlasProduct& p, uint64_t workspace_bytes,
                      cublasLtMatmulPreferenceOpaque_t& preference) {
  LW_TRY_BLAS(blas.cublasLtMatmulPreferenceInit_internal(&preference, sizeof preference));
  const std::pair<cublasLtMatmulPreferenceAttributes_t, const BlasMatrix*> matrices[] = {
      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, &p.x},
      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, &p.y},
      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, &p.d},
      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, &p.d}};
  for (const auto& [attribute, matrix] : matrices) {
    const auto bits =
        static_cast<uint32_t>(reinterpret_cast<intptr_t>(matrix->data) |
                              matrix->batch_stride * ElementBytes(matrix->dtype) | kBlasAlignment);
    const uint32_t alignment = bits & (0 - bits);
    LW_TRY_BLAS(blas.cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &alignment,
                                                          sizeof alignment));
  }
  return blas.cublasLtMatmulPreferenceSetAttribute(&preference,
                                                   CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                   &workspace_bytes, sizeof workspace_bytes);
}

cublasStatus_t Multiply(const Blas& blas, const Device& device, const BlasProduct& p) {
  const bool wide = p.x.dtype == LW_F64;
  const cublasComputeType_t compute = wide                  ? CUBLAS_COMPUTE_64F
                                      : p.x.dtype == LW_F32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                            : CUBLAS_COMPUTE_32F;
  cublasLtMatmulDescOpaque_t operation;
  LW_TRY_BLAS(blas.cublasLtMatmulDescInit_internal(&operation, sizeof operation, compute,
                                                   wide ? CUDA_R_64F : CUDA_R_32F));
  for (const auto& [attribute, matrix] :
       {std::pair{CUBLASLT_MATMUL_DESC_TRANSA, &p.x}, {CUBLASLT_MATMUL_DESC_TRANSB, &p.y}}) {
    const int32_t how = matrix->transposes ? CUBLAS_OP_T : CUBLAS_OP_N;
    LW_TRY_BLAS(blas.cublasLtMatmulDescSetAttribute(&operation, attribute, &how, sizeof how));
  }
  cublasLtMatrixLayoutOpaque_t x, y, d;
  LW_TRY_BLAS(Describe(blas, p.x, p.batches, x));
  LW_TRY_BLAS(Describe(blas, p.y, p.batches, y));
  LW_TRY_BLAS(Describe(blas, p.d, p.batches, d));
  const auto workspace_bytes = static_cast<size_t>(BlasWorkspaceBytes(Gpu::Of(device)));
  cublasLtMatmulPreferenceOpaque_t preference;
  LW_TRY_BLAS(Prefer(blas, p, workspace_bytes, preference));

  cublasLtMatmulHeuristicResult_t best = {};
  int found = 0;
  LW_TRY_BLAS(blas.cublasLtMatmulAlgoGetHeuristic(blas.handle, &operation, &x, &y, &d, &d,
                                                  &preference, 1, &best, &found));
  if (found == 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  const float narrow[] = {static_cast<float>(p.alpha), static_cast<float>(p.beta)};
  const void* alpha = wide ? static_cast<const void*>(&p.alpha) : &narrow[0];
  const void* beta = wide ? static_cast<const void*>(&p.beta) : &narrow[1];
  return blas.cublasLtMatmul(blas.handle, &operation, alpha, p.x.data, &x, p.y.data, &y, beta,
                             p.d.data, &d, p.d.data, &d, &best.algo, p.workspace, workspace_bytes,
                             StreamOf(device));
}

}  // namespace

lw_status MultiplyByBlas(const Call& call, const BlasProduct& product, bool& served) {
  const DefaultFloatMode mode;
  const CurrentGpu current(call.device());
  LW_TRY(current.Check(call.op()));
  const Blas* blas = nullptr;
  LW_TRY(Load(call.op(), Gpu::Of(call.device()), blas));
  const cublasStatus_t status = Multiply(*blas, call.device(), product);
  served = status != CUBLAS_STATUS_NOT_SUPPORTED;
  return served ? Check(call.op(), *blas, status) : LW_OK;
}

void UnloadBlas(Blas* blas) {
  if (blas != nullptr) blas->cublasLtDestroy(blas->handle);
  Release(lw_allocator(), blas);
}

}  // namespace lw_internal::inline cuda
