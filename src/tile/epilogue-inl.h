// The epilogue runs over a few rows while their sums are still in L1. That costs about 1% more than
// doing it in registers, and keeps every option, type and layout out of the micro-kernel's shapes.
#pragma once

#include "core/assume.h"
#include "core/integers.h"
#include "core/scalars.h"
#include "math/arithmetic.h"
#include "math/codes.h"
#include "simd/bundle.h"
#include "simd/bytes.h"
#include "simd/narrow.h"
#include "simd/stage.h"
#include "tile/activation.h"
#include "tile/epilogue.h"

namespace lw_internal::tile::epilogue::inline LW_ISA {

/// One run of columns of an operand, as T. It is staged again only if it varies between rows.
template <class T>
class Operand {
 public:
  LW_INLINE Operand(const Sums& s, Role role, int64_t col, int64_t count)
      : matrix_(s.of[role]), count_(count) {
    if (!matrix_.present()) return;
    matrix_.data = matrix_.At(s.row, s.col + col) + s.batch[role];
    if (s.row_offsets != nullptr) offsets_ = s.row_offsets[role];
  }
  LW_INLINE explicit operator bool() const { return matrix_.present(); }
  LW_INLINE bool is_dense() const { return matrix_.has_dense_rows(); }
  LW_INLINE char* At(int64_t row) const {
    return matrix_.data + (offsets_ != nullptr ? offsets_[row] : row * matrix_.row_stride);
  }

  /// Null if it is absent.
  LW_INLINE const T* Row(int64_t row) {
    if (matrix_.present() && (staged_ == nullptr || offsets_ != nullptr || matrix_.row_stride != 0))
      staged_ = Staged(At(row), matrix_.dtype, matrix_.step(), count_, buffer_);
    return staged_;
  }
  /// A stand-in for a row.
  LW_INLINE const T* Filled(T value) {
    for (int64_t i = 0; i < count_; i += Lanes<T>())
      Store(hn::Set(Tag<T>(), value), buffer_, i, Whole());
    return buffer_;
  }
  LW_INLINE void Write(int64_t row, const T* values) const {
    if (At(row) != static_cast<const void*>(values))
      Unstage(values, At(row), matrix_.dtype, matrix_.step(), count_);
  }

 private:
  Matrix matrix_;
  int64_t count_;
  const int64_t* offsets_ = nullptr;
  const T* staged_ = nullptr;
  alignas(kAlignment) T buffer_[kStageLength];
};

/// values[i] = step(values[i], others[i]...).
template <class T, class Step, class... Other>
LW_INLINE void Update(T* values, int64_t count, const Step& step, const Other*... others) {
  MapVectors<1, T>(
      count,
      [&](int64_t i, auto width)
          LW_INLINE_LAMBDA { return step(Load(values, i, width), Load(others, i, width)...); },
      [&](auto v, int64_t i, auto width) LW_INLINE_LAMBDA { Store(v, values, i, width); });
}

/// Through a padded copy, so that each of these long functions is compiled once.
template <lw_activation kActivation, class T>
LW_OUTLINE void Activate(T* values, int64_t count) {
  using V = std::conditional_t<sizeof(T) == 4, Bundle<T>, hn::Vec<Tag<T>>>;
  alignas(kAlignment) T end[2 * kMaxLanes] = {};
  for (int64_t i = 0; i < count; i += LanesIn<V>()) {
    const bool ragged = count - i < LanesIn<V>();
    const auto bytes = static_cast<size_t>(count - i) * sizeof(T);
    T* at = ragged ? static_cast<T*>(__builtin_memcpy(end, values + i, bytes)) : values + i;
    StoreBundle(Activation<kActivation>(LoadBundle<V>(at)), at);
    if (ragged) __builtin_memcpy(values + i, end, bytes);
  }
}

template <class T>
LW_OUTLINE void ActivateBy(lw_activation activation, T* values, int64_t count) {
  if (activation == LW_GELU) Activate<LW_GELU>(values, count);
  if (activation == LW_GELU_TANH) Activate<LW_GELU_TANH>(values, count);
  if (activation == LW_SILU) Activate<LW_SILU>(values, count);
}

/// The matrix that takes codes, if any does.
LW_INLINE Role CodesRole(const Sums& s) { return s.of[kC].element() == 1 ? kC : kCodes; }

/// A bias that is i32 has joined the sums already.
LW_INLINE bool HasFloatBias(const Sums& s) {
  return s.of[kBias].present() && s.of[kBias].dtype != LW_I32;
}

/// Whether there are steps of GEMM's that do not fit in one short loop with the others.
LW_INLINE bool HasLongSteps(const Epilogue& e) {
  return e.alpha != 1 || e.reads_c || e.activation >= LW_GELU;
}

LW_INLINE void WriteCodes(const Epilogue& e, const float* values, const float* zeros, int64_t count,
                          char* to, int64_t stride) {
  const Codes codes = e.codes;
  const float scale = e.code_scale, zero = e.code_zero;
  alignas(kAlignment) uint8_t buffer[kStageLength];
  uint8_t* bytes = stride == 1 ? reinterpret_cast<uint8_t*>(to) : buffer;
  ForEachVector(0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
    const F32 x = Load(values, i, width);
    StoreLowBytes(Encode(codes, scale != 1 ? Div(x, scale) : x,
                         zeros != nullptr ? Load(zeros, i, width) : Splat(zero)),
                  bytes + i, width);
  });
  if (stride != 1) CopyStrided(buffer, 1, to, stride, count, 1);
}

