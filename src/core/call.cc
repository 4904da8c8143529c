#include "core/call.h"

#include <algorithm>
#include <cstdlib>

#include "core/float_bits.h"
#include "core/integers.h"
#include "core/overlap.h"

namespace lw_internal {
namespace {

bool EqualShapes(const lw_tensor& a, const lw_tensor& b) {
  if (a.rank != b.rank) return false;
  for (int i = 0; i < a.rank; ++i) {
    if (a.shape[i] != b.shape[i]) return false;
  }
  return true;
}

bool SameView(const lw_tensor& a, const lw_tensor& b) {
  if (a.data != b.data || a.dtype != b.dtype || !EqualShapes(a, b)) return false;
  for (int i = 0; i < a.rank; ++i) {
    if (a.shape[i] > 1 && a.strides[i] != b.strides[i]) return false;
  }
  return true;
}

lw_status RefuseOverlap(const char* op, Overlap overlap, const char* output, const char* other) {
  if (overlap == Overlap::kNo) return LW_OK;
  if (overlap == Overlap::kYes) return LW_INVALID(op, "%s overlaps %s", output, other);
  return LW_INVALID(op, "%s may overlap %s; their strides are too tangled to tell", output, other);
}

[[gnu::cold]] lw_status RefuseShape(const char* op, const char* name, const lw_tensor& tensor,
                                    const char* fault) {
  return LW_INVALID(op, "%s is %s, %s", name, ShapeText(tensor).c_str(), fault);
}

const char* KindName(int32_t kind) {
  return kind == LW_CPU ? "cpu" : kind == LW_CUDA ? "cuda" : "unknown";
}

}  // namespace

lw_status Call::Describe(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                         Operand& operand) const {
  return Measure<CallRoute::kGeneral>(name, tensor, dtype, operand)
             ? LW_OK
             : ExplainDescriptor(name, tensor, dtype);
}

lw_status Call::GeneralInput(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                             Operand& operand) const {
  return CheckInput<CallRoute::kGeneral>(name, tensor, dtype, operand);
}

lw_status Call::GeneralPair(const lw_tensor* x_tensor, const lw_tensor* y_tensor, lw_dtype dtype,
                            Operand& x, Operand& y) const {
  return CheckPair<CallRoute::kGeneral>(x_tensor, y_tensor, dtype, x, y);
}

lw_status Call::LocateStrided(Operand& operand) const {
  if (operand.count == 0) return LW_OK;

  const lw_tensor& t = *operand.tensor;
  const int64_t element = ElementBytes(t.dtype);
  int64_t span = element;  // In bytes, as is `below`: how much of the span precedes `data`.
  int64_t below = 0;
  for (int i = t.rank - 1; i >= 0; --i) {
    if (t.shape[i] == 1) continue;
    int64_t reach = 0;
    if (__builtin_mul_overflow(t.strides[i], (t.shape[i] - 1) * element, &reach) ||
        reach > kMaxSpan - span || reach < span - kMaxSpan) {
      return RefuseShape(op_, operand.name, t, "with strides whose span overflows");
    }
    operand.nested &= std::abs(t.strides[i]) * element >= span;
    span += std::abs(reach);
    below -= std::min<int64_t>(reach, 0);
  }
  return Locate<CallRoute::kGeneral>(operand, element, span, below);
}

lw_status Call::Output(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                       Operand& operand) const {
  LW_TRY(Input(name, tensor, dtype, operand));
  return operand.nested ? LW_OK : RefuseOverlap(op_, FindSelfOverlap(*tensor), name, "itself");
}

lw_status Call::OutputFor(const Operand& x, const lw_tensor* y_tensor, Operand& y) const {
  LW_TRY(Output("y", y_tensor, x->dtype, y));
  LW_TRY(SameShape(y, x));
  return SameOrDisjoint(y, x);
}

lw_status Call::SameShape(const Operand& a, const Operand& b) const {
  if (EqualShapes(*a.tensor, *b.tensor)) return LW_OK;
  return LW_INVALID(op_, "%s is %s but %s is %s", a.name, ShapeText(*a.tensor).c_str(), b.name,
                    ShapeText(*b.tensor).c_str());
}

lw_status Call::SameOrDisjoint(const Operand& output, const Operand& input) const {
  return SameView(*output.tensor, *input.tensor) ? LW_OK : Disjoint(output, input);
}

lw_status Call::Reduces(const Operand& result, const Operand& x, int first, int last,
                        int64_t (&strides)[LW_MAX_RANK]) const {
  const bool keeps_axes = result->rank == x->rank;
  lw_tensor wanted = {};
  for (int axis = 0; axis < x->rank; ++axis) {
    const bool reduced = axis >= first && axis < last;
    strides[axis] = reduced ? 0 : result->strides[wanted.rank];
    if (keeps_axes || !reduced) wanted.shape[wanted.rank++] = reduced ? 1 : x->shape[axis];
  }
  if (EqualShapes(*result.tensor, wanted)) return LW_OK;
  return LW_INVALID(op_, "%s is %s but must be %s", result.name, ShapeText(*result.tensor).c_str(),
                    ShapeText(wanted).c_str());
}

lw_status Call::Bounds(double min, double max) const {
  if (IsNan(min) || IsNan(max)) return LW_INVALID(op_, "a clamp's min or max is NaN");
  if (lw_internal::Rank(min) > lw_internal::Rank(max))
    return LW_INVALID(op_, "a clamp's min is above its max");
  return LW_OK;
}

lw_status Call::InterleavedButDisjoint(const Operand& output, const Operand& input) const {
  return RefuseOverlap(op_, FindOverlap(*output.tensor, *input.tensor), output.name, input.name);
}

lw_status Call::CheckMemory(const Operand& operand) const {
  if (backend() != nullptr)
    LW_TRY(backend()->check_memory(op_, *device_, operand.name, operand->data));
  if (device_->workspace_bytes == 0) return LW_OK;
  const auto bytes = static_cast<size_t>(std::min<uint64_t>(device_->workspace_bytes, kMaxSpan));
  const lw_tensor tensor = ByteTensor(device_->workspace, device_->location, bytes);
  const auto begin = reinterpret_cast<uintptr_t>(device_->workspace);
  return Disjoint(
      {.name = "the workspace", .tensor = &tensor, .begin = begin, .end = begin + bytes}, operand);
}

lw_status Call::RefuseType(const char* name, lw_dtype given, const char* wanted) const {
  if (DtypeName(given) == nullptr) {
    return LW_INVALID(op_, "%s has dtype %d, which is no element type", name, given);
  }
  return LW_FAIL(LW_UNSUPPORTED, op_, "%s is %s but must be %s", name, DtypeName(given), wanted);
}

lw_status Call::ExplainDescriptor(const char* name, const lw_tensor* tensor, lw_dtype dtype) const {
  if (tensor == nullptr) return LW_INVALID(op_, "%s is null", name);
  const lw_tensor& t = *tensor;
  if (t.rank < 0 || t.rank > LW_MAX_RANK) {
    return LW_INVALID(op_, "%s has rank %d, outside 0 to %d", name, t.rank, LW_MAX_RANK);
  }
  if (t.dtype != dtype) return RefuseType(name, t.dtype, DtypeName(dtype));
  if (const lw_location here = device_->location; !SameLocation(t.location, here)) {
    return LW_INVALID(op_, "%s is on %s:%d but the device is %s:%d", name,
                      KindName(t.location.kind), t.location.index, KindName(here.kind), here.index);
  }
  // The fault is in the extents. If there are two, the one at the earlier axis is named.
  for (int64_t i = 0, count = 1; i < t.rank && count <= kMaxSpan; ++i) {
    if (t.shape[i] < 0) return RefuseShape(op_, name, t, "which has a negative extent");
    count = SaturatingProduct(count, std::max<int64_t>(t.shape[i], 1));
  }
  return RefuseShape(op_, name, t, "whose size overflows");
}

lw_status Call::ExplainAddress(const Operand& operand) const {
  const lw_tensor& t = *operand.tensor;
  if (t.data == nullptr) return RefuseShape(op_, operand.name, t, "but its data is null");
  const auto element = static_cast<int>(ElementBytes(t.dtype));
  if ((reinterpret_cast<uintptr_t>(t.data) & static_cast<uintptr_t>(element - 1)) != 0) {
    return LW_INVALID(op_, "the data of %s is not aligned to %d bytes", operand.name, element);
  }
  return RefuseShape(op_, operand.name, t, "with strides whose addresses overflow");
}

lw_status Call::ExplainBroadcast(const Operand& operand, const Operand& target) const {
  return LW_INVALID(op_, "%s is %s, which does not broadcast to %s", operand.name,
                    ShapeText(*operand.tensor).c_str(), ShapeText(*target.tensor).c_str());
}

}  // namespace lw_internal
