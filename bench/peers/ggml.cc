// ggml's CPU back end. It takes weights as models store them, [n, k].
#include <ggml-alloc.h>
#include <ggml-cpu.h>

#include <cmath>
#include <map>
#include <utility>

#include "bench/peers/peers.h"

namespace lanewise::bench {
namespace {

#define LW_FIND(name) Find<decltype(name)>(library_, #name)
#define LW_NODE(name, ...) LW_FIND(name)(context_.get(), __VA_ARGS__)

/// Prepares one problem, on one build of ggml.
class Graph {
 public:
  Graph(void* library, int threads, ggml_threadpool* pool)
      : library_(library),
        threads_(threads),
        pool_(pool),
        context_(LW_FIND(ggml_init)({1 << 21, nullptr, true}), LW_FIND(ggml_free)) {}

  /// `a` has the weights' type already, which spares ggml its conversion from f32.
  Run Prepare(const GemmProblem& p) {
    if (!p.transposed || (p.dtype != LW_F16 && p.dtype != LW_BF16)) return {};
    const ggml_type type = p.dtype == LW_F16 ? GGML_TYPE_F16 : GGML_TYPE_BF16;
    return Computing({LW_NODE(ggml_mul_mat, View(type, p.b, p.k, p.n), View(type, p.a, p.k, p.m))},
                     p.c);
  }

  Run Prepare(const GgufProblem& p, bool repacks) {
    ggml_tensor* a = p.ids != nullptr ? View(GGML_TYPE_F32, p.a, p.k, 1, p.m)
                                      : View(GGML_TYPE_F32, p.a, p.k, p.m);
    std::vector<ggml_tensor*> products;
    for (int64_t i = 0; i < p.copies; ++i) {
      ggml_tensor* b = View(static_cast<ggml_type>(p.type), nullptr, p.k, p.n, p.experts);
      products.push_back(p.ids != nullptr ? LW_NODE(ggml_mul_mat_id, b, a,
                                                    View(GGML_TYPE_I32, p.ids, p.picks, p.m))
                                          : LW_NODE(ggml_mul_mat, b, a));
      products.back()->data = p.c;  // Or the buffer would have room for it.
    }
    ggml_backend_buffer_type_t type =
        repacks ? RepackingFor(products[0]) : LW_FIND(ggml_backend_cpu_buffer_type)();
    if (type == nullptr) return {};
    const std::shared_ptr<ggml_backend_buffer> buffer(
        LW_NODE(ggml_backend_alloc_ctx_tensors_from_buft, type), LW_FIND(ggml_backend_buffer_free));
    for (const ggml_tensor* product : products) {
      ggml_tensor* b = product->src[0];
      LW_FIND(ggml_backend_tensor_set)(b, p.b, 0, LW_FIND(ggml_nbytes)(b));
    }
    return [buffer, run = Computing(products, p.c)] { run(); };
  }

  Run Prepare(const TokenProblem& p) {
    ggml_tensor* x = View(GGML_TYPE_F32, p.x, p.width, p.heads, p.tokens);
    if (p.op == "rope") {
      return Computing(
          {LW_NODE(ggml_rope, x, View(GGML_TYPE_I32, p.other, p.tokens), static_cast<int>(p.width),
                   p.interleaved ? GGML_ROPE_TYPE_NORMAL : GGML_ROPE_TYPE_NEOX)},
          p.y);
    }
    if (p.op == "quantize_q8_0") {
      return Computing(
          {LW_NODE(ggml_cpy, x, View(GGML_TYPE_Q8_0, p.y, p.width, p.heads, p.tokens))}, p.y);
    }
    if (p.op == "top_k") {
      // It sorts them, and then swaps the first two.
      return [p, run = Computing({LW_NODE(ggml_top_k, x, static_cast<int>(p.k))}, p.y)] {
        run();
        auto* indices = static_cast<int32_t*>(p.y);
        for (int64_t i = 0; p.k > 1 && i < p.tokens * p.k; i += p.k)
          std::swap(indices[i], indices[i + 1]);
      };
    }
    ggml_tensor* up = View(GGML_TYPE_F32, p.other, p.width, p.heads, p.tokens);
    return Computing({p.op == "swiglu"  ? LW_NODE(ggml_swiglu_split, x, up)
                      : p.op == "geglu" ? LW_NODE(ggml_geglu_erf_split, x, up)
                                        : LW_NODE(ggml_geglu_split, x, up)},
                     p.y);
  }

