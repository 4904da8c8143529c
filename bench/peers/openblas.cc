#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "peers/peers.h"

namespace lanewise::bench {
namespace {

class OpenBlas final : public Peer {
 public:
  // Loaded privately, since every BLAS exports the same names.
  OpenBlas() : library_(dlopen(LW_PEERS_DIR "/lib/libopenblas.so.0", RTLD_NOW | RTLD_LOCAL)) {
    if (library_ == nullptr) throw std::runtime_error(dlerror());
  }

  std::string name() const override { return "OpenBLAS"; }
  std::string version() const override {
    return std::string(Find<const char*()>("openblas_get_config")()).substr(sizeof "OpenBLAS");
  }
  void SetThreads(size_t threads) override {
    Find<void(int)>("openblas_set_num_threads")(static_cast<int>(threads));
  }

  using Peer::Prepare;
  /// It cannot pack beforehand, so it runs packed problems as plain ones.
  Run Prepare(const GemmProblem& p) override {
    auto* sgemm = Find<void(int, int, int, int, int, int, float, const float*, int, const float*,
                            int, float, float*, int)>("cblas_sgemm");
    constexpr int kRowMajor = 101, kNoTranspose = 111;
    const auto m = static_cast<int>(p.m), n = static_cast<int>(p.n), k = static_cast<int>(p.k);
    return [=] {
      sgemm(kRowMajor, kNoTranspose, kNoTranspose, m, n, k, 1, p.a, k, p.b, n, 0, p.c, n);
    };
  }

 private:
  template <class Function>
  Function* Find(const char* symbol) const {
    void* address = dlsym(library_, symbol);
    if (address == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<Function*>(address);
  }

  void* library_;
};

}  // namespace

void AddOpenBlas(const std::string& isa, std::vector<std::unique_ptr<Peer>>& peers) {
  unsetenv("OPENBLAS_CORETYPE");
  unsetenv("OPENBLAS_L2_SIZE");
  if (isa.starts_with("avx2")) setenv("OPENBLAS_CORETYPE", "Haswell", 1);
#ifdef __x86_64__
  if (isa == "portable") setenv("OPENBLAS_CORETYPE", "Nehalem", 1);
#endif
  peers.push_back(std::make_unique<OpenBlas>());
}

}  // namespace lanewise::bench
