// The arithmetic ops by name, under one signature.
#pragma once

#include <map>
#include <string_view>

#include "lanewise/lanewise.hpp"

namespace lanewise::support {

struct ArithmeticOp {
  int arguments;
  /// Those of one argument ignore `b`. The bounds of clip are -1/4 and 1/2.
  Status (*call)(DeviceRef, const Tensor& a, const Tensor& b, const Tensor& y);
};

inline const ArithmeticOp& FindArithmetic(std::string_view name) {
#define LW_ENTRY(op, count, ...)                                                     \
  {                                                                                  \
    #op, {                                                                           \
      count, [](DeviceRef device, const Tensor& a, [[maybe_unused]] const Tensor& b, \
                const Tensor& y) { return lanewise::op(device, __VA_ARGS__); }       \
    }                                                                                \
  }
  static const std::map<std::string_view, ArithmeticOp> kOps = {
      LW_ENTRY(add, 2, a, b, y),
      LW_ENTRY(subtract, 2, a, b, y),
      LW_ENTRY(multiply, 2, a, b, y),
      LW_ENTRY(divide, 2, a, b, y),
      LW_ENTRY(swiglu, 2, a, b, y),
      LW_ENTRY(geglu, 2, a, b, y),
      LW_ENTRY(geglu_tanh, 2, a, b, y),
      LW_ENTRY(maximum, 2, a, b, y),
      LW_ENTRY(minimum, 2, a, b, y),
      LW_ENTRY(leaky_relu, 2, a, b, y),
      LW_ENTRY(relu, 1, a, y),
      LW_ENTRY(round, 1, a, y),
      LW_ENTRY(floor, 1, a, y),
      LW_ENTRY(ceil, 1, a, y),
      LW_ENTRY(clip, 1, a, y, {.min = -0.25, .max = 0.5})};
#undef LW_ENTRY
  return kOps.at(name);
}

/// sum, mean, max, min or argmax.
inline auto FindReduction(std::string_view name) {
  return name == "sum"    ? sum
         : name == "mean" ? mean
         : name == "max"  ? max
         : name == "min"  ? min
                          : argmax;
}

}  // namespace lanewise::support