/// The steps that share one loop. Those of residual networks get copies of it without branches.
struct ShortSteps {
  bool conversion = false, scale = false, bias = false, residual = false, gemm_order = false;
  LW_INLINE bool operator==(const ShortSteps&) const = default;
};
inline constexpr ShortSteps kGemmResidual = {.bias = true, .residual = true, .gemm_order = true};
inline constexpr ShortSteps kConvolutionResidual = {
    .conversion = true, .scale = true, .bias = true, .residual = true};

/// Any float steps, a row at a time, for up to `kStageLength` columns.
template <class T>
LW_OUTLINE void FinishByRows(const Sums& s, int64_t col, int64_t count, bool from_integers) {
  using V = hn::Vec<Tag<T>>;
  const Epilogue& e = *s.epilogue;
  Operand<T> scales(s, kScale, col, count), biases(s, kBias, col, count), c(s, kC, col, count),
      residuals(s, kResidual, col, count), residual_scales(s, kResidualScale, col, count),
      zeros(s, kCZero, col, count), codes(s, CodesRole(s), col, count);
  const bool is_gemm = e.order == Order::kGemm, has_bias = HasFloatBias(s);
  const bool in_passes = HasLongSteps(e) || (is_gemm && scales && has_bias);
  const ShortSteps steps = {from_integers && !in_passes, scales && !in_passes,
                            has_bias && !in_passes, bool{residuals}, is_gemm};
  const T* const ones =
      residuals && !residual_scales && !is_gemm ? residual_scales.Filled(1) : nullptr;
  const bool is_direct = s.of[kC].element() == sizeof(T) && c.is_dense();
  const auto alpha = static_cast<T>(e.alpha), beta = static_cast<T>(e.beta),
             residual_zero = static_cast<T>(e.residual_zero);
  const V min = Const<V>(e.min), max = Const<V>(e.max);
  const auto values = [&](int64_t row)
                          LW_INLINE_LAMBDA { return reinterpret_cast<T*>(s.values.At(row, col)); };
  for (int64_t row = 0; in_passes && row < s.rows; ++row) {
    T* v = values(row);
    if constexpr (sizeof(T) == 4) {
      if (from_integers) ToFloats(v, LW_I32, v, count);
    }
    if (scales) Update(v, count, Mul, scales.Row(row));
    if (alpha != 1) Update(v, count, [=](V x) LW_INLINE_LAMBDA { return Mul(x, alpha); });
    if (e.reads_c)
      Update(v, count, [=](V x, V old) LW_INLINE_LAMBDA { return Fma(old, beta, x); }, c.Row(row));
    if (has_bias) Update(v, count, Add, biases.Row(row));
  }
  // Rows that touch are one run, so that narrow ones fill the vectors.
  const int64_t run_rows = s.values.row_stride == count * int64_t{sizeof(T)} ? s.rows : 1;
  for (int64_t row = 0; e.activation >= LW_GELU && row < s.rows; row += run_rows) {
    ActivateBy(e.activation, values(row), run_rows * count);
    if constexpr (sizeof(T) == 4) {
      const auto leak = [&](V x) LW_INLINE_LAMBDA { return math::LeakyRelu(x, Splat(e.slope)); };
      if (e.activation == LW_LEAKY_RELU) Update(values(row), run_rows * count, leak);
    }
  }

  // All that is left shares one loop.
  for (int64_t row = 0; row < s.rows; ++row) {
    T* v = values(row);
    const T *scale = steps.scale ? scales.Row(row) : nullptr,
            *bias = steps.bias ? biases.Row(row) : nullptr;
    const T *residual = residuals.Row(row),
            *residual_scale = ones != nullptr ? ones : residual_scales.Row(row);
    T* to = is_direct ? reinterpret_cast<T*>(c.At(row)) : v;
    const auto run = [&](const ShortSteps has) LW_INLINE_LAMBDA {
      const auto compute = [&](int64_t i, auto width) LW_INLINE_LAMBDA {
        const auto load = [&](const T* from) LW_INLINE_LAMBDA { return Load(from, i, width); };
        V x = load(v);
        if constexpr (sizeof(T) == 4) x = has.conversion ? ToFloat(SignedBits(x)) : x;
        if (has.scale) {
          x = has.bias ? Fma(x, load(scale), load(bias)) : Mul(x, load(scale));
        } else if (has.bias) {
          x = Add(x, load(bias));
        }
        if (!has.residual) return AtMost(AtLeast(x, min), max);
        if (has.gemm_order) return Add(AtMost(AtLeast(x, min), max), load(residual));
        const V centred = Sub(load(residual), residual_zero);
        return AtMost(AtLeast(Fma(centred, load(residual_scale), x), min), max);
      };
      MapVectors<1, T>(count, compute, [&](V x, int64_t i, auto width) LW_INLINE_LAMBDA {
        Store(x, to, i, width);
      });
      v = to;
    };
    if (sizeof(T) == 4 && steps == kGemmResidual) {
      run(kGemmResidual);
    } else if (sizeof(T) == 4 && steps == kConvolutionResidual) {
      run(kConvolutionResidual);
    } else if (steps.conversion || steps.scale || steps.bias || steps.residual ||
               e.activation == LW_RELU || e.activation == LW_CLAMP) {
      run(steps);
    }
    if (s.of[kC].element() > 1) c.Write(row, v);
    if constexpr (sizeof(T) == 4) {
      if (codes)
        WriteCodes(e, v, zeros.Row(row), count, codes.At(row), s.of[CodesRole(s)].col_stride);
    }
  }
}

