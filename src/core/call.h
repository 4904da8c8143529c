// The argument checks that all ops share. Each failure names the op, the argument and the cause.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>

#include "core/device.h"
#include "core/options.h"
#include "core/status.h"
#include "core/tensor.h"

namespace lw_internal {

/// One of the types that are computed in f32.
constexpr bool IsFloat(lw_dtype dtype) {
  return dtype == LW_F32 || dtype == LW_F16 || dtype == LW_BF16;
}

constexpr bool IsByte(lw_dtype dtype) { return dtype == LW_U8 || dtype == LW_I8; }

/// A tensor argument that has passed its checks.
struct Operand {
  const char* name = nullptr;
  const lw_tensor* tensor = nullptr;  // Null if it is optional and absent.
  int64_t count = 0;                  // Of elements.
  uintptr_t begin = 0;                // The addresses that it spans; none in a dry run.
  uintptr_t end = 0;
  bool dense = false;  // It is row-major, with no gaps, and not empty.
  bool nested = true;  // Each axis steps over all later ones, so no two elements coincide.

  const lw_tensor* operator->() const { return tensor; }
};

/// On a few elements, checking a call takes as long as computing it. So the cheapest ops write
/// their checks as a template over this, and try `kShort` first.
enum class CallRoute {
  /// Takes any valid call, and explains what is wrong with any other.
  kGeneral,
  /// The same checks, inlined, without their branches for anything but dense tensors on a CPU with
  /// no workspace. Those branches return `kDeclined`, and the op starts again on the general route.
  kShort,
};
inline constexpr lw_status kDeclined = LW_UNSUPPORTED;

/// One call of an op: its name, for messages, and its device.
class Call {
 public:
  explicit Call(const char* op) : op_(op) {}

  [[gnu::always_inline]] lw_status Begin(const lw_device* handle) {
    const Device* device;  // Not the member, whose address would keep this object in memory.
    LW_TRY(ResolveDevice(op_, handle, device));
    device_ = device;
    return LW_OK;
  }

  template <class Options>
  [[gnu::always_inline]] lw_status Begin(const lw_device* handle, const Options* given,
                                         Options& options) {
    LW_TRY(Begin(handle));
    return ReadOptions(op_, given, options);
  }

  const char* op() const { return op_; }
  const Device& device() const { return *device_; }
  /// Null on a CPU.
  const Backend* backend() const { return device_->backend; }

  /// Checks everything but the strides and the data pointer.
  lw_status Describe(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                     Operand& operand) const;
  template <CallRoute kRoute = CallRoute::kGeneral>
  [[gnu::always_inline]] lw_status Input(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                                         Operand& operand) const {
    if constexpr (kRoute == CallRoute::kShort)
      return CheckInput<kRoute>(name, tensor, dtype, operand);
    return GeneralInput(name, tensor, dtype, operand);
  }
  lw_status OptionalInput(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                          Operand& operand) const {
    return tensor == nullptr ? LW_OK : Input(name, tensor, dtype, operand);
  }
  lw_status Output(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                   Operand& operand) const;

  /// Checks an op's `x` and `y`: one type, one shape, and either the same view or disjoint.
  template <CallRoute kRoute = CallRoute::kGeneral>
  [[gnu::always_inline]] lw_status InputAndOutput(const lw_tensor* x_tensor,
                                                  const lw_tensor* y_tensor, lw_dtype dtype,
                                                  Operand& x, Operand& y) const {
    if constexpr (kRoute == CallRoute::kShort)
      return CheckPair<kRoute>(x_tensor, y_tensor, dtype, x, y);
    return GeneralPair(x_tensor, y_tensor, dtype, x, y);
  }

  /// The type of a tensor that must be f32, f16 or bf16. A null one is left to the other checks.
  /// The short route always answers f32, so that those checks decline any other type.
  template <CallRoute kRoute = CallRoute::kGeneral>
  [[gnu::always_inline]] lw_status FloatType(const char* name, const lw_tensor* tensor,
                                             lw_dtype& dtype) const {
    dtype = kRoute == CallRoute::kShort || tensor == nullptr ? LW_F32 : tensor->dtype;
    if (IsFloat(dtype)) return LW_OK;
    return RefuseType(name, dtype, "f32, f16 or bf16");
  }

  /// The same for u8 or i8.
  lw_status ByteType(const char* name, const lw_tensor* tensor, lw_dtype& dtype) const {
    dtype = tensor == nullptr ? LW_U8 : tensor->dtype;
    return IsByte(dtype) ? LW_OK : RefuseType(name, dtype, "u8 or i8");
  }

  lw_status Rank(const Operand& operand, int rank) const {
    if (operand->rank == rank) return LW_OK;
    return LW_INVALID(op_, "%s has rank %d but must have rank %d", operand.name, operand->rank,
                      rank);
  }

