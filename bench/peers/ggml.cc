// ggml's CPU back end, for f16, bf16 and quantised weights. It takes them as models store them, [n,
// k].
#include <ggml-alloc.h>
#include <ggml-cpu.h>

#include <map>
#include <utility>

#include "bench/peers/peers.h"

namespace lanewise::bench {
namespace {

#define LW_FIND(name) Find<decltype(name)>(library, #name)

using Context = std::shared_ptr<ggml_context>;

Context NewContext(void* library) {
  return {LW_FIND(ggml_init)({1 << 20, nullptr, true}), LW_FIND(ggml_free)};
}

Run Computing(void* library, const Context& context, const std::vector<ggml_tensor*>& results,
              int threads, ggml_threadpool* pool) {
  ggml_cgraph* graph = LW_FIND(ggml_new_graph)(context.get());
  for (ggml_tensor* result : results) LW_FIND(ggml_build_forward_expand)(graph, result);
  ggml_cplan plan = LW_FIND(ggml_graph_plan)(graph, threads, pool);
  return [context, graph, plan, scratch = std::vector<uint8_t>(plan.work_size),
          compute = LW_FIND(ggml_graph_compute)]() mutable {
    plan.work_data = scratch.data();
    compute(graph, &plan);
  };
}

/// `a` has the weights' type already, which spares ggml its conversion from f32.
Run Gemm(void* library, const GemmProblem& p, int threads, ggml_threadpool* pool) {
  if (!p.transposed || (p.dtype != LW_F16 && p.dtype != LW_BF16)) return {};
  const Context context = NewContext(library);
  const auto matrix = [&](const void* data, int64_t rows) {
    ggml_tensor* tensor = LW_FIND(ggml_new_tensor_2d)(
        context.get(), p.dtype == LW_F16 ? GGML_TYPE_F16 : GGML_TYPE_BF16, p.k, rows);
    tensor->data = const_cast<void*>(data);
    return tensor;
  };
  ggml_tensor* product = LW_FIND(ggml_mul_mat)(context.get(), matrix(p.b, p.n), matrix(p.a, p.m));
  product->data = p.c;
  return Computing(library, context, {product}, threads, pool);
}

/// The type of buffer in which llama.cpp would have these weights rearranged, if there is one.
ggml_backend_buffer_type_t RepackingFor(void* library, ggml_tensor* product) {
  ggml_backend_reg_t registry = LW_FIND(ggml_backend_cpu_reg)();
  ggml_backend_dev_t device = LW_FIND(ggml_backend_reg_dev_get)(registry, 0);
  const auto list = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
      LW_FIND(ggml_backend_reg_get_proc_address)(registry, "ggml_backend_dev_get_extra_bufts"));
  for (ggml_backend_buffer_type_t* type = list(device); *type != nullptr; ++type) {
    product->src[0]->buffer = LW_FIND(ggml_backend_buft_alloc_buffer)(*type, 0);
    const bool is_served = LW_FIND(ggml_backend_dev_supports_op)(device, product);
    LW_FIND(ggml_backend_buffer_free)(std::exchange(product->src[0]->buffer, nullptr));
    if (is_served) return *type;
  }
  return nullptr;
}

Run Gguf(void* library, const GgufProblem& p, bool repacks, int threads, ggml_threadpool* pool) {
  const Context context = NewContext(library);
  ggml_tensor* a = LW_FIND(ggml_new_tensor_2d)(context.get(), GGML_TYPE_F32, p.k, p.m);
  a->data = const_cast<void*>(p.a);
  std::vector<ggml_tensor*> products;
  for (int64_t i = 0; i < p.copies; ++i) {
    ggml_tensor* b =
        LW_FIND(ggml_new_tensor_2d)(context.get(), static_cast<ggml_type>(p.type), p.k, p.n);
    products.emplace_back(LW_FIND(ggml_mul_mat)(context.get(), b, a))->data = p.c;
  }
  ggml_backend_buffer_type_t type =
      repacks ? RepackingFor(library, products[0]) : LW_FIND(ggml_backend_cpu_buffer_type)();
  if (type == nullptr) return {};
  const std::shared_ptr<ggml_backend_buffer> buffer(
      LW_FIND(ggml_backend_alloc_ctx_tensors_from_buft)(context.get(), type),
      LW_FIND(ggml_backend_buffer_free));
  for (const ggml_tensor* product : products)
    LW_FIND(ggml_backend_tensor_set)(product->src[0], p.b, 0,
                                     LW_FIND(ggml_nbytes)(product->src[0]));
  return [buffer, run = Computing(library, context, products, threads, pool)] { run(); };
}

/// With `repacks`, it takes only the quantised weights that it can rearrange.
Peer Ggml(const std::string& name, const char* path, bool repacks) {
  struct Threads {
    int count = 1;
    std::map<int, ggml_threadpool*> pools;
  };
  void* library = Open(path);
  LW_FIND(ggml_log_set)([](ggml_log_level, const char*, void*) {}, nullptr);
  const auto threads = std::make_shared<Threads>();
  const auto pool = [=] {
    ggml_threadpool*& own = threads->pools[threads->count];
    if (own == nullptr) {
      ggml_threadpool_params options = LW_FIND(ggml_threadpool_params_default)(threads->count);
      options.poll = 1;  // Its threads spin across the gaps between calls, but not across turns.
      own = LW_FIND(ggml_threadpool_new)(&options);
    }
    return own;
  };
  return {
      .name = repacks ? name + ", repacked" : name,
      .version = LW_FIND(ggml_version)(),
      .set_threads = [=](size_t count) { threads->count = static_cast<int>(count); },
      .gemm =
          [=](const GemmProblem& p) {
            return repacks ? Run() : Gemm(library, p, threads->count, pool());
          },
      .gguf =
          [=](const GgufProblem& p) { return Gguf(library, p, repacks, threads->count, pool()); }};
}

}  // namespace

void AddGgml(const std::string& isa, Peers& peers) {
  // It is built for this CPU, so it cannot be held to narrower vectors.
  if (!std::string_view(lw_cpu_isa(0)).starts_with(isa)) return;
  for (const bool repacks : {false, true}) {
    peers.push_back(Ggml("ggml by g++", LW_GGML_DIR "/gcc/src/libggml-cpu.so", repacks));
    peers.push_back(Ggml("ggml by clang", LW_GGML_DIR "/clang/src/libggml-cpu.so", repacks));
  }
}

}  // namespace lanewise::bench
