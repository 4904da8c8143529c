#include "kernel.h"

#include <map>
#include <memory>
#include <memory_resource>
#include <string>

#include "check.h"
#include "view.h"

namespace lanewise::ort {
namespace {

std::optional<size_t> IndexOf(const Value* value, const std::vector<Ort::ConstValueInfo>& list) {
  for (size_t i = 0; i < list.size(); ++i) {
    if (list[i] && list[i].GetName() == value->name) return i;
  }
  return std::nullopt;
}

void RunOnPool(void* kernel_context, size_t count, lw_task task, void* context) {
  const Ort::Status status(Ort::GetApi().KernelContext_ParallelFor(
      static_cast<OrtKernelContext*>(kernel_context), task, count, 0, context));
  // Our tasks cannot fail, so a refusal means that none has run.
  for (size_t i = 0; !status.IsOK() && i < count; ++i) task(context, i);
}

}  // namespace

class Kernel::Run final : public Call {
 public:
  Run(Kernel& kernel, OrtKernelContext* context)
      : kernel_(kernel),
        context_(context),
        threads_{.run = RunOnPool, .pool = context, .threads = kernel.threads_},
        device_(kernel.device_) {
    if (threads_.threads > 1) {
      const lw_borrow_options options = {.parallel_for = threads_};
      Check(lw_device_borrow(kernel.device_, &options, &storage_, &device_));
    }
    arrays_.reserve(kernel.slots_.size());
    values_.reserve(kernel.slots_.size());
    for (const Slot& slot : kernel.slots_) {
      const Array* value = slot.kept ? &slot.kept->array : nullptr;
      if (slot.input) {
        value = &arrays_.emplace_back(View(context_.GetInput(*slot.input), slot.dtype));
      }
      values_.push_back(value);
    }
  }

  void Compute() {
    wiring_ = &kernel_.fused_wiring_;
    if (MayFuse() && kernel_.fused_(*this)) return;
    for (const auto& [step, wiring] : kernel_.steps_) {
      wiring_ = &wiring;
      step(*this);
    }
  }

  const lw_device* device() const override { return device_; }
  const lw_device* serial_device() const override { return kernel_.device_; }
  lw_parallel_for threads() const override { return threads_; }

  const Array* input(size_t index) const override { return values_[At(wiring_->inputs, index)]; }

  const Array* output(size_t index, const Shape& shape) override {
    const size_t slot = At(wiring_->outputs, index);
    if (slot == kAbsent) return nullptr;
    void* memory = nullptr;
    if (const auto& place = kernel_.slots_[slot].output) {
      memory = context_.GetOutput(*place, shape.begin(), shape.size()).GetTensorMutableRawData();
    } else {
      const auto count = static_cast<size_t>(Count(shape));
      memory = inner_.emplace_back(std::make_unique_for_overwrite<float[]>(count)).get();
    }
    return values_[slot] = &arrays_.emplace_back(memory, LW_F32, shape);
  }

  const Tensor* Packed(size_t index, const Tensor& view) override {
    const Slot& slot = kernel_.slots_[At(wiring_->inputs, index)];
    if (slot.kept && slot.kept->packed) return &*slot.kept->packed;
    return kernel_.weights_ && slot.constant && view.rank == 2
               ? kernel_.weights_->For(view, device_)
               : nullptr;
  }

 private:
  static size_t At(const std::vector<size_t>& slots, size_t index) {
    return index < slots.size() ? slots[index] : kAbsent;
  }

  bool MayFuse() const {
    const auto unchanged = [&](const Scalar& scalar) {
      const Array& given = *values_[scalar.slot];
      return given.rank == scalar.rank && given.count() == 1 && *given.floats() == scalar.value;
    };
    return kernel_.fused_ && std::ranges::all_of(kernel_.scalars_, unchanged) &&
           std::ranges::all_of(values_,
                               [](const Array* value) { return !value || value->rank >= 0; });
  }

  Kernel& kernel_;
  Ort::KernelContext context_;
  lw_parallel_for threads_;
  lw_device_storage storage_;
  const lw_device* device_;
  const Wiring* wiring_ = nullptr;  // Of what is running.
  std::byte room_[8192];            // For the next two, which seldom need more.
  std::pmr::monotonic_buffer_resource arena_{room_, sizeof room_};
  std::pmr::vector<Array> arrays_{&arena_};         // It never grows, so pointers stay valid.
  std::pmr::vector<const Array*> values_{&arena_};  // One for each slot; null until it is made.
  std::vector<std::unique_ptr<float[]>> inner_;     // What passes between steps.
};

Kernel::Kernel(const Graph& graph, const Match& match, Ort::ConstNode fused,
               const lw_device* device, const Settings& settings, Constants& constants)
    : OrtNodeComputeInfo{}, device_(device), threads_(settings.threads), fused_(match.fused) {
  if (settings.packs_weights) weights_.emplace(device);

  const auto inputs = fused.GetInputs(), outputs = fused.GetOutputs();
  std::map<const Value*, size_t> known;
  const auto slot_of = [&](const Value* value) -> size_t {
    if (!IsRead(value)) return kAbsent;
    const auto [entry, is_new] = known.try_emplace(value, slots_.size());
    if (!is_new) return entry->second;
    Slot& slot =
        slots_.emplace_back(Slot{value->dtype, value->constant != nullptr, IndexOf(value, inputs),
                                 IndexOf(value, outputs), nullptr});
    if (!slot.input && !value->producer) {
      if (!value->constant) throw std::logic_error("the fused node does not take " + value->name);
      slot.kept = constants.Keep(*value, match);
    } else if (const auto number = value->Scalar()) {
      scalars_.push_back({entry->second, value->rank(), *number});
    }
    return entry->second;
  };
  const auto wire = [&](const auto& source) {
    Wiring wiring;
    for (const Value* value : source.inputs) wiring.inputs.push_back(slot_of(value));
    for (const Value* value : source.outputs) wiring.outputs.push_back(slot_of(value));
    return wiring;
  };
  for (const Node& node : graph.nodes()) steps_.emplace_back(MakeStep(node), wire(node));
  fused_wiring_ = wire(match);

  ort_version_supported = kApiVersion;
  CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    if (static_cast<Kernel*>(self)->returns_memory_) ReturnFreedMemory();
    *state = self;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return Guard([&] { Run(*static_cast<Kernel*>(self), context).Compute(); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

}  // namespace lanewise::ort
