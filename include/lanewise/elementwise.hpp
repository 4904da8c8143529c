// Functions of each element. Their contracts are in `elementwise.h`.
#ifndef LANEWISE_ELEMENTWISE_HPP_
#define LANEWISE_ELEMENTWISE_HPP_

#include "lanewise/device.hpp"
#include "lanewise/elementwise.h"
#include "lanewise/status.hpp"
#include "lanewise/tensor.hpp"

namespace lanewise::inline lw_abi {

using ClipOptions = lw_clip_options;
using ElementwiseOptions = lw_elementwise_options;

#define LW_UNARY(name)                                                   \
  inline Status name(DeviceRef device, const Tensor& x, const Tensor& y, \
                     const ElementwiseOptions& options = {}) {           \
    return Status(lw_##name(device.handle(), &x, &y, &options));         \
  }
#define LW_BINARY(name)                                                                   \
  inline Status name(DeviceRef device, const Tensor& a, const Tensor& b, const Tensor& y, \
                     const ElementwiseOptions& options = {}) {                            \
    return Status(lw_##name(device.handle(), &a, &b, &y, &options));                      \
  }

LW_UNARY(exp)
LW_UNARY(exp2)
LW_UNARY(exp10)
LW_UNARY(expm1)
LW_UNARY(log)
LW_UNARY(log2)
LW_UNARY(log10)
LW_UNARY(log1p)
LW_UNARY(sin)
LW_UNARY(cos)
LW_UNARY(tan)
LW_UNARY(asin)
LW_UNARY(acos)
LW_UNARY(atan)
LW_UNARY(sinh)
LW_UNARY(cosh)
LW_UNARY(tanh)
LW_UNARY(asinh)
LW_UNARY(acosh)
LW_UNARY(atanh)
LW_UNARY(cbrt)
LW_UNARY(erf)
LW_UNARY(erfc)
LW_UNARY(gamma)
LW_UNARY(lgamma)
LW_UNARY(sinpi)
LW_UNARY(cospi)
LW_UNARY(sqrt)
LW_UNARY(sigmoid)
LW_UNARY(silu)
LW_UNARY(softplus)
LW_UNARY(gelu)
LW_UNARY(gelu_tanh)
LW_BINARY(swiglu)
LW_BINARY(geglu)
LW_BINARY(geglu_tanh)
LW_UNARY(relu)
LW_UNARY(round)
LW_UNARY(floor)
LW_UNARY(ceil)
LW_UNARY(convert)

LW_BINARY(pow)
LW_BINARY(atan2)
LW_BINARY(hypot)
LW_BINARY(log_bessel_i)
LW_BINARY(log_bessel_k)
LW_BINARY(fmod)
LW_BINARY(remainder)
LW_BINARY(add)
LW_BINARY(subtract)
LW_BINARY(multiply)
LW_BINARY(divide)
LW_BINARY(maximum)
LW_BINARY(minimum)
LW_BINARY(leaky_relu)

#undef LW_UNARY
#undef LW_BINARY

inline Status sincos(DeviceRef device, const Tensor& x, const Tensor& sine, const Tensor& cosine,
                     const ElementwiseOptions& options = {}) {
  return Status(lw_sincos(device.handle(), &x, &sine, &cosine, &options));
}

inline Status clip(DeviceRef device, const Tensor& x, const Tensor& y,
                   const ClipOptions& options = {}) {
  return Status(lw_clip(device.handle(), &x, &y, &options));
}

}  // namespace lanewise::inline lw_abi

#endif  // LANEWISE_ELEMENTWISE_HPP_
