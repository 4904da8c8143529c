#pragma once

#include <cstddef>

#include "math/format.h"

namespace lw_internal::math::inline LW_ISA {

template <class V, class T, class... Piece>
LW_INLINE V Coefficient(const T& c, Piece... piece) {
  if constexpr (sizeof...(piece) == 0) {
    return Const<V>(c);
  } else {
    return Lookup(c, piece...);
  }
}

/// c[0] + x (c[1] + x (c[2] + ...)), from `kFirst` in steps of `kStep`. With a `piece`, each
/// coefficient is a row of eight, from which each lane takes its own.
template <size_t kFirst = 0, size_t kStep = 1, class V, class T, size_t kCount, class... Piece>
LW_INLINE V Horner(V x, const T (&c)[kCount], Piece... piece) {
  if constexpr (kFirst + kStep >= kCount) {
    return Coefficient<V>(c[kFirst], piece...);
  } else if constexpr (kStep == 1 && kFirst == 2 && kCount >= 9) {
    // The high terms of a long one hardly affect its rounding, so they run as two shorter chains.
    const V square = Mul(x, x);
    return Fma(Horner<3, 2>(square, c, piece...), x, Horner<2, 2>(square, c, piece...));
  } else {
    return Fma(Horner<kFirst + kStep, kStep>(x, c, piece...), x,
               Coefficient<V>(c[kFirst], piece...));
  }
}

// A function in eight pieces is value + d P(d) in each, with d = a - centre. A centre is chosen so
// that the function there is nearly representable, and d P(d) is small beside it.

/// The pieces are the half octaves of a scale + 2.
template <class V, class Table>
LW_INLINE auto WideningPiece(V a, const Table& table) {
  return ShiftRight<kFractionBits<V> - 1>(Bits(Fma(a, table.scale, 2)));
}

/// The piece is the integer part of a scale.
template <class V, class Table>
LW_INLINE auto EvenPiece(V a, const Table& table) {
  return ShiftRight<kFractionBits<V> - 3>(Bits(Fma(a, table.scale, 8)));
}

/// For a function that starts like `a`. Its first piece is a + a P(a), which keeps its relative
/// accuracy down to zero.
template <class V, class Table, class Piece>
LW_INLINE V FromZeroInPieces(V a, const Table& table, Piece piece) {
  const V centre = Lookup(table.centre, piece);
  const V d = Sub(a, centre);
  const V value = Select(Lt(0, centre), Lookup(table.value, piece), a);
  return Fma(d, Horner(d, table.polynomial, piece), value);
}

}  // namespace lw_internal::math::inline LW_ISA
