// `tile/epilogue.h` for a few neighbouring sums of a row, of which the first `count` exist.
// `of(role)` is a matrix that starts at the first one's operand.
#pragma once

#include "cuda/quads.h"
#include "cuda/warp.h"
#include "math/arithmetic.h"
#include "math/codes.h"
#include "tile/activation.h"
#include "tile/epilogue.h"

namespace lw_internal::tile::inline LW_ISA {

/// The start of a row of any type, as T. Those beyond `count` repeat the first.
template <class T, int kCount>
LW_INLINE Packet<T, kCount> ReadNumbers(const Matrix& from, int count) {
  const auto each = [&]<class Stored>(const Stored*) {
    Packet<T, kCount> numbers;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const auto x = *reinterpret_cast<const Stored*>(from.At(0, i < count ? i : 0));
      if constexpr (std::is_enum_v<Stored>) {
        numbers.of[i] = Widen(x);
      } else {
        numbers.of[i] = static_cast<T>(x);
      }
    }
    return numbers;
  };
  if constexpr (std::is_same_v<T, float>) {
    if (from.dtype < LW_I8) return WithFloatType(from.dtype, nullptr, each);
    if (from.dtype == LW_U8) return each(static_cast<uint8_t*>(nullptr));
    if (from.dtype == LW_I8) return each(static_cast<int8_t*>(nullptr));
    return each(static_cast<int32_t*>(nullptr));
  } else {
    return each(static_cast<T*>(nullptr));
  }
}

template <class T, int kCount>
LW_INLINE bool IsWhole(const Matrix& row, int count) {
  return count == kCount && row.col_stride == sizeof(T) &&
         IsAligned(row.data, alignof(Packet<T, kCount>));
}

/// In one access, where the row allows.
template <class T, int kCount>
LW_INLINE void WriteRow(const Packet<T, kCount>& values, const Matrix& to, int count) {
  if (IsWhole<T, kCount>(to, count)) return StoreAt(to.data, values);
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (i < count) StoreAt(to.At(0, i), values.of[i]);
  }
}

template <class Operands, class T, int kCount>
LW_INLINE void Finish(const Epilogue& e, const Operands& of, Packet<T, kCount> v, int count) {
  using Numbers = Packet<T, kCount>;
  const auto has = [&](Role role) { return of(role).dtype != 0; };
  // Negative zero is the term that changes nothing.
  const auto numbers = [&](Role role, bool present, T absent) {
    return present ? ReadNumbers<T, kCount>(of(role), count) : Numbers::Of(absent);
  };
  const auto update = [&](const auto& next) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) v.of[i] = next(One<T>{v.of[i]}, i).value;
  };
  const Numbers scale = numbers(kScale, has(kScale), 1),
                bias = numbers(kBias, has(kBias) && of(kBias).dtype != LW_I32, -T{0}),
                residual = numbers(kResidual, has(kResidual), -T{0});
  if (e.order == Order::kConvolution) {
    update([&](One<T> x, int i) { return Fma(x, scale.of[i], bias.of[i]); });
    if (has(kResidual)) {
      const Numbers factor = numbers(kResidualScale, has(kResidualScale), 1);
      update([&](One<T> x, int i) {
        return Fma(Sub(One<T>{residual.of[i]}, e.residual_zero), factor.of[i], x);
      });
    }
  } else {
    update([&](One<T> x, int i) { return Mul(Mul(x, scale.of[i]), e.alpha); });
    if (e.reads_c) {
      const Numbers c = ReadNumbers<T, kCount>(of(kC), count);
      update([&](One<T> x, int i) { return Fma(One<T>{c.of[i]}, e.beta, x); });
    }
    update([&](One<T> x, int i) { return Add(x, bias.of[i]); });
  }
  if (e.activation > LW_CLAMP) {
#pragma unroll 1
    for (int i = 0; i < kCount; ++i) {
      One<T> x = {v.of[0]};
      if (e.activation == LW_GELU) x = Activation<LW_GELU>(x);
      if (e.activation == LW_GELU_TANH) x = Activation<LW_GELU_TANH>(x);
      if (e.activation == LW_SILU) x = Activation<LW_SILU>(x);
      if (e.activation == LW_LEAKY_RELU) x = math::LeakyRelu(x, One<T>{e.slope});
      v.Push(x.value);
    }
  }
  update([&](One<T> x, int) { return AtMost(AtLeast(x, e.min), e.max); });
  if (e.order == Order::kGemm) update([&](One<T> x, int i) { return Add(x, residual.of[i]); });

  if constexpr (sizeof(T) == 8) {
    WriteRow(v, of(kC), count);
  } else {
    const bool has_floats = of(kC).dtype < LW_I8;
    if (has_floats) {
      WithFloatType(of(kC).dtype, nullptr, [&]<class Stored>(const Stored*) {
        Packet<Stored, kCount> narrowed;
        for (int i = 0; i < kCount; ++i) Narrow(v.of[i], narrowed.of[i]);
        WriteRow(narrowed, of(kC), count);
      });
      if (!has(kCodes)) return;
    }
    const Numbers zero = numbers(kCZero, has(kCZero), e.code_zero);
    Packet<uint8_t, kCount> codes;
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      codes.of[i] = ByteOf(Encode(e.codes, Div(F32{v.of[i]}, e.code_scale), F32{zero.of[i]}));
    WriteRow(codes, has_floats ? of(kCodes) : of(kC), count);
  }
}

/// For the exact sums of (a - a_zero) (b - b_zero).
template <class Operands, int kCount>
LW_INLINE void Finish(const Epilogue& e, const Operands& of, Packet<int64_t, kCount> sums,
                      int count) {
  if (of(kBias).dtype == LW_I32) {
    const auto bias = ReadNumbers<int32_t, kCount>(of(kBias), count);
    for (int i = 0; i < kCount; ++i) sums.of[i] += bias.of[i];
  }
  if (of(kC).dtype != LW_I32) {
    Packet<float, kCount> floats;
    for (int i = 0; i < kCount; ++i) floats.of[i] = static_cast<float>(sums.of[i]);
    return Finish(e, of, floats, count);
  }
  Packet<int32_t, kCount> low;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    low.of[i] = static_cast<int32_t>(sums.of[i]);
    if (e.activation == LW_RELU && low.of[i] < 0) low.of[i] = 0;
  }
  WriteRow(low, of(kC), count);
}

}  // namespace lw_internal::tile::inline LW_ISA
