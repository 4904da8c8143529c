// The argument checks that all ops share. Each failure names the op, the argument and the cause.
#pragma once

#include <cstdint>

#include "core/device.h"
#include "core/options.h"
#include "core/status.h"
#include "core/tensor.h"

namespace lw_internal {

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

  lw_status Disjoint(const Operand& output, const Operand& input) const {
    if (output.end <= input.begin || input.end <= output.begin) return LW_OK;
    return InterleavedButDisjoint(output, input);
  }

  /// Checks that `operand`, if present, broadcasts to the axes of `target` from `first_axis` on.
  lw_status Broadcasts(const Operand& operand, const Operand& target, int first_axis = 0) const;

  /// Turns an axis that may count from the end into one that counts from the start.
  lw_status Axis(const Operand& operand, int32_t& axis) const;

 private:
  lw_status InterleavedButDisjoint(const Operand& output, const Operand& input) const;
  lw_status OutsideWorkspace(const Operand& operand) const;

  const char* op_;
  const Device* device_ = nullptr;
};

}  // namespace lw_internal
