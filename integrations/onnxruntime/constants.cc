#include "constants.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "check.h"
#include "view.h"

namespace lanewise::ort {

std::shared_ptr<const Constant> Constants::Keep(const Value& value, const Match& match) {
  Form form = kPlain;
  if (&value == match.weights) form = match.transposes_weights ? kPackedTransposed : kPacked;
  std::shared_ptr<const Constant>& kept = kept_[{value.name, form}];
  if (!kept) {
    Ort::ConstValue source{nullptr};
    Ort::ThrowOnError(Ort::ConstValueInfo(value.constant).GetInitializer(source));
    if (!source) throw std::logic_error("the runtime does not show the constant " + value.name);
    kept = std::make_shared<Constant>(Make(View(source, value.dtype), form));
    elements_ += kept->array.count();
  }
  return kept;
}

Constant Constants::Make(const Array& source, Form form) const {
  Constant constant = {source, std::nullopt, nullptr};
  if (form != kPlain && source.rank == 2) {
    const Tensor matrix = form == kPacked ? Tensor(source) : source.transposed();
    constant.packed = Pack(matrix, device_, device_, constant.memory);
  }
  if (constant.packed) {
    constant.array.data = nullptr;
    return constant;
  }
  const size_t bytes =
      static_cast<size_t>(source.count()) * (source.dtype == LW_F32 ? sizeof(float) : sizeof(bool));
  Check(Allocate(device_, bytes, constant.memory));
  Check(lw_copy(device_, source.data, constant.memory.get(), bytes));
  constant.array.data = constant.memory.get();
  return constant;
}

void ReturnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace lanewise::ort