/// The usual end of a layer: a scale, a bias and a clamp that are the same for every row, and one
/// dense output; from codes to codes, perhaps a residual too. It has loops of its own, without
/// branches, since low-bit sums cost little more.
LW_INLINE bool IsUsual(const Sums& s) {
  const Matrix* of = s.of;
  const bool takes_codes = of[kC].element() == 1 && s.epilogue->activation != LW_CLAMP;
  const bool adds_codes = takes_codes && of[kResidual].element() == 1 &&
                          of[kResidual].has_dense_rows() && s.values.dtype == LW_I32 &&
                          of[kScale].present() && HasFloatBias(s);
  return (of[kC].dtype == LW_F32 || takes_codes) && of[kC].has_dense_rows() &&
         !of[kCodes].present() && (!of[kResidual].present() || adds_codes) &&
         !HasLongSteps(*s.epilogue) && s.epilogue->codes.level_count == 0 &&
         (of[kScale].row_stride | of[kBias].row_stride | of[kCZero].row_stride |
          of[kResidualScale].row_stride) == 0;
}

/// Codes of i32 sums, with one zero point and no division, as integer networks mostly want them.
/// Four vectors share their narrowing. `count` is a multiple of two.
LW_OUTLINE void Requantise(const Sums& s, int64_t col, int64_t count, const float* scale,
                           const float* bias, const Operand<float>& c) {
  const Epilogue& e = *s.epilogue;
  // Both bounds are whole numbers, so clamping may come before rounding.
  const F32 lowest = AtLeast(Splat(e.codes.lowest - e.code_zero), Const<F32>(e.min)),
            highest = Splat(e.codes.highest - e.code_zero);
  const auto zero = hn::Set(U8Tag(), static_cast<uint8_t>(static_cast<int>(e.codes.lowest)));
  const I32 offset = Const<I32>(e.code_zero - e.codes.lowest);
  const Matrix values = s.values.From(0, col);
  const int64_t lanes = Lanes();
  for (int64_t row = 0, rows = s.rows; row < rows; ++row) {
    const auto* sums = reinterpret_cast<const int32_t*>(values.At(row, 0));
    auto* to = reinterpret_cast<uint8_t*>(c.At(row));
    const auto code = [&](int64_t i) LW_INLINE_LAMBDA {
      const F32 x =
          Fma(ToFloat(Load(sums, i, Whole())), Load(scale, i, Whole()), Load(bias, i, Whole()));
      return Add(ToInteger(AtMost(AtLeast(hn::IfThenElseZero(Eq(x, x), x), lowest), highest)),
                 offset);
    };
    int64_t i = 0;
    for (; i + 4 * lanes <= count; i += 4 * lanes)
      StoreBytes(
          Add(SaturateToBytes(code(i), code(i + lanes), code(i + 2 * lanes), code(i + 3 * lanes)),
              zero),
          to + i);
    if (i == count) continue;
    const I32 first = code(i), second = code(i + lanes);
    const hn::Half<U8Tag> half;
    hn::StoreU(hn::LowerHalf(half, Add(SaturateToBytes(first, second, first, second), zero)), half,
               to + i);
  }
}

