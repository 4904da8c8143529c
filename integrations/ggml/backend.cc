#include "backend.h"

#include <algorithm>
#include <memory>

#include "ops.h"
#include "pool.h"
#include "refusals.h"

namespace lanewise::ggml {
namespace {

struct Backend {
  ggml_backend handle = {};
  Device device;
  size_t threads = GGML_DEFAULT_N_THREADS;
  ggml_abort_callback aborts = nullptr;
  void* abort_context = nullptr;
};

Backend& Own(ggml_backend_t backend) { return *static_cast<Backend*>(backend->context); }

bool HasWork(const ggml_tensor* node) {
  return !IsView(node) && (node->flags & GGML_TENSOR_FLAG_COMPUTE) != 0 && !ggml_is_empty(node);
}

/// Returns whether it did the work of `next` too, which may be null.
bool RunNode(Run& run, const ggml_tensor* node, const ggml_tensor* next) {
  const Op* op = FindOp(node->op);
  if (op == nullptr) throw std::runtime_error(std::string(ggml_op_desc(node)) + " is not served");
  const bool did_both =
      op->run_both != nullptr && next != nullptr && HasWork(next) && op->run_both(run, node, next);
  if (!did_both) op->run(run, node);
  run.EndNode();
  return did_both;
}

ggml_status Compute(ggml_backend_t handle, ggml_cgraph* graph) {
  const Backend& backend = Own(handle);
  ggml_status status = GGML_STATUS_SUCCESS;
  const bool began = Guarded(nullptr, [&] {
    BorrowedDevice device;
    Check(device.borrow(backend.device, {.parallel_for = PoolThreads(backend.threads)}).code());
    Run run(device, graph);
    for (int i = 0; i < graph->n_nodes && status == GGML_STATUS_SUCCESS; ++i) {
      const ggml_tensor *node = graph->nodes[i],
                        *next = i + 1 < graph->n_nodes ? graph->nodes[i + 1] : nullptr;
      if (!HasWork(node)) continue;
      if (backend.aborts != nullptr && backend.aborts(backend.abort_context)) {
        status = GGML_STATUS_ABORTED;
      } else if (!Guarded(node, [&] { i += RunNode(run, node, next) ? 1 : 0; })) {
        status = GGML_STATUS_FAILED;
      }
    }
    ReportRefusals();
  });
  return began ? status : GGML_STATUS_FAILED;
}

}  // namespace

ggml_backend_t MakeBackend(ggml_backend_dev_t device) {
  static ggml_guid guid = {0x6C, 0x61, 0x6E, 0x65, 0x77, 0x69, 0x73, 0x65,
                           0x9D, 0x41, 0x07, 0xE3, 0x5A, 0xC8, 0x12, 0xB6};
  ggml_backend_t handle = nullptr;
  Guarded(nullptr, [&] {
    auto backend = std::make_unique<Backend>();
    Check(backend->device.create().code());
    backend->handle = {&guid, {}, device, backend.get()};
    ggml_backend_i& calls = backend->handle.iface;
    calls.get_name = [](ggml_backend_t own) { return ggml_backend_dev_name(own->device); };
    calls.free = [](ggml_backend_t own) { delete &Own(own); };
    calls.graph_compute = Compute;
    handle = &backend.release()->handle;
  });
  return handle;
}

void SetThreads(ggml_backend_t backend, int threads) {
  Own(backend).threads = static_cast<size_t>(std::max(threads, 1));
}

void SetAbortCallback(ggml_backend_t backend, ggml_abort_callback callback, void* context) {
  Own(backend).aborts = callback;
  Own(backend).abort_context = context;
}

}  // namespace lanewise::ggml
