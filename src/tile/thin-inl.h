#pragma once

#include "tile/thin.h"
#include "tile/thin/bytes-inl.h"
#include "tile/thin/columns-inl.h"
#include "tile/thin/dots-inl.h"
#include "tile/thin/rows-inl.h"

namespace lw_internal::tile::thin::inline LW_ISA {

/// Converted rows of a that are this long still leave room in L2.
inline constexpr int64_t kKc = 32 * kChainLength;

/// A panel is a vector of T.
template <class T, int kRows>
TileShape ShapeOf() {
  return {kRows, Lanes<T>(), Lanes<T>(), 2 * Lanes<T>(), kRows};
}

template <class B>
constexpr ByLayout ForFloats() {
  using T = typename Group<B>::T;
  constexpr Form kForm = sizeof(T) == 8 ? Form::kF64 : Form::kF32;
  if constexpr (kEmulatesFma || HWY_TARGET == HWY_EMU128) {
    return {};
  } else {
    return {{ShapeOf<T, kMostRows<B>>, MultiplyColumns<B>, kForm, sizeof(T), 1, kKc},
            {ShapeOf<T, 1>, MultiplyDots<B>, Form::kOwn, sizeof(B), 1, int64_t{1} << 40},
            {ShapeOf<T, 1>, MultiplyRow<T, B>, kForm, sizeof(T), 1, kKc}};
  }
}

template <class B>
constexpr ByLayout ForBytes() {
  if constexpr (HWY_TARGET == HWY_EMU128) {
    return {};
  } else {
    return {{ShapeOf<int32_t, 4>, MultiplyByteColumns<B>, Form::kShorts, 2, 1, kKc},
            {},
            {ShapeOf<int32_t, 1>, MultiplyByteRow<B>, Form::kShorts, 2, 1, kKc}};
  }
}

inline constexpr Kernels kKernels = {{ForFloats<float>(), ForFloats<double>(), ForFloats<F16>(),
                                      ForFloats<Bf16>(), ForBytes<int8_t>(), ForBytes<uint8_t>()}};

}  // namespace lw_internal::tile::thin::inline LW_ISA
