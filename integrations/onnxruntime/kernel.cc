#include "kernel.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "check.h"
#include "nest.h"
#include "rewrites/rewrites.h"
#include "view.h"

namespace lanewise::ort {
namespace {

void RunOnPool(void* kernel_context, size_t count, lw_task task, void* context) {
  const Ort::Status status(Ort::GetApi().KernelContext_ParallelFor(
      static_cast<OrtKernelContext*>(kernel_context), task, count, 0, context));
  // Our tasks cannot fail, so a refusal means that none has run.
  for (size_t i = 0; !status.IsOK() && i < count; ++i) task(context, i);
}

// The session's own arena, so that its settings hold and its memory serves other nodes too.
class SessionMemory final : public Memory {
 public:
  SessionMemory(Ort::KernelContext context, const OrtMemoryInfo& host)
      : context_(context), host_(host) {}

  std::shared_ptr<void> Allocate(size_t bytes) override {
    if (!allocator_) allocator_ = Ort::Allocator(context_.GetAllocator(host_));
    OrtAllocator* const allocator = allocator_;
    void* const memory = allocator->Alloc(allocator, bytes);
    if (!memory) throw std::bad_alloc();
    return {memory, [allocator](void* block) { allocator->Free(allocator, block); }};
  }

  void* Place(size_t output, const Shape& dims) override {
    return context_.GetOutput(output, dims.begin(), dims.size()).GetTensorMutableRawData();
  }

 private:
  Ort::KernelContext context_;
  const OrtMemoryInfo& host_;
  Ort::Allocator allocator_{nullptr};
};

std::string Describe(const std::vector<Match>& matches) {
  std::string text;
  for (const Match& match : matches) {
    for (const Node* node : match.nodes) {
      if (!text.empty()) text += node == match.nodes[0] ? ' ' : '+';
      text += node->op;
    }
  }
  return text;
}

}  // namespace

Kernel::Kernel(Graph& graph, Ort::ConstNode fused, const Settings& settings, Constants& constants)
    : OrtNodeComputeInfo{}, device_(graph.context().device()), threads_(settings.threads) {
  std::map<const Value*, size_t> inputs;
  for (const auto& input : fused.GetInputs()) {
    const Value* value = input ? graph.Find(input.GetName()) : nullptr;
    inputs[value] = input_types_.size();
    input_types_.push_back(value ? value->dtype : 0);
  }
  Lower(graph, settings);
  Values outputs;
  for (const auto& output : fused.GetOutputs()) outputs.push_back(graph.Find(output.GetName()));

  std::vector<Match> first, each;
  for (Match& match : FindMatches(graph)) {
    const bool is_settled = match.nodes.back()->settled() == Settled::kInFirstRun;
    (is_settled ? first : each).push_back(std::move(match));
  }
  calls_ = Describe(each);

  const auto outside = [&](const Value& value) -> Program::Source {
    if (const auto input = inputs.find(&value); input != inputs.end()) return input->second;
    if (!constants.contains(value.name)) {
      constants[value.name] = Owned(graph.context(), Evaluate(value));
    }
    return constants[value.name];
  };
  Values settled;
  each_run_ = std::make_unique<Program>(each, outputs, [&](const Value& value) -> Program::Source {
    if (value.is_known() || !value.producer) return outside(value);
    if (std::ranges::count(settled, &value) == 0) settled.push_back(&value);
    return input_types_.size() +
           static_cast<size_t>(std::ranges::find(settled, &value) - settled.begin());
  });
  first_run_ = std::make_unique<Program>(first, settled, outside);
  settled_.resize(settled.size());
  is_settled_ = settled.empty();

  ort_version_supported = kApiVersion;
  CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
#ifdef __GLIBC__
    if (static_cast<Kernel*>(self)->returns_memory_) malloc_trim(0);
#endif
    *state = self;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return Guard([&] { static_cast<Kernel*>(self)->Run(context); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

void Kernel::Run(OrtKernelContext* source) {
  const Ort::KernelContext kernel(source);
  const lw_parallel_for threads = {.run = RunOnPool, .pool = source, .threads = threads_};
  lw_device_storage storage;
  const lw_device* device = device_;
  if (threads_ > 1) {
    const lw_borrow_options options = {.parallel_for = threads};
    Check(lw_device_borrow(device_, &options, &storage, &device));
  }
  const auto load = [&](size_t input) {
    return input < input_types_.size() ? View(kernel.GetInput(input), input_types_[input])
                                       : settled_[input - input_types_.size()];
  };

  if (!is_settled_.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(settling_);
    Memory heap;
    const Context context(heap, device_, device, threads);
    if (!is_settled_.load(std::memory_order_relaxed)) {
      first_run_->Run(context, load,
                      [&](size_t output, const Array& y) { settled_[output] = Owned(context, y); });
    }
    is_settled_.store(true, std::memory_order_release);
  }

  SessionMemory memory(kernel, *static_cast<const OrtMemoryInfo*>(host_));
  const Context context(memory, device_, device, threads);
  each_run_->Run(context, load, [&](size_t output, const Array& y) {
    const Array placed(memory.Place(output, y.dims), y.dtype, y.dims, StepsOf(y.dims));
    if (placed.data != y.data) Copy(context, y, placed);
  });
}

}  // namespace lanewise::ort
