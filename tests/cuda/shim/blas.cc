// cuBLASLt without a GPU. Descriptors are made and read by NVIDIA's own library, so their
// attributes are checked for real. Only the product is computed here, from what cublasLt.h says
// that it is.
#include <cublasLt.h>
#include <dlfcn.h>

#include <string>
#include <string_view>

#include "shim.h"

namespace lanewise::shim {
namespace {

void* nvidias = nullptr;

#define LW_GETTER(name) reinterpret_cast<decltype(&(name))>(dlsym(nvidias, #name))

template <class T, class Getter, class Descriptor, class Attribute>
T Get(Getter getter, Descriptor descriptor, Attribute attribute) {
  T value = {};
  size_t written = 0;
  if (getter(descriptor, attribute, &value, sizeof value, &written) != CUBLAS_STATUS_SUCCESS)
    Die("cuBLASLt cannot read an attribute");
  return value;
}

struct Matrix {
  Matrix(const void* memory, cublasLtMatrixLayout_t layout, bool transposed)
      : data(const_cast<void*>(memory)) {
    const auto getter = LW_GETTER(cublasLtMatrixLayoutGetAttribute);
    type = Get<cudaDataType>(getter, layout, CUBLASLT_MATRIX_LAYOUT_TYPE);
    rows = Get<int64_t>(getter, layout, CUBLASLT_MATRIX_LAYOUT_ROWS);
    cols = Get<int64_t>(getter, layout, CUBLASLT_MATRIX_LAYOUT_COLS);
    col_stride = Get<int64_t>(getter, layout, CUBLASLT_MATRIX_LAYOUT_LD);
    batches = Get<int32_t>(getter, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
    batch_stride = Get<int64_t>(getter, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
    if (Get<int32_t>(getter, layout, CUBLASLT_MATRIX_LAYOUT_ORDER) != CUBLASLT_ORDER_COL ||
        col_stride < rows)
      Die("a matrix is not column-major");
    if (transposed) {
      std::swap(rows, cols);
      std::swap(row_stride, col_stride);
    }
  }

  template <class Body>
  auto With(int64_t batch, int64_t row, int64_t col, const Body& body) const {
    const int64_t i = batch * batch_stride + row * row_stride + col * col_stride;
    if (type == CUDA_R_64F) return body(static_cast<double*>(data)[i]);
    if (type == CUDA_R_8I) return body(static_cast<int8_t*>(data)[i]);
    if (type == CUDA_R_32I) return body(static_cast<int32_t*>(data)[i]);
    if (type == CUDA_R_32F) return body(static_cast<float*>(data)[i]);
    return type == CUDA_R_16F ? body(static_cast<__half*>(data)[i])
                              : body(static_cast<__nv_bfloat16*>(data)[i]);
  }
  double At(int64_t batch, int64_t row, int64_t col) const {
    return With(batch, row, col, []<class T>(T x) -> double {
      return std::conditional_t<sizeof(T) == 8, double, float>(x);
    });
  }

  void* data;
  cudaDataType type;
  int64_t rows, cols, batches;
  int64_t row_stride = 1, col_stride, batch_stride;
};

cublasStatus_t Create(cublasLtHandle_t* handle) {
  *handle = reinterpret_cast<cublasLtHandle_t>(&nvidias);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t Destroy(cublasLtHandle_t) { return CUBLAS_STATUS_SUCCESS; }

/// The algorithm demands all the alignment and workspace that it is offered.
cublasStatus_t Heuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                         cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                         cublasLtMatmulPreference_t preference, int,
                         cublasLtMatmulHeuristicResult_t* result, int* found) {
  const auto getter = LW_GETTER(cublasLtMatmulPreferenceGetAttribute);
  result->algo = {{Get<uint32_t>(getter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES),
                   Get<uint32_t>(getter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES),
                   Get<uint32_t>(getter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES),
                   Get<uint64_t>(getter, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)}};
  *found = settings.blas_has_kernels ? 1 : 0;
  return settings.blas_has_kernels ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t Matmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha_at,
                      const void* a_data, cublasLtMatrixLayout_t a_layout, const void* b_data,
                      cublasLtMatrixLayout_t b_layout, const void* beta_at, const void* c_data,
                      cublasLtMatrixLayout_t c_layout, void* d_data,
                      cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm,
                      void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  const auto getter = LW_GETTER(cublasLtMatmulDescGetAttribute);
  const Matrix a(a_data, a_layout,
                 Get<int32_t>(getter, operation, CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T);
  const Matrix b(b_data, b_layout,
                 Get<int32_t>(getter, operation, CUBLASLT_MATMUL_DESC_TRANSB) == CUBLAS_OP_T);
  const Matrix c(c_data, c_layout, false), d(d_data, d_layout, false);
  const auto scale_type = Get<cudaDataType>(getter, operation, CUBLASLT_MATMUL_DESC_SCALE_TYPE);
  const bool wide = scale_type == CUDA_R_64F, integers = scale_type == CUDA_R_32I;
  const auto number = [=](const void* at) -> double {
    if (integers) return *static_cast<const int32_t*>(at);
    return wide ? *static_cast<const double*>(at) : *static_cast<const float*>(at);
  };
  const auto misaligned = [](const void* data, uint64_t bytes) {
    return reinterpret_cast<uintptr_t>(data) % bytes != 0;
  };
  if (a.cols != b.rows || a.rows != d.rows || b.cols != d.cols || a.batches != d.batches ||
      b.batches != d.batches || a.type != b.type || wide != (d.type == CUDA_R_64F) ||
      (integers ? a.type != CUDA_R_8I || d.type != CUDA_R_32I
                : d.type != a.type && d.type != CUDA_R_32F) ||
      misaligned(a_data, algorithm->data[0]) || misaligned(b_data, algorithm->data[1]) ||
      misaligned(d_data, algorithm->data[2]) || misaligned(workspace, 256) ||
      workspace_bytes < algorithm->data[3]) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  ++counts.blas_products;
  Enqueue(stream, [=, alpha = number(alpha_at), beta = number(beta_at)] {
    static_cast<char*>(workspace)[0] = static_cast<char*>(workspace)[workspace_bytes - 1] = 1;
    for (int64_t i = 0; i < d.batches * d.rows * d.cols; ++i) {
      const int64_t batch = i / d.cols / d.rows, row = i / d.cols % d.rows, col = i % d.cols;
      double sum = 0;
      for (int64_t k = 0; k < a.cols; ++k) sum += a.At(batch, row, k) * b.At(batch, k, col);
      d.With(batch, row, col, [&]<class T>(T& x) {
        x = T(alpha * sum + (beta == 0 ? 0 : beta * c.At(batch, row, col)));
      });
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

void* OpenLibrary(const char* name, int flags) {
  if (!settings.has_blas) return dlopen("libcublasLt.so.absent", flags);
  return dlopen((std::string(LW_CUDA_LIBRARY_DIR "/") + name).c_str(), flags);
}

void* FindSymbol(void* library, const char* name) {
  const std::string_view wanted = name;
  void* real = dlsym(library, name);
  if (real == nullptr) return nullptr;
  if (void* stand_in = CudnnStandIn(library, wanted)) return stand_in;
  nvidias = wanted.starts_with("cublas") ? library : nvidias;
  LW_REPLACE(cublasLtCreate, Create);
  LW_REPLACE(cublasLtDestroy, Destroy);
  LW_REPLACE(cublasLtMatmulAlgoGetHeuristic, Heuristic);
  LW_REPLACE(cublasLtMatmul, Matmul);
  return real;
}

}  // namespace lanewise::shim
