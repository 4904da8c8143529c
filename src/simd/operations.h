// The vocabulary: each operation of namespace `single`, lifted. This is part of `simd/vec.h`, and
// of the installed headers of `lanewise/math/`.
#pragma once

namespace lw_internal::inline LW_ISA {

// They are called like functions, and named so.
// NOLINTBEGIN(readability-identifier-naming)
LW_LIFT(Add, single::Add);
LW_LIFT(Sub, single::Sub);
LW_LIFT(Mul, single::Mul);
LW_LIFT(Div, single::Div);
LW_LIFT(Sqrt, single::Sqrt);
LW_LIFT(Round, single::Round);  // Ties go to even.
LW_LIFT(Fma, single::Fma);      // a b + c, rounded once.
LW_LIFT(Fnma, single::Fnma);    // c - a b.
LW_LIFT(Fms, single::Fms);      // a b - c.
LW_LIFT(Abs, single::Abs);
LW_LIFT(Neg, single::Neg);
LW_LIFT(CopySign, single::CopySign);

/// `x`, unless it is beyond the bound. So NaN passes through, and a zero keeps its sign.
LW_LIFT(AtLeast, single::AtLeast);
LW_LIFT(AtMost, single::AtMost);

LW_LIFT(Lt, single::Lt);
LW_LIFT(Eq, single::Eq);
LW_LIFT(Select, single::IfThenElse);
LW_LIFT(ZeroWhere, single::IfThenZeroElse);
LW_LIFT(SelectBySign, single::IfNegativeThenElse);  // The second where the first's sign bit is set.

LW_LIFT(Bits, single::Bits);
LW_LIFT(FromBits, single::FromBits);
LW_LIFT(And, single::And);  // Of bits or of masks, as is `Or`.
LW_LIFT(Or, single::Or);
LW_LIFT(Xor, single::Xor);
template <int kBits>
inline constexpr Lifted<single::ShiftOp<kBits>> ShiftLeft = {};
template <int kBits>
inline constexpr Lifted<single::ShiftOp<-kBits>> ShiftRight = {};
// NOLINTEND(readability-identifier-naming)

template <class V, class Bound>
LW_INLINE auto LanesBelow(V x, Bound bound) {
  if constexpr (kIsPair<V>) {
    return And(LanesBelow(x.first, HalfOf<false>(bound)),
               LanesBelow(x.second, HalfOf<true>(bound)));
  } else {
    return single::Lt(x, Const<V>(bound));
  }
}

/// Whether x < bound in every lane. It is the vocabulary's only way to branch on a vector.
template <class V, class Bound>
LW_INLINE bool AllBelow(V x, Bound bound) {
  return single::AllTrue<typename Unpaired<V>::Type>(LanesBelow(x, bound));
}

/// `table[index]`, from memory.
template <class T, class U>
LW_INLINE auto Gather(const T* table, U index) {
  if constexpr (kIsPair<U>) {
    return Pair{Gather(table, index.first), Gather(table, index.second)};
  } else {
    return single::Gather(table, index);
  }
}

}  // namespace lw_internal::inline LW_ISA
