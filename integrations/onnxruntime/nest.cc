#include "nest.h"

#include "check.h"
#include "lanewise/elementwise.h"

namespace lanewise::ort {

Nest::Nest(const Array& y, std::span<const Array* const> inputs) : inputs_(inputs.size()) {
  std::ranges::copy(inputs, arrays_.begin());
  arrays_[inputs_] = &y;
  for (const Array* x : inputs) {
    if (!Broadcasts(x->dims, y.dims)) RefuseBroadcast(x->dims, y.dims);
  }
  const Order layout = y.Layout();
  for (size_t place = 0; place < y.dims.size(); ++place) {
    const size_t axis = layout.empty() ? place : static_cast<size_t>(layout[place]);
    const int64_t extent = y.dims[axis];
    if (extent == 1) continue;
    const auto step_of = [&](size_t i) {
      const size_t added = y.dims.size() - arrays_[i]->dims.size();
      return axis < added || arrays_[i]->dims[axis - added] == 1 ? 0
                                                                 : arrays_[i]->steps[axis - added];
    };
    bool joins = !dims_.empty();
    for (size_t i = 0; i <= inputs_ && joins; ++i) joins = steps_[i].back() == step_of(i) * extent;
    if (!joins) dims_.push_back(1);
    dims_.end()[-1] *= extent;
    for (size_t i = 0; i <= inputs_; ++i) {
      if (!joins) steps_[i].push_back(0);
      steps_[i].end()[-1] = step_of(i);
    }
  }
  if (!dims_.empty()) return;
  dims_.push_back(1);
  for (size_t i = 0; i <= inputs_; ++i) steps_[i].push_back(1);
}

Tensor Nest::Part(size_t operand, size_t outer, int64_t index) const {
  const Array& array = *arrays_[operand];
  int64_t offset = 0;
  for (size_t axis = outer; axis-- > 0; index /= dims_[axis]) {
    offset += index % dims_[axis] * steps_[operand][axis];
  }
  Tensor part(array.as<float>(), Tensor::Dims(dims_).subspan(outer),
              Tensor::Dims(steps_[operand]).subspan(outer));
  part.data = array.as<char>() + offset * BytesOf(array.dtype);
  part.dtype = array.dtype;
  return part;
}

void Copy(const Context& context, const Array& from, const Array& to) {
  if (from.dtype != to.dtype) Refuse("a node's tensors differ in type");
  Nest(to, std::array{&from}).ForEachPart([&](const Tensor* x, const Tensor& y) {
    // It is the quicker, but refuses other types, and parts that may overlap.
    if (y.dtype == LW_F32 && lw_convert(context.device(), x, &y, nullptr) == LW_OK) return;
    WithBits(y.dtype, [&]<class T>(T) { Loop<T, T>(x, y, std::identity()); });
  });
}

Array Compact(const Context& context, const Array& x, const Order& layout) {
  if ((layout.empty() ? x : x.Permuted(layout)).IsDense()) return x;
  Array copy = context.New(x.dtype, x.dims, layout);
  Copy(context, x, copy);
  return copy;
}

Array Reshaped(const Context& context, const Array& x, const Shape& dims) {
  if (std::optional<Array> view = x.ViewedAs(dims)) return *std::move(view);
  return Compact(context, x).Viewed(dims, StepsOf(dims));
}

Array Owned(const Context& context, const Array& x) {
  if (x.owner) return x;
  Shape once = x.dims;  // What is repeated is copied once.
  for (size_t axis = 0; axis < once.size(); ++axis) {
    if (x.steps[axis] == 0) once[axis] = std::min<int64_t>(once[axis], 1);
  }
  const Array source = x.Viewed(once, x.steps), copy = context.New(x.dtype, once, source.Layout());
  Copy(context, source, copy);
  return once == x.dims ? copy : copy.Expanded(x.dims);
}

}  // namespace lanewise::ort
