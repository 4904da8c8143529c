#pragma once

#include "core/integers.h"
#include "math/codes.h"
#include "ops/quantize/kernel.h"
#include "simd/narrow.h"
#include "simd/stage.h"
#include "simd/transpose_lines.h"

namespace lw_internal::quantize::inline LW_ISA {

/// Calls `body(x, y, codes, scale, zero)` for each row, where the last two take `(i, width)` and
/// give a vector. The choices between these forms are made outside the body's loop.
template <class Body>
LW_INLINE void ForEachRow(const Codes& given, const Piece p, const Body& body) {
  const auto run = [&](const Codes codes) LW_INLINE_LAMBDA {
    for (int64_t row = 0; p.by_row && row < p.rows; ++row) {
      const F32 scale = Splat(p.scale[row]), zero = Splat(p.zero[row]);
      body(
          p.x + row * p.x_pitch, p.y + row * p.y_pitch, codes,
          [&](int64_t, auto) LW_INLINE_LAMBDA { return scale; },
          [&](int64_t, auto) LW_INLINE_LAMBDA { return zero; });
    }
    for (int64_t row = 0; !p.by_row && row < p.rows; ++row) {
      body(
          p.x + row * p.x_pitch, p.y + row * p.y_pitch, codes,
          [&](int64_t i, auto width) LW_INLINE_LAMBDA { return Load(p.scale, i, width); },
          [&](int64_t i, auto width) LW_INLINE_LAMBDA { return Load(p.zero, i, width); });
    }
  };
  given.level_count == 0 ? run({given.lowest, given.highest, 0, {}}) : run(given);
}

/// `Encode` without levels, less the lowest code, and not yet saturated. It takes so few
/// instructions that they hide behind the division.
LW_INLINE I32 AboveLowest(const Codes& codes, F32 quotient, F32 zero_point) {
  // Adding this rounds to an integer, and any larger sum has larger bits, up to infinity's.
  constexpr float kRounder = 0x1.8p23f;
  const F32 x = AtLeast(hn::IfThenElseZero(Eq(quotient, quotient), quotient), -1024);
  const F32 origin = Sub(Splat(kRounder + codes.lowest), zero_point);
  return hn::BitCast(I32Tag(), Sub(Bits(Add(x, kRounder)), Bits(origin)));
}

/// From f32 to bytes. A row's last vectors may overlap those before them.
LW_OUTLINE void Quantize(const Codes& given, const Piece& piece) {
  const int64_t length = piece.length, lanes = Lanes();
  const Tag<uint8_t> bytes;
  const auto lowest = hn::Set(bytes, static_cast<uint8_t>(static_cast<int>(given.lowest)));
  const auto range = hn::Set(bytes, static_cast<uint8_t>(given.highest - given.lowest));
  const auto row = [&](const char* from, char* to, const Codes& codes, const auto& scale,
                       const auto& zero) LW_INLINE_LAMBDA {
    auto* y = reinterpret_cast<uint8_t*>(to);
    const auto quotient = [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      return Div(Load(reinterpret_cast<const float*>(from), i, width), scale(i, width));
    };
    int64_t i = 0;
    for (; codes.level_count == 0 && i + 4 * lanes <= length; i += 4 * lanes) {
      const auto code = [&](int64_t j) LW_INLINE_LAMBDA {
        return AboveLowest(codes, quotient(i + j * lanes, Whole()), zero(i + j * lanes, Whole()));
      };
      const auto above = hn::Min(SaturateToBytes(code(0), code(1), code(2), code(3)), range);
      hn::StoreU(hn::Add(above, lowest), bytes, y + i);
    }
    const auto encode = [&](int64_t at, auto width) LW_INLINE_LAMBDA {
      StoreLowBytes(Encode(codes, quotient(at, width), zero(at, width)), y + at, width);
    };
    if (length < lanes) return encode(0, Part{length});
    for (; i < length; i += lanes) encode(Min(i, length - lanes), Whole());
  };
  ForEachRow(given, piece, row);
}

/// From T to f32.
template <class T>
LW_OUTLINE void Dequantize(const Codes& given, const Piece& piece) {
  const int64_t length = piece.length;
  ForEachRow(given, piece,
             [&](const char* x, char* y, const Codes& codes, const auto& scale, const auto& zero)
                 LW_INLINE_LAMBDA {
                   MapVectors(
                       length,
                       [&](int64_t i, auto width) LW_INLINE_LAMBDA {
                         const F32 code = LoadAsFloats(reinterpret_cast<const T*>(x) + i, width);
                         return Mul(Sub(Decode(codes, code), zero(i, width)), scale(i, width));
                       },
                       [&](F32 v, int64_t i, auto width)
                           LW_INLINE_LAMBDA { Store(v, reinterpret_cast<float*>(y), i, width); });
                 });
}

using PieceLoop = void (*)(const Codes&, const Piece&);

/// 16-bit floats pass through a buffer, a stretch of a row at a time.
LW_OUTLINE void RunHalves(const Problem& problem, const Piece& piece, PieceLoop run) {
  const lw_dtype from = problem.dtypes[kX], to = problem.dtypes[kY];
  const bool quantizes = ElementBytes(to) == 1;
  alignas(kAlignment) float buffer[kStageLength];
  for (int64_t row = 0; row < piece.rows; ++row) {
    for (int64_t first = 0; first < piece.length; first += kStageLength) {
      const char* x = piece.x + row * piece.x_pitch + first * ElementBytes(from);
      char* y = piece.y + row * piece.y_pitch + first * ElementBytes(to);
      const int64_t length = Min(kStageLength, piece.length - first);
      const int64_t at = piece.by_row ? row : first;
      auto* const floats = reinterpret_cast<char*>(buffer);
      if (quantizes) ToFloats(x, from, buffer, length);
      run(problem.codes, {quantizes ? floats : x, quantizes ? y : floats, 1, length, 0, 0,
                          piece.scale + at, piece.zero + at, piece.by_row});
      if (!quantizes) FromFloats(buffer, y, to, length);
    }
  }
}

inline void RunPiece(const Problem& problem, const Piece& piece) {
  const lw_dtype from = problem.dtypes[kX], to = problem.dtypes[kY];
  const PieceLoop run = from == LW_U8    ? Dequantize<uint8_t>
                        : from == LW_I8  ? Dequantize<int8_t>
                        : from == LW_I32 ? Dequantize<int32_t>
                                         : Quantize;
  from == LW_F32 || to == LW_F32 ? run(problem.codes, piece) : RunHalves(problem, piece, run);
}

/// Converts the parameters `kStageLength` at a time: those of that many rows, or columns.
inline void Run(const Problem& problem, const Rows& rows) {
  const bool by_row = rows.steps[kScale] == 0 && rows.steps[kZeroPoint] == 0;
  const int64_t* strides = by_row ? rows.pitches : rows.steps;
  const int64_t total = by_row ? rows.count : rows.length;
  alignas(kAlignment) float buffers[2][kStageLength];
  const float none = 0;
  const float* parameters[2] = {};
  for (int64_t first = 0; first < total; first += kStageLength) {
    const int64_t count = Min(kStageLength, total - first);
    const auto bytes = [&](size_t role)
                           LW_INLINE_LAMBDA { return ElementBytes(problem.dtypes[role]); };
    const auto at = [&](size_t role) LW_INLINE_LAMBDA {
      return static_cast<char*>(rows.data[role]) + first * strides[role] * bytes(role);
    };
    for (const Role role : {kScale, kZeroPoint}) {
      if (first > 0 && strides[role] == 0) continue;
      float* buffer = buffers[role - kScale];
      parameters[role - kScale] =
          problem.dtypes[role] == 0
              ? Staged(&none, LW_F32, 0, count, buffer)
              : Staged(at(role), problem.dtypes[role], strides[role], count, buffer);
    }
    RunPiece(problem, {at(kX), at(kY), by_row ? count : rows.count, by_row ? rows.length : count,
                       rows.pitches[kX] * bytes(kX), rows.pitches[kY] * bytes(kY), parameters[0],
                       parameters[1], by_row});
  }
}

inline constexpr Kernels kKernels = {Run, RunPiece, TransposeLines<uint8_t, uint16_t, uint32_t>};

}  // namespace lw_internal::quantize::inline LW_ISA
