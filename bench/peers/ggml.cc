// ggml's CPU back end, for f16 and bf16 weights. It takes them as models store them, [n, k].
#include <ggml-cpu.h>

#include <map>

#include "bench/peers/peers.h"

namespace lanewise::bench {
namespace {

#define LW_FIND(name) Find<decltype(name)>(library, #name)

/// `a` has the weights' type already, which spares ggml its conversion from f32.
Run Gemm(void* library, const GemmProblem& p, int threads, ggml_threadpool* pool) {
  if (!p.transposed || (p.dtype != LW_F16 && p.dtype != LW_BF16)) return {};
  const std::shared_ptr<ggml_context> context(LW_FIND(ggml_init)({1 << 20, nullptr, true}),
                                              LW_FIND(ggml_free));
  const auto matrix = [&](const void* data, int64_t rows) {
    ggml_tensor* tensor = LW_FIND(ggml_new_tensor_2d)(
        context.get(), p.dtype == LW_F16 ? GGML_TYPE_F16 : GGML_TYPE_BF16, p.k, rows);
    tensor->data = const_cast<void*>(data);
    return tensor;
  };
  ggml_tensor* product = LW_FIND(ggml_mul_mat)(context.get(), matrix(p.b, p.n), matrix(p.a, p.m));
  product->data = p.c;
  ggml_cgraph* graph = LW_FIND(ggml_new_graph)(context.get());
  LW_FIND(ggml_build_forward_expand)(graph, product);
  ggml_cplan plan = LW_FIND(ggml_graph_plan)(graph, threads, pool);
  return [context, graph, plan, scratch = std::vector<uint8_t>(plan.work_size),
          compute = LW_FIND(ggml_graph_compute)]() mutable {
    plan.work_data = scratch.data();
    compute(graph, &plan);
  };
}

Peer Ggml(const char* name, const char* path) {
  struct Threads {
    int count = 1;
    std::map<int, ggml_threadpool*> pools;
  };
  void* library = Open(path);
  const auto threads = std::make_shared<Threads>();
  const auto gemm = [=](const GemmProblem& p) {
    ggml_threadpool*& pool = threads->pools[threads->count];
    if (pool == nullptr) {
      ggml_threadpool_params options = LW_FIND(ggml_threadpool_params_default)(threads->count);
      options.poll = 1;  // Its threads spin across the gaps between calls, but not across turns.
      pool = LW_FIND(ggml_threadpool_new)(&options);
    }
    return Gemm(library, p, threads->count, pool);
  };
  return {.name = name,
          .version = LW_FIND(ggml_version)(),
          .set_threads = [=](size_t count) { threads->count = static_cast<int>(count); },
          .gemm = gemm};
}

}  // namespace

void AddGgml(const std::string& isa, Peers& peers) {
  // It is built for this CPU, so it cannot be held to narrower vectors.
  if (!std::string_view(lw_cpu_isa(0)).starts_with(isa)) return;
  peers.push_back(Ggml("ggml by g++", LW_GGML_DIR "/gcc/src/libggml-cpu.so"));
  peers.push_back(Ggml("ggml by clang", LW_GGML_DIR "/clang/src/libggml-cpu.so"));
}

}  // namespace lanewise::bench
