// OpenBLAS and BLIS. Neither can pack beforehand, so they run packed problems as plain ones.
#include <cstdlib>

#include "bench/peers/peers.h"

namespace lanewise::bench {
namespace {

template <class T>
Run Gemm(void* library, const char* symbol, const GemmProblem& p) {
  auto* gemm = Find<void(int, int, int, int, int, int, T, const void*, int, const void*, int, T,
                         void*, int)>(library, symbol);
  constexpr int kRowMajor = 101, kAsItIs = 111, kTransposed = 112;
  const auto m = static_cast<int>(p.m), n = static_cast<int>(p.n), k = static_cast<int>(p.k);
  return [=] {
    gemm(kRowMajor, kAsItIs, p.transposed ? kTransposed : kAsItIs, m, n, k, 1, p.a, k, p.b,
         p.transposed ? k : n, 0, p.c, n);
  };
}

Peer Blas(const char* name, const char* version, void* library,
          std::function<void(size_t)> set_threads) {
  return {.name = name,
          .version = version,
          .set_threads = std::move(set_threads),
          .gemm = [library](const GemmProblem& p) {
            if (p.dtype == LW_F32) return Gemm<float>(library, "cblas_sgemm", p);
            return p.dtype == LW_F64 ? Gemm<double>(library, "cblas_dgemm", p) : Run();
          }};
}

}  // namespace

void AddBlas(const std::string& isa, Peers& peers) {
  unsetenv("OPENBLAS_CORETYPE");
  unsetenv("OPENBLAS_L2_SIZE");
  // Its threads spin for 2^22 cycles: across the gaps between calls, but not across turns.
  setenv("OPENBLAS_THREAD_TIMEOUT", "22", 1);
  if (isa.starts_with("avx2")) {
    setenv("OPENBLAS_CORETYPE", "Haswell", 1);
    // On an AMD core with 1 MiB, 0.3.34 takes blocks that overrun the Haswell kernel's stack.
    setenv("OPENBLAS_L2_SIZE", "512", 1);
  }
  // BLIS does not know the newest CPUs, and would give them generic kernels.
  if (isa.starts_with("avx")) setenv("BLIS_ARCH_TYPE", isa.starts_with("avx2") ? "zen3" : "skx", 1);
#ifdef __x86_64__
  if (isa == "portable") setenv("OPENBLAS_CORETYPE", "Nehalem", 1);
#endif
  void* openblas = Open(LW_PEERS_DIR "/lib/libopenblas.so.0");
  peers.push_back(Blas("OpenBLAS",
                       Find<const char*()>(openblas, "openblas_get_config")() + sizeof "OpenBLAS",
                       openblas, Find<void(int)>(openblas, "openblas_set_num_threads")));
  if (isa == "portable") return;
  void* blis = Open(LW_PEERS_DIR "/lib/libblis.so");
  peers.push_back(Blas("BLIS", Find<const char*()>(blis, "bli_info_get_version_str")(), blis,
                       Find<void(int64_t)>(blis, "bli_thread_set_num_threads")));
}

}  // namespace lanewise::bench
