#include "call.h"

#include <new>
#include <utility>

#include "check.h"

namespace lanewise::ort {

std::shared_ptr<void> Memory::Allocate(size_t bytes) {
  constexpr std::align_val_t kLine{64};
  return {::operator new(bytes, kLine), [](void* memory) { ::operator delete(memory, kLine); }};
}

Array Context::New(lw_dtype dtype, const Shape& dims, const Order& layout) const {
  const Shape steps = StepsOf(dims, layout);
  const int64_t bytes = std::max<int64_t>(Count(dims) * BytesOf(dtype), 1);
  const std::shared_ptr<void> owner = memory_.Allocate(static_cast<size_t>(bytes));
  return {owner.get(), dtype, dims, steps, owner};
}

const Array* Call::input(size_t index) const {
  if (index >= inputs()) return nullptr;
  const Wiring::Input& wire = wiring_.inputs[index];
  return wire.held ? &registers_[*wire.held] : wire.constant;
}

const Array& Call::operator[](size_t index) const {
  const Array* array = input(index);
  if (!array) Refuse("a node lacks its input " + std::to_string(index));
  return *array;
}

const Array& Call::output(size_t index, const Shape& dims, const Order& layout) {
  const auto& [held, dtype, place] = wiring_.outputs.at(index);
  if (!held) Refuse("a node lacks its output " + std::to_string(index));
  if (const Shape steps = StepsOf(dims, layout);
      place && Array(nullptr, dtype, dims, steps).IsDense()) {
    if (void* placed = memory().Place(*place, dims)) {
      return registers_[*held] = Array(placed, dtype, dims, steps);
    }
  }
  return registers_[*held] = New(dtype, dims, layout);
}

const Array& Call::output_over(size_t spare, const Shape& dims, const Order& layout) {
  const auto& [held, dtype, place] = wiring_.outputs.at(0);
  const Array* x = input(spare);
  const bool is_free = x && wiring_.inputs[spare].is_last_use && x->owner.use_count() == 1;
  if (!held || place || !is_free || x->dtype != dtype || x->dims != dims) {
    return output(0, dims, layout);
  }
  const Shape steps = StepsOf(dims, layout);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != 1 && x->steps[axis] != steps[axis]) return output(0, dims, layout);
  }
  return registers_[*held] = *x;
}

void Call::set_output(size_t index, Array array) {
  if (index >= outputs()) return;
  if (const auto held = wiring_.outputs[index].held) registers_[*held] = std::move(array);
}

}  // namespace lanewise::ort
