#include "kernel.h"

#include <string>

#include "check.h"
#include "lanewise/packed.h"

namespace lanewise::ort {
namespace {

std::optional<size_t> IndexOf(const Value* value, const std::vector<Ort::ConstValueInfo>& list) {
  for (size_t i = 0; value && i < list.size(); ++i) {
    if (list[i] && list[i].GetName() == value->name) return i;
  }
  return std::nullopt;
}

}  // namespace

class Kernel::Run final : public Call {
 public:
  Run(const Kernel& kernel, OrtKernelContext* context) : kernel_(kernel), context_(context) {
    const lw_borrow_options options = {.parallel_for = kernel.pool_.Lend(context)};
    Check(lw_device_borrow(kernel.device_, &options, &storage_, &device_));
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const auto& [tensor, index] = kernel.inputs_[i];
      inputs_[i] = index ? View(context_.GetInput(*index), tensor) : tensor;
    }
  }

  const lw_device* device() const override { return device_; }

  const Tensor* input(size_t index) const override {
    return inputs_[index].dtype ? &inputs_[index] : nullptr;
  }

  const Tensor* output(size_t index, const Shape& shape) override {
    const std::optional<size_t> place = kernel_.outputs_[index];
    if (!place) return nullptr;
    outputs_[index] =
        Tensor(context_.GetOutput(*place, shape).GetTensorMutableData<float>(), shape);
    return &outputs_[index];
  }

 private:
  static Tensor View(Ort::ConstValue value, const Tensor& expected) {
    ONNXTensorElementDataType type{};
    const int64_t* shape = nullptr;
    size_t rank = 0;
    Ort::ThrowOnError(
        Ort::GetApi().GetTensorElementTypeAndShapeDataReference(value, &type, &shape, &rank));
    // The runtime trusts a model's notes on shapes without checking them.
    if (expected.rank != kUnknown && rank != static_cast<size_t>(expected.rank)) {
      throw std::invalid_argument("an input has " + std::to_string(rank) +
                                  " axes, but the model says " + std::to_string(expected.rank));
    }
    if (rank > LW_MAX_RANK) throw std::invalid_argument("an input has more than 8 axes");
    return lw_dense_tensor(value.GetTensorRawData(), expected.dtype, static_cast<int32_t>(rank),
                           shape);
  }

  const Kernel& kernel_;
  Ort::KernelContext context_;
  lw_device_storage storage_;
  const lw_device* device_ = nullptr;
  std::array<Tensor, Match::kMaxInputs> inputs_;
  std::array<Tensor, Match::kMaxOutputs> outputs_;
};

Kernel::Kernel(const Match& match, Ort::ConstNode fused, const lw_device* device, Pool& pool)
    : OrtNodeComputeInfo{}, device_(device), pool_(pool), run_(match.run) {
  for (size_t i = 0; i < match.inputs.size(); ++i) {
    const Value* value = match.inputs[i];
    if (!value) continue;
    auto& [tensor, index] = inputs_.at(i);
    if (match.weights && match.weights->input == i) {
      tensor = Pack(match.weights->transposed ? value->Elements().transposed() : value->Elements());
    } else if (value->constant) {
      tensor = Copy(value->Elements());
    } else {
      tensor.dtype = value->dtype;
      tensor.rank = static_cast<int32_t>(value->rank());
      index = IndexOf(value, fused.GetInputs());
      if (!index) throw std::logic_error("the fused node does not take " + value->name);
    }
  }
  for (size_t i = 0; i < match.outputs.size(); ++i) {
    outputs_.at(i) = IndexOf(match.outputs[i], fused.GetOutputs());
  }
  if (!outputs_[0]) throw std::logic_error("the fused node lacks " + match.outputs[0]->name);

  ort_version_supported = kApiVersion;
  CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = self;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return Guard([&] {
      const Kernel& kernel = *static_cast<Kernel*>(self);
      Run run(kernel, context);
      kernel.run_(run);
    });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

void* Kernel::Allocate(size_t bytes) {
  auto& owner = memory_.emplace_back(nullptr, Free{device_});
  void* memory = nullptr;
  Check(lw_allocate(device_, bytes, &memory));
  owner.reset(memory);
  return memory;
}

Tensor Kernel::Pack(const Tensor& weights) {
  size_t bytes = 0;
  Tensor packed;
  Check(lw_pack(device_, &weights, nullptr, &bytes, &packed, nullptr));
  void* buffer = Allocate(bytes);
  Check(lw_pack(device_, &weights, buffer, &bytes, &packed, nullptr));
  return packed;
}

Tensor Kernel::Copy(Tensor constant) {
  size_t bytes = constant.dtype == LW_BOOL ? 1 : sizeof(float);
  for (const int64_t extent : ShapeOf(constant)) bytes *= static_cast<size_t>(extent);
  void* buffer = Allocate(bytes);
  Check(lw_copy(device_, constant.data, buffer, bytes));
  constant.data = buffer;
  return constant;
}

}  // namespace lanewise::ort