LW_OUTLINE void FinishUsual(const Sums& s, int64_t col, int64_t count, bool converts) {
  const Epilogue& e = *s.epilogue;
  Operand<float> scales(s, kScale, col, count), biases(s, kBias, col, count),
      zeros(s, kCZero, col, count), c(s, kC, col, count), residuals(s, kResidual, col, count),
      residual_scales(s, kResidualScale, col, count);
  const bool has_bias = HasFloatBias(s), encodes = s.of[kC].dtype != LW_F32;
  // Negative zero is the bias that changes nothing. Without both, fusing changes nothing either.
  const float *scale = scales ? scales.Row(0) : scales.Filled(1),
              *bias = has_bias ? biases.Row(0) : biases.Filled(-0.0f),
              *zero = zeros || !encodes ? zeros.Row(0) : zeros.Filled(e.code_zero);
  const float* residual_scale =
      residuals && !residual_scales ? residual_scales.Filled(1) : residual_scales.Row(0);
  // Signed codes are read as the unsigned ones that are 128 more.
  const int32_t flip = s.of[kResidual].dtype == LW_I8 ? 128 : 0;
  const F32 residual_zero = Splat(e.residual_zero + static_cast<float>(flip));
  const bool fuses = !scales || !has_bias || e.order == Order::kConvolution;
  if (encodes && converts && fuses && !residuals && !zeros && e.code_scale == 1 &&
      count % (2 * Lanes()) == 0)
    return Requantise(s, col, count, scale, bias, c);
  const Codes codes = {e.codes.lowest, e.codes.highest, 0, {}};
  const F32 min = Const<F32>(e.min), max = Const<F32>(e.max), code_scale = Splat(e.code_scale);
  const Matrix values = s.values.From(0, col);
  const auto run = [&, rows = s.rows]<bool kConverts, bool kFuses, bool kEncodes, bool kDivides,
                                      bool kAdds = false>() LW_INLINE_LAMBDA {
    for (int64_t row = 0; row < rows; ++row) {
      char* to = c.At(row);
      const auto* added = reinterpret_cast<const uint8_t*>(kAdds ? residuals.At(row) : nullptr);
      MapVectors<1>(
          count,
          [&, v = reinterpret_cast<const float*>(values.At(row, 0))](int64_t i,
                                                                     auto width) LW_INLINE_LAMBDA {
            F32 x = kConverts ? ToFloat(SignedBits(Load(v, i, width))) : Load(v, i, width);
            x = kFuses ? Fma(x, Load(scale, i, width), Load(bias, i, width))
                       : Add(Mul(x, Load(scale, i, width)), Load(bias, i, width));
            if constexpr (kAdds) {
              const I32 code =
                  hn::PromoteTo(I32Tag(), LoadAs(hn::Rebind<uint8_t, I32Tag>(), added + i, width));
              x = Fma(Sub(ToFloat(Xor(code, flip)), residual_zero), Load(residual_scale, i, width),
                      x);
            }
            x = AtLeast(x, min);
            return kEncodes ? Encode(codes, kDivides ? Div(x, code_scale) : x, Load(zero, i, width))
                            : AtMost(x, max);
          },
          [&](F32 x, int64_t i, auto width) LW_INLINE_LAMBDA {
            kEncodes ? StoreLowBytes(x, reinterpret_cast<uint8_t*>(to) + i, width)
                     : Store(x, reinterpret_cast<float*>(to), i, width);
          });
    }
  };
  const auto output = [&]<bool kConverts, bool kFuses>() LW_INLINE_LAMBDA {
    if (!encodes) return run.template operator()<kConverts, kFuses, false, false>();
    e.code_scale != 1 ? run.template operator()<kConverts, kFuses, true, true>()
                      : run.template operator()<kConverts, kFuses, true, false>();
  };
  if (residuals) {
    return e.code_scale != 1 ? run.template operator()<true, true, true, true, true>()
                             : run.template operator()<true, true, true, false, true>();
  }
  if (converts)
    return fuses ? output.template operator()<true, true>()
                 : output.template operator()<true, false>();
  fuses ? output.template operator()<false, true>() : output.template operator()<false, false>();
}

