// Each of these makes a call of one op, mostly a valid one.
#pragma once

#include "fuzz/trial.h"

namespace lanewise::test {

// One overload serves all the C functions of one type. An op with no overload fails to link.
#define LW_AUXILIARY(name, function, family) \
  Trial CallOf(Choices& c, Arena& arena, decltype(&(function)) op);
#define LW_OP(name, function, family, digest) LW_AUXILIARY(name, function, family)
#include "support/catalogue.def"

/// Calls that are given weights of that type and shape.
Trial GemmWith(Choices& c, Arena& arena, const lw_tensor* b, lw_dtype dtype, int64_t k, int64_t n);
Trial ConvWith(Choices& c, Arena& arena, const lw_tensor* filter, const Shape& shape,
               lw_bits activation_bits);
Trial FloatConvWith(Choices& c, Arena& arena, const lw_tensor* filter, const Shape& shape,
                    decltype(&lw_conv2d) op);
Trial DequantizeWith(Choices& c, Arena& arena, const lw_tensor* packed, int64_t k, int64_t n);
Trial ScanWith(Choices& c, Arena& arena, const lw_tensor* codes, int64_t count, int64_t dimensions,
               decltype(&lw_rabitq_search) op);

/// Wraps rather than overflows, since extents may be wild.
inline int64_t Times(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

/// The count of windows along an axis. Arguments may be wild.
int64_t CountWindows(int64_t extent, int64_t taps, int64_t stride, int64_t dilation, int64_t before,
                     int64_t after);

lw_rans_model AnyModel(Choices& c, Arena& arena, const Shape& symbols);
lw_rans_options AnyRansOptions(Choices& c);

}  // namespace lanewise::test
