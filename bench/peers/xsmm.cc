// LIBXSMM, which generates a kernel for each small shape. The kernel is called directly, so no time
// goes to checking arguments or finding it. It has no threads, no blocking and no transposed b.
#include <libxsmm.h>

#include "bench/peers/peers.h"

namespace lanewise::bench {
namespace {

/// Its own limit is 64 cubed, but it can still be the fastest while all three matrices fit in L2.
constexpr int64_t kMostProducts = 256 * 256 * 256;

/// Its matrices are column-major, so it multiplies b by a.
template <class T, class Dispatch>
Run Gemm(Dispatch dispatch, const GemmProblem& p) {
  const auto m = static_cast<int>(p.m), n = static_cast<int>(p.n), k = static_cast<int>(p.k);
  const T one = 1, zero = 0;
  const int flags = LIBXSMM_GEMM_FLAG_NONE, prefetch = LIBXSMM_PREFETCH_NONE;
  const auto kernel = dispatch(n, m, k, &n, &k, &n, &one, &zero, &flags, &prefetch);
  if (kernel == nullptr) return {};
  return
      [=] { kernel(static_cast<const T*>(p.b), static_cast<const T*>(p.a), static_cast<T*>(p.c)); };
}

}  // namespace

void AddXsmm(const std::string& isa, Peers& peers) {
  if (!isa.starts_with("avx")) return;
  libxsmm_init();
  if (isa.starts_with("avx2")) libxsmm_set_target_archid(LIBXSMM_X86_AVX2);
  const auto gemm = [](const GemmProblem& p) {
    if (p.transposed || p.m * p.n * p.k > kMostProducts) return Run();
    if (p.dtype == LW_F32) return Gemm<float>(libxsmm_smmdispatch, p);
    return p.dtype == LW_F64 ? Gemm<double>(libxsmm_dmmdispatch, p) : Run();
  };
  // It races with any number of threads, since one is often the fastest at these sizes.
  peers.push_back({"LIBXSMM", LIBXSMM_CONFIG_VERSION, [](size_t) {}, gemm});
}

}  // namespace lanewise::bench