/// Takes the zero points' terms away, modulo 2^32, and adds an i32 bias. If the sums go on to
/// floats, that addition makes them floats.
LW_OUTLINE void FinishIntegers(const Sums& s, int64_t col, int64_t count) {
  Operand<float> a_zero(s, kAZero, col, 1), b_zero(s, kBZero, col, count);
  Operand<int32_t> bias(s, kBias, col, count), c(s, kC, col, count);
  const bool adds_bias = s.of[kBias].dtype == LW_I32;
  for (int64_t row = 0; row < s.rows; ++row) {
    auto* v = reinterpret_cast<int32_t*>(s.values.At(row, col));
    if (s.b_sums != nullptr) {
      const int32_t za = (a_zero ? ReadByte(a_zero.At(row), s.of[kAZero].dtype, 0) : 0) + s.a_shift;
      Update(
          v, count, [=](I32 x, I32 sum) LW_INLINE_LAMBDA { return Sub(x, Mul(sum, za)); },
          s.b_sums + col);
    }
    if (s.a_sums != nullptr) {
      const I32 a_sum = Const<I32>(s.a_sums[row]), shift = Const<I32>(s.b_shift);
      const auto step = [&](I32 x, F32 zb) LW_INLINE_LAMBDA {
        return Sub(x, Mul(Add(ToInteger(zb), shift), a_sum));
      };
      b_zero ? Update(v, count, step, b_zero.Row(row))
             : Update(v, count, [&](I32 x) LW_INLINE_LAMBDA { return Sub(x, Mul(shift, a_sum)); });
    }
    if (s.of[kC].dtype != LW_I32) {
      const auto step = [](I32 x, I32 y) LW_INLINE_LAMBDA { return SignedBits(SumToFloat(x, y)); };
      if (adds_bias) Update(v, count, step, bias.Row(row));
      continue;
    }
    if (adds_bias) Update(v, count, Add, bias.Row(row));
    if (s.epilogue->activation == LW_RELU)
      Update(v, count, [](I32 x) LW_INLINE_LAMBDA { return AtLeast(x, 0); });
    c.Write(row, v);
  }
}

inline void Finish(const Sums& s) {
  LW_ASSUME(s.values.has_dense_rows());
  const bool integers = s.values.dtype == LW_I32, adds_bias = s.of[kBias].dtype == LW_I32;
  const lw_dtype c = s.of[kC].dtype;
  for (int64_t col = 0; col < s.cols; col += kStageLength) {
    const int64_t count = Min(kStageLength, s.cols - col);
    if (integers && (c == LW_I32 || adds_bias || s.a_sums != nullptr || s.b_sums != nullptr))
      FinishIntegers(s, col, count);
    const bool converts = integers && !adds_bias;
    if (c == LW_F64) {
      FinishByRows<double>(s, col, count, false);
    } else if (!kEmulatesFma && IsUsual(s) &&
               (converts || s.of[kScale].present() || s.of[kBias].present())) {
      FinishUsual(s, col, count, converts);
    } else if (c != LW_I32) {
      FinishByRows<float>(s, col, count, converts);
    }
  }
}

inline int64_t SumBytes(const char* bytes, int64_t count, uint8_t flip) {
  const hn::Repartition<uint8_t, Tag<uint64_t>> tag;
  const auto* from = reinterpret_cast<const uint8_t*>(bytes);
  auto sums = hn::Zero(Tag<uint64_t>());
  int64_t i = 0;
  for (; i + Lanes<uint8_t>() <= count; i += Lanes<uint8_t>())
    sums = Add(sums, hn::SumsOf8(Xor(hn::LoadU(tag, from + i), flip)));
  if (i < count)
    sums = Add(
        sums,
        hn::SumsOf8(Xor(
            hn::LoadNOr(hn::Set(tag, flip), tag, from + i, static_cast<size_t>(count - i)), flip)));
  return static_cast<int64_t>(hn::ReduceSum(Tag<uint64_t>(), sums));
}

inline constexpr Kernels kKernels = {Finish, SumBytes, ActivateBy<float>};

}  // namespace lw_internal::tile::epilogue::inline LW_ISA
