#pragma once

#include <bit>
#include <cstdint>

#include "core/integers.h"
#include "cuda/vec.h"

namespace lw_internal::inline LW_ISA {

/// Division by a multiplication, as Granlund and Montgomery do it, since a GPU has no divider.
class Divisor {
 public:
  Divisor() = default;
  /// Zero counts as one.
  explicit Divisor(int64_t value)
      : value_(Max(value, 1)),
        shift_(static_cast<int>(std::bit_width(static_cast<uint64_t>(value_ - 1)))),
        factor_(static_cast<uint64_t>((__uint128_t{1} << (63 + shift_)) /
                                      static_cast<uint64_t>(value_)) +
                1) {}

  /// Leaves the quotient in `x`, which is not negative, and returns the remainder.
  LW_INLINE int64_t Divide(int64_t& x) const {
    const int64_t whole = x;
    x = static_cast<int64_t>(__umul64hi(2 * static_cast<uint64_t>(x), factor_) >> shift_);
    return whole - x * value_;
  }

 private:
  int64_t value_ = 1;
  int shift_ = 0;
  uint64_t factor_ = (uint64_t{1} << 63) + 1;
};

}  // namespace lw_internal::inline LW_ISA
