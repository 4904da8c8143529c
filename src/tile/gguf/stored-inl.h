// Reading a vector of columns from a packed block, where it lies.
#pragma once

#include "simd/bytes.h"
#include "simd/stage.h"
#include "simd/unroll.h"
#include "tile/arithmetic/quantized-inl.h"
#include "tile/gguf.h"

namespace lw_internal::tile::gguf::inline LW_ISA {

/// All that the products need to know of a format. Several formats share each.
template <bool kWide, int kCount, bool kMin>
struct Method {
  static constexpr bool kIsWide = kWide;  // Its levels take a whole byte.
  static constexpr int kGroups = kCount;  // In a block of 32.
  static constexpr bool kHasMin = kMin;

  using Steps = quantized::Quantized<kIsWide ? 8 : 4>;
  static constexpr bool kSumsNarrowly = Steps::kNarrow;
};

LW_INLINE constexpr bool IsWide(const Format& f) {
  return f.codes.width() == 8 || f.levels[0] < -32;
}

/// How far the instructions' operands exceed (level - centre).
LW_INLINE constexpr int Excess(const Format& f) {
  if (IsWide(f)) return quantized::kLargeOffset;
  return f.has_levels ? 16 : f.codes.zero + CentreOf(f);
}

template <lw_bits kName>
class Stored {
 public:
  static constexpr Format kFormat = Describe(kName);
  using M = Method<IsWide(kFormat), 32 / kFormat.group, kFormat.has_min()>;
  static constexpr int kParts = kFormat.length / 32;
  static constexpr int64_t kBytes = kPanelWidth * kFormat.bytes;

  /// The 32 weights from `first` on, of the columns from `col` on.
  LW_INLINE Stored(const char* block, int first, int64_t col)
      : block_(block), first_(kFormat.length == 32 ? 0 : first), col_(col) {}

  /// The instructions' operand for the weights from 4 `kQuad` on.
  template <int kQuad>
  LW_INLINE I32 Operand() const {
    I32 codes = Four<kFormat.codes.low, kQuad>();
    if constexpr (kFormat.codes.high.width != 0)
      codes = Or(codes, Four<kFormat.codes.high, kQuad, kFormat.codes.low.width>());
    if constexpr (kFormat.has_levels) return AsWords(Lookup16(kOperands.of, AsBytes(codes)));
    return M::kIsWide && Excess(kFormat) != 0 ? Xor(codes, static_cast<int32_t>(0x80808080))
                                              : codes;
  }

  LW_INLINE F32 Factor() const {
    if constexpr (M::kGroups == 2 || kFormat.scales.width() == 0) return D();
    return Mul(D(), hn::ConvertTo(F32Tag(), Scale(0)));
  }
  LW_INLINE I32 Scale(int group) const {
    if constexpr (kFormat.scales.width() == 0)
      return Const<I32>(1);
    else
      return Value<kFormat.scales>(first_ / kFormat.group + group);
  }
  /// A group of 16's scale, in the form that `Weighted` takes.
  LW_INLINE I32 Multiplier(int group) const {
    const I32 scale = Scale(group);
    if constexpr (!M::kSumsNarrowly) return SignedBits(hn::ConvertTo(F32Tag(), scale));
    return AsWords(hn::DupEven(AsHalves(scale)));
  }
  LW_INLINE F32 Offset(int group) const {
    return CentreOf(kFormat) == 0 ? MinOf(group) : Fma(Factor(), CentreOf(kFormat), MinOf(group));
  }

  /// Calls `take(i, weights)` for each of the 32.
  template <class Take>
  LW_INLINE void ForEachWeight(const Take& take) const {
    alignas(kAlignment) int32_t operands[8][kMaxLanes];
    Unroll<8>([&]<int kQuad>()
                  LW_INLINE_LAMBDA { Store(Operand<kQuad>(), operands[kQuad], 0, Whole()); });
    for (int group = 0; group < M::kGroups; ++group) {
      const F32 scale = ScaleOf(group), min = MinOf(group);
      for (int i = group * kFormat.group; i < (group + 1) * kFormat.group; ++i)
        take(i, WeightOf(Load(operands[i / 4], 0, Whole()), i % 4, scale, min));
    }
  }

  /// Weight `i` of the 32.
  LW_INLINE F32 Weight(int i) const {
    const I32 code = Value<kFormat.codes>(first_ + i);
    const F32 level =
        kFormat.has_levels ? GatherFrom16(kLevels.of, code) : hn::ConvertTo(F32Tag(), code);
    return Scaled(level, ScaleOf(i / kFormat.group), MinOf(i / kFormat.group));
  }

