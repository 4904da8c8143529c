// OpenBLAS and BLIS. Neither can pack beforehand, so they run packed problems as plain ones.
#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "peers/peers.h"

namespace lanewise::bench {
namespace {

class Blas : public Peer {
 public:
  // Loaded privately, since every BLAS exports the same names.
  explicit Blas(const char* path) : library_(dlopen(path, RTLD_NOW | RTLD_LOCAL)) {
    if (library_ == nullptr) throw std::runtime_error(dlerror());
  }

  using Peer::Prepare;
  Run Prepare(const GemmProblem& p) override {
    if (p.dtype == LW_F32) return Bind<float>("cblas_sgemm", p);
    return p.dtype == LW_F64 ? Bind<double>("cblas_dgemm", p) : Run();
  }

 protected:
  template <class Function>
  Function* Find(const char* symbol) const {
    void* address = dlsym(library_, symbol);
    if (address == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  template <class T>
  Run Bind(const char* symbol, const GemmProblem& p) const {
    auto* gemm = Find<void(int, int, int, int, int, int, T, const void*, int, const void*, int, T,
                           void*, int)>(symbol);
    constexpr int kRowMajor = 101, kAsItIs = 111, kTransposed = 112;
    const auto m = static_cast<int>(p.m), n = static_cast<int>(p.n), k = static_cast<int>(p.k);
    return [=] {
      gemm(kRowMajor, kAsItIs, p.transposed ? kTransposed : kAsItIs, m, n, k, 1, p.a, k, p.b,
           p.transposed ? k : n, 0, p.c, n);
    };
  }

  void* library_;
};

class OpenBlas final : public Blas {
 public:
  OpenBlas() : Blas(LW_PEERS_DIR "/lib/libopenblas.so.0") {}
  std::string name() const override { return "OpenBLAS"; }
  std::string version() const override {
    return std::string(Find<const char*()>("openblas_get_config")()).substr(sizeof "OpenBLAS");
  }
  void SetThreads(size_t threads) override {
    Find<void(int)>("openblas_set_num_threads")(static_cast<int>(threads));
  }
};

class Blis final : public Blas {
 public:
  Blis() : Blas(LW_PEERS_DIR "/lib/libblis.so") {}
  std::string name() const override { return "BLIS"; }
  std::string version() const override { return Find<const char*()>("bli_info_get_version_str")(); }
  void SetThreads(size_t threads) override {
    Find<void(int64_t)>("bli_thread_set_num_threads")(static_cast<int64_t>(threads));
  }
};

}  // namespace

void AddBlas(const std::string& isa, Peers& peers) {
  unsetenv("OPENBLAS_CORETYPE");
  unsetenv("OPENBLAS_L2_SIZE");
  if (isa.starts_with("avx2")) setenv("OPENBLAS_CORETYPE", "Haswell", 1);
  // BLIS does not know the newest CPUs, and would give them generic kernels.
  if (isa.starts_with("avx")) setenv("BLIS_ARCH_TYPE", isa.starts_with("avx2") ? "zen3" : "skx", 1);
#ifdef __x86_64__
  if (isa == "portable") setenv("OPENBLAS_CORETYPE", "Nehalem", 1);
#endif
  peers.push_back(std::make_unique<OpenBlas>());
  if (isa != "portable") peers.push_back(std::make_unique<Blis>());
}

}  // namespace lanewise::bench
