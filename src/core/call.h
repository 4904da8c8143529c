// The argument checks that all ops share. Each failure names the op, the argument and the cause.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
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
  int64_t count = 0;
  uintptr_t begin = 0;  // The addresses that it spans; none in a dry run.
  uintptr_t end = 0;
  bool nested = true;  // Each axis steps over all later ones, so no two elements coincide.

  const lw_tensor* operator->() const { return tensor; }
};

class Call {
 public:
  explicit Call(const char* op) : op_(op) {}

  lw_status Begin(const lw_device* handle) { return ResolveDevice(op_, handle, device_); }

  template <class Options>
  lw_status Begin(const lw_device* handle, const Options* given, Options& options) {
    LW_TRY(Begin(handle));
    return ReadOptions(op_, given, options);
  }

  const char* op() const { return op_; }
  const Device& device() const { return *device_; }
  /// Null on a CPU.
  const Backend* backend() const { return device_->backend; }

  /// Checks everything but the data pointer.
  lw_status Describe(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                     Operand& operand) const;
  lw_status Input(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                  Operand& operand) const;
  lw_status OptionalInput(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                          Operand& operand) const {
    return tensor == nullptr ? LW_OK : Input(name, tensor, dtype, operand);
  }
  lw_status Output(const char* name, const lw_tensor* tensor, lw_dtype dtype,
                   Operand& operand) const;

  /// Checks an op's `x` and `y`: one type, one shape, and either the same view or disjoint.
  lw_status InputAndOutput(const lw_tensor* x_tensor, const lw_tensor* y_tensor, lw_dtype dtype,
                           Operand& x, Operand& y) const;

  /// The element count, if `x` and `y` would pass `InputAndOutput` and are dense, row-major, on a
  /// CPU and not empty; otherwise zero. One inlined loop decides, so the usual small call stays
  /// cheap.
  [[gnu::always_inline]] int64_t DensePair(const lw_tensor* x, const lw_tensor* y,
                                           lw_dtype dtype) const {
    const Device& device = *device_;
    if (x == nullptr || y == nullptr || device.workspace_bytes != 0 || device.dry_run ||
        device.backend != nullptr)
      return 0;
    const auto here = std::bit_cast<uint64_t>(device.location);
    if (x->dtype != dtype || y->dtype != dtype || x->rank != y->rank ||
        static_cast<uint32_t>(x->rank) > LW_MAX_RANK ||
        std::bit_cast<uint64_t>(x->location) != here ||
        std::bit_cast<uint64_t>(y->location) != here) {
      return 0;
    }
    constexpr int64_t kSafe = int64_t{1} << 31;
    int64_t count = 1;
    for (int i = x->rank - 1; i >= 0; --i) {
      const int64_t extent = x->shape[i];
      if (extent != y->shape[i] || extent <= 0 || extent > kSafe) return 0;
      if (extent > 1 && (x->strides[i] != count || y->strides[i] != count)) return 0;
      count *= extent;
      if (count > kSafe) return 0;
    }
    const auto from = reinterpret_cast<intptr_t>(x->data);
    const auto to = reinterpret_cast<intptr_t>(y->data);
    const int64_t element = ElementBytes(dtype);
    if (from <= 0 || to <= 0 || ((from | to) & (element - 1)) != 0) return 0;
    return from == to || std::abs(from - to) >= count * element ? count : 0;
  }

  /// The type of a tensor that must be f32, f16 or bf16. A null one is left to the other checks.
  lw_status FloatType(const char* name, const lw_tensor* tensor, lw_dtype& dtype) const {
    dtype = tensor == nullptr ? LW_F32 : tensor->dtype;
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

  /// Checks that `result` has the shape of `x` with axes [first, last) reduced to 1 or left out,
  /// and gives its stride along each axis of `x`.
  lw_status Reduces(const Operand& result, const Operand& x, int first, int last,
                    int64_t (&strides)[LW_MAX_RANK]) const;

  [[gnu::cold]] lw_status RefuseType(const char* name, lw_dtype given, const char* wanted) const;
  lw_status SameShape(const Operand& a, const Operand& b) const;
  lw_status SameOrDisjoint(const Operand& output, const Operand& input) const;
  lw_status Disjoint(const Operand& output, const Operand& input) const {
    if (output.end <= input.begin || input.end <= output.begin) return LW_OK;
    return InterleavedButDisjoint(output, input);
  }

  /// Checks that `operand`, if present, broadcasts to `target`.
  lw_status Broadcasts(const Operand& operand, const Operand& target) const;

  /// Turns an axis that may count from the end into one that counts from the start.
  lw_status Axis(const Operand& operand, int32_t& axis) const {
    if (axis < -operand->rank || axis >= operand->rank) {
      return LW_INVALID(op_, "axis is %d but %s has rank %d", axis, operand.name, operand->rank);
    }
    if (axis < 0) axis += operand->rank;
    return LW_OK;
  }

 private:
  lw_status InterleavedButDisjoint(const Operand& output, const Operand& input) const;
  lw_status OutsideWorkspace(const Operand& operand) const;

  const char* op_;
  const Device* device_ = nullptr;
};

}  // namespace lw_internal