  lw_status Shape(const Operand& operand, std::initializer_list<int64_t> shape) const {
    if (std::equal(shape.begin(), shape.end(), operand->shape, operand->shape + operand->rank))
      return LW_OK;
    return LW_INVALID(op_, "%s is %s but must be %s", operand.name,
                      ShapeText(*operand.tensor).c_str(),
                      ShapeText(shape.begin(), static_cast<int>(shape.size())).c_str());
  }

  /// The same, with the shape of `wanted`.
  lw_status ShapeLike(const Operand& operand, const lw_tensor& wanted) const {
    if (std::equal(wanted.shape, wanted.shape + wanted.rank, operand->shape,
                   operand->shape + operand->rank))
      return LW_OK;
    return LW_INVALID(op_, "%s is %s but must be %s", operand.name,
                      ShapeText(*operand.tensor).c_str(), ShapeText(wanted).c_str());
  }

  /// Checks that `result` has the shape of `x` with axes [first, last) reduced to 1 or left out,
  /// and gives its stride along each axis of `x`.
  lw_status Reduces(const Operand& result, const Operand& x, int first, int last,
                    int64_t (&strides)[LW_MAX_RANK]) const;

  [[gnu::cold]] lw_status RefuseType(const char* name, lw_dtype given, const char* wanted) const;
  lw_status SameShape(const Operand& a, const Operand& b) const;
  lw_status SameOrDisjoint(const Operand& output, const Operand& input) const;
  template <CallRoute kRoute = CallRoute::kGeneral>
  [[gnu::always_inline]] lw_status Disjoint(const Operand& output, const Operand& input) const {
    if (output.end <= input.begin || input.end <= output.begin) [[likely]]
      return LW_OK;
    return kRoute == CallRoute::kShort ? kDeclined : InterleavedButDisjoint(output, input);
  }

  /// Checks that `operand`, if present, broadcasts to `target`.
  template <CallRoute kRoute = CallRoute::kGeneral>
  [[gnu::always_inline]] lw_status Broadcasts(const Operand& operand, const Operand& target) const {
    if (operand.tensor == nullptr) return LW_OK;
    const int skipped = target->rank - operand->rank;
    int64_t i = operand->rank - 1;
    for (; skipped >= 0 && i >= 0; --i) {
      if (operand->shape[i] == target->shape[skipped + i]) [[likely]]
        continue;
      if (operand->shape[i] != 1) break;
    }
    if (i < 0) [[likely]]
      return LW_OK;
    return kRoute == CallRoute::kShort ? kDeclined : ExplainBroadcast(operand, target);
  }

  /// Checks the `min` and `max` of a clamp.
  lw_status Bounds(double min, double max) const;

  /// Turns an axis that may count from the end into one that counts from the start.
  [[gnu::always_inline]] lw_status Axis(const Operand& operand, int32_t& axis) const {
    const int32_t from_start = axis < 0 ? axis + operand->rank : axis;
    if (from_start < 0 || from_start >= operand->rank) {
      return LW_INVALID(op_, "axis is %d but %s has rank %d", axis, operand.name, operand->rank);
    }
    axis = from_start;
    return LW_OK;
  }

 private:
  /// Whether `b` differs from the checked `a` in nothing but its data pointer and unused strides.
  [[gnu::always_inline]] static bool SameLayout(const lw_tensor& a, const lw_tensor& b) {
    if (a.dtype != b.dtype || a.rank != b.rank || !SameLocation(a.location, b.location))
        [[unlikely]]
      return false;
    for (int64_t i = a.rank; i-- > 0;) {
      if (a.shape[i] != b.shape[i]) [[unlikely]]
        return false;
      if (a.strides[i] == b.strides[i]) [[likely]]
        continue;
      if (a.shape[i] != 1) return false;
    }
    return true;
  }

  [[gnu::always_inline]] static bool SameLocation(lw_location a, lw_location b) {
    return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
  }

  /// Fills in all of `operand` but its addresses. False means that the descriptor is at fault, or
  /// on the short route that the tensor is not dense.
  template <CallRoute kRoute>
  [[gnu::always_inline]] bool Measure(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                                      Operand& operand) const {
    constexpr bool kShort = kRoute == CallRoute::kShort;
    if (tensor == nullptr || tensor->rank < 0 || tensor->rank > LW_MAX_RANK ||
        tensor->dtype != dtype || !SameLocation(tensor->location, device_->location)) [[unlikely]] {
      return false;
    }
    // An empty tensor's other axes are bounded too, so that no product of extents can overflow.
    int64_t count = 1;
    bool dense = true, empty = false;
    for (int64_t i = tensor->rank; i-- > 0;) {
      const int64_t extent = tensor->shape[i];
      if (extent == 1) continue;
      if (extent <= 0) [[unlikely]] {
        if (kShort || extent < 0) return false;
        empty = true;
        continue;
      }
      if (tensor->strides[i] != count) [[unlikely]] {
        if (kShort) return false;
        dense = false;
      }
      if (__builtin_mul_overflow(count, extent, &count)) return false;
    }
    // Up to this count, even a dense f64 tensor's span is within bounds.
    if (count > kMaxSpan / 8) [[unlikely]] {
      if (kShort || count > kMaxSpan) return false;
      dense = false;
    }
    operand = {
        .name = name, .tensor = tensor, .count = empty ? 0 : count, .dense = dense && !empty};
    return true;
  }