  Run Prepare(const AttentionProblem& p) {
    const auto by_head = [&](ggml_type type, const void* data, int64_t tokens) {
      return LW_NODE(ggml_permute, View(type, data, p.width, p.heads, tokens), 0, 2, 1, 3);
    };
    const auto mask = std::make_shared<std::vector<ggml_fp16_t>>();
    const auto half = LW_FIND(ggml_fp32_to_fp16);
    for (int64_t i = 0; p.window != 0 && i < p.queries * p.keys; ++i) {
      const int64_t age = i / p.keys + p.keys - p.queries - i % p.keys;
      mask->push_back(half(age >= 0 && age < p.window ? 0 : -INFINITY));
    }
    const auto type = static_cast<ggml_type>(p.type);
    std::vector<ggml_tensor*> results;
    for (const auto& [k, v] : p.caches) {
      results.push_back(
          LW_NODE(ggml_flash_attn_ext, by_head(GGML_TYPE_F32, p.q, p.queries),
                  by_head(type, k, p.keys), by_head(type, v, p.keys),
                  p.window != 0 ? View(GGML_TYPE_F16, mask->data(), p.keys, p.queries) : nullptr,
                  1 / std::sqrt(static_cast<float>(p.width)), 0, p.soft_cap));
      if (p.sinks != nullptr)
        LW_FIND(ggml_flash_attn_ext_add_sinks)(results.back(),
                                               View(GGML_TYPE_F32, p.sinks, p.heads));
    }
    return [mask, run = Computing(results, p.y)] { run(); };
  }

 private:
  /// Its extents go from the fastest axis to the slowest.
  ggml_tensor* View(ggml_type type, const void* data, int64_t first, int64_t second = 1,
                    int64_t third = 1) {
    ggml_tensor* tensor = LW_NODE(ggml_new_tensor_3d, type, first, second, third);
    tensor->data = const_cast<void*>(data);
    return tensor;
  }

  Run Computing(const std::vector<ggml_tensor*>& results, void* output) {
    ggml_cgraph* graph = LW_FIND(ggml_new_graph)(context_.get());
    for (ggml_tensor* result : results) {
      result->data = output;
      LW_FIND(ggml_build_forward_expand)(graph, result);
    }
    ggml_cplan plan = LW_FIND(ggml_graph_plan)(graph, threads_, pool_);
    return [context = context_, graph, plan, scratch = std::vector<uint8_t>(plan.work_size),
            compute = LW_FIND(ggml_graph_compute)]() mutable {
      plan.work_data = scratch.data();
      compute(graph, &plan);
    };
  }

  /// The type of buffer in which llama.cpp would have these weights rearranged, if there is one.
  ggml_backend_buffer_type_t RepackingFor(ggml_tensor* product) {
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

  void* library_;
  int threads_;
  ggml_threadpool* pool_;
  std::shared_ptr<ggml_context> context_;
};

/// One build of ggml, with a pool for each number of threads.
class Library {
 public:
  explicit Library(const char* path) : library_(Open(path)) {
    LW_FIND(ggml_log_set)([](ggml_log_level, const char*, void*) {}, nullptr);
    LW_FIND(ggml_cpu_init)();
  }

  std::string version() const { return LW_FIND(ggml_version)(); }
  void set_threads(size_t count) { threads_ = static_cast<int>(count); }

  Graph NewGraph() {
    ggml_threadpool*& pool = pools_[threads_];
    if (pool == nullptr) {
      ggml_threadpool_params options = LW_FIND(ggml_threadpool_params_default)(threads_);
      options.poll = 1;  // Its threads spin across the gaps between calls, but not across turns.
      pool = LW_FIND(ggml_threadpool_new)(&options);
    }
    return {library_, threads_, pool};
  }

 private:
  void* library_;
  int threads_ = 1;
  std::map<int, ggml_threadpool*> pools_;
};

/// With `repacks`, it takes only the quantised weights that it can rearrange.
Peer Ggml(const std::string& name, const char* path, bool repacks) {
  const auto library = std::make_shared<Library>(path);
  const auto plain = [=](const auto& p) {
    return repacks ? Run() : library->NewGraph().Prepare(p);
  };
  return {.name = repacks ? name + ", repacked" : name,
          .version = library->version(),
          .set_threads = [=](size_t count) { library->set_threads(count); },
          .gemm = plain,
          .gguf = [=](const GgufProblem& p) { return library->NewGraph().Prepare(p, repacks); },
          .tokens = plain,
          .attention = plain};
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