 private:
  template <class T>
  struct Table {
    alignas(16) T of[16];
    constexpr explicit Table(int excess) : of() {
      for (int i = 0; i < 16; ++i) of[i] = static_cast<T>(kFormat.levels[i] + excess);
    }
  };
  static constexpr Table<uint8_t> kOperands{Excess(kFormat)};
  static constexpr Table<float> kLevels{0};

  /// Each column's unit, which is of that kind, from its byte `first` on.
  template <int kUnit>
  LW_INLINE I32 Units(int first) const {
    const char* at = block_ + kPanelWidth * first + kUnit * col_;
    if constexpr (kUnit == 4) return AsWords(LoadBytes(at));
    if constexpr (kUnit == 1) return LoadBytesAsWords(reinterpret_cast<const uint8_t*>(at));
    return hn::PromoteTo(I32Tag(), LoadHalves(reinterpret_cast<const uint16_t*>(at), Whole()));
  }

  /// The `kMask` of each lane's bits from `from` on, moved to bit `kTo`.
  template <uint32_t kMask, int kTo>
  LW_INLINE static I32 Moved(I32 units, int from) {
    const I32 moved = from == kTo  ? units
                      : from > kTo ? hn::ShiftRightSame(units, from - kTo)
                                   : hn::ShiftLeftSame(units, kTo - from);
    return And(moved, static_cast<int32_t>(kMask << kTo));
  }

  /// One plane's bits of four codes, in a byte each, from bit `kTo` on.
  template <Plane kPlane, int kQuad, int kTo = 0>
  LW_INLINE I32 Four() const {
    const int bit = kPlane.BitOf(first_ + 4 * kQuad);
    const I32 words = Units<4>(bit >> 3);
    return kPlane.width == 8 ? words
                             : Moved<((1U << kPlane.width) - 1) * 0x01010101, kTo>(words, bit & 7);
  }

  /// The same for one element. Eight bits have a sign.
  template <Plane kPlane, int kTo = 0>
  LW_INLINE I32 One(int i) const {
    constexpr int kUnit = kFormat.UnitAt(kPlane.byte), kStart = kFormat.UnitOf(kPlane.byte);
    const int bit = kPlane.BitOf(i) - 8 * kStart, within = bit & (8 * kUnit - 1);
    const I32 units = Units<kUnit>(kStart + ((bit >> 3) & -kUnit));
    if constexpr (kPlane.width == 8) return ShiftRight<24>(hn::ShiftLeftSame(units, 24 - within));
    return Moved<(1U << kPlane.width) - 1, kTo>(units, within);
  }

  template <Field kField>
  LW_INLINE I32 Value(int i) const {
    I32 value = One<kField.low>(i);
    if constexpr (kField.high.width != 0) value = Or(value, One<kField.high, kField.low.width>(i));
    return kField.zero == 0 ? value : Sub(value, kField.zero);
  }

  LW_INLINE F32 Half(int byte) const {
    return Load(reinterpret_cast<const F16*>(block_ + kPanelWidth * byte), col_, Whole());
  }
  LW_INLINE F32 D() const {
    if constexpr (kFormat.unit == 2) return Half(kFormat.d);
    const I32 exponent = Units<1>(kFormat.d);
    // The two least exponents give subnormals.
    return FromBits(hn::Max(ShiftLeft<23>(Sub(exponent, 1)), ShiftLeft<21>(Add(exponent, 1))));
  }
  LW_INLINE F32 ScaleOf(int group) const {
    return M::kGroups == 1 ? Factor() : Mul(D(), hn::ConvertTo(F32Tag(), Scale(group)));
  }
  LW_INLINE F32 MinOf(int group) const {
    if constexpr (kFormat.min_scales.width() == 0)
      return kFormat.has_min() ? Half(kFormat.min) : Splat(0);
    else
      return Mul(
          Neg(Half(kFormat.min)),
          hn::ConvertTo(F32Tag(), Value<kFormat.min_scales>(first_ / kFormat.group + group)));
  }

  LW_INLINE static F32 Scaled(F32 level, F32 scale, F32 min) {
    return kFormat.has_min() ? Add(Mul(level, scale), min) : Mul(level, scale);
  }
  LW_INLINE static F32 WeightOf(I32 operand, int byte, F32 scale, F32 min) {
    const I32 top = hn::ShiftLeftSame(operand, 24 - 8 * byte);
    const I32 level = Excess(kFormat) == 0 ? ShiftRight<24>(top)
                                           : Sub(AsWords(ShiftRight<24>(Bits(top))),
                                                 Excess(kFormat) - CentreOf(kFormat));
    return Scaled(hn::ConvertTo(F32Tag(), level), scale, min);
  }

  const char* block_;
  int first_;
  int64_t col_;
};

}  // namespace lw_internal::tile::gguf::inline LW_ISA