  /// Checks the data pointer of a tensor that spans `span` bytes, of which `below` precede the
  /// pointer, and sets the operand's addresses.
  template <CallRoute kRoute>
  [[gnu::always_inline]] lw_status Locate(Operand& operand, int64_t element_bytes, int64_t span,
                                          int64_t below) const {
    constexpr bool kShort = kRoute == CallRoute::kShort;
    if (device_->dry_run) [[unlikely]]
      return kShort ? kDeclined : LW_OK;
    const auto address = reinterpret_cast<uintptr_t>(operand->data);
    uintptr_t begin = 0, end = 0;
    if (address == 0 || (address & static_cast<uintptr_t>(element_bytes - 1)) != 0 ||
        __builtin_sub_overflow(address, static_cast<uint64_t>(below), &begin) ||
        __builtin_add_overflow(begin, static_cast<uint64_t>(span), &end)) [[unlikely]] {
      return kShort ? kDeclined : ExplainAddress(operand);
    }
    operand.begin = begin;
    operand.end = end;
    if (backend() == nullptr && device_->workspace_bytes == 0) [[likely]]
      return LW_OK;
    return kShort ? kDeclined : CheckMemory(operand);
  }

  template <CallRoute kRoute>
  [[gnu::always_inline]] lw_status CheckInput(const char* name, const lw_tensor* tensor,
                                              lw_dtype dtype, Operand& operand) const {
    constexpr bool kShort = kRoute == CallRoute::kShort;
    if (!Measure<kRoute>(name, tensor, dtype, operand))
      return kShort ? kDeclined : ExplainDescriptor(name, tensor, dtype);
    if (!operand.dense) return kShort ? kDeclined : LocateStrided(operand);
    return Locate<kRoute>(operand, ElementBytes(dtype), operand.count * ElementBytes(dtype), 0);
  }

  template <CallRoute kRoute>
  [[gnu::always_inline]] lw_status CheckPair(const lw_tensor* x_tensor, const lw_tensor* y_tensor,
                                             lw_dtype dtype, Operand& x, Operand& y) const {
    LW_TRY(Input<kRoute>("x", x_tensor, dtype, x));
    if (!x.dense || y_tensor == nullptr || !SameLayout(*x_tensor, *y_tensor)) [[unlikely]]
      return kRoute == CallRoute::kShort ? kDeclined : OutputFor(x, y_tensor, y);
    // This layout has just passed as x's, so only the address is new.
    y = {.name = "y", .tensor = y_tensor, .count = x.count, .dense = true};
    LW_TRY(Locate<kRoute>(y, ElementBytes(dtype), x.count * ElementBytes(dtype), 0));
    if (y.begin == x.begin) return LW_OK;
    return Disjoint<kRoute>(y, x);
  }

  // The general route's one copy of `CheckInput` and of `CheckPair`.
  lw_status GeneralInput(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                         Operand& operand) const;
  lw_status GeneralPair(const lw_tensor* x_tensor, const lw_tensor* y_tensor, lw_dtype dtype,
                        Operand& x, Operand& y) const;

  lw_status LocateStrided(Operand& operand) const;
  /// Checks that a GPU can reach the operand, and that it lies outside any workspace.
  lw_status CheckMemory(const Operand& operand) const;
  lw_status InterleavedButDisjoint(const Operand& output, const Operand& input) const;
  /// The rest of `CheckPair`, for a `y` that is not laid out as a dense `x` is.
  lw_status OutputFor(const Operand& x, const lw_tensor* y_tensor, Operand& y) const;

  // Each of these sets the message for a check that has failed, and returns its status.
  [[gnu::cold]] lw_status ExplainDescriptor(const char* name, const lw_tensor* tensor,
                                            lw_dtype dtype) const;
  [[gnu::cold]] lw_status ExplainAddress(const Operand& operand) const;
  [[gnu::cold]] lw_status ExplainBroadcast(const Operand& operand, const Operand& target) const;

  const char* op_;
  const Device* device_ = nullptr;
};

}  // namespace lw_internal
