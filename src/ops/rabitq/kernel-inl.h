// The scan. The top bits go through the matrix engine's tables, a block of vectors to a panel. The
// other bits are unpacked one vector at a time, for a dot product of 16-bit integers.
#pragma once

#include "ops/rabitq/arithmetic.h"
#include "ops/rabitq/best.h"
#include "ops/rabitq/kernel.h"
#include "ops/rabitq/rotation.h"
#include "simd/row.h"
#include "tile/arithmetic/codes-inl.h"
#include "tile/micro_kernel-inl.h"

namespace lw_internal::rabitq::inline LW_ISA {

/// The engine's `Table`, where a byte of b holds two indices, and a is the tables themselves.
struct Nibbles : tile::Table {
  template <int kRows>
  using Rows = tile::StridedRows<>;

  static constexpr int kParts = 2;
  static constexpr int64_t kABytes = 32;
  static constexpr int kNr = 2, kMr = kEmulatesFma ? 1 : tile::kFewRegisters ? 5 : kMostTileRows;
  static constexpr int WidestFor(int rows) { return rows == 1 && !kEmulatesFma ? 4 : kNr; }
  static constexpr int RowsBelow(int rows) { return rows - 1; }
  static constexpr int VectorsBelow(int vectors) { return vectors / 2; }
  static constexpr bool kReloadsB = false;

  template <int kPart>
  LW_INLINE static V Load(const char* b) {
    const auto bytes = AsHalves(LoadBytes(b));
    return KeepBits<0x0F0F0F0F>(AsWords(kPart == 0 ? bytes : ShiftRight<4>(bytes)));
  }
  template <int kPart>
  LW_INLINE static V Step(const char* a, V b, V sum, tile::Place) {
    return AddBytes(Lookup16(reinterpret_cast<const uint8_t*>(a) + 16 * kPart, AsBytes(b)), sum);
  }
};

alignas(kAlignment) inline constexpr int32_t kZeros[kChunk] = {};

class Scanner {
 public:
  LW_INLINE explicit Scanner(const Scan& scan) : s_(scan), p_(scan.p), codes_(scan.p.codes) {}

  template <bool kInnerProduct>
  LW_INLINE void Run() const {
    for (int64_t first = s_.first, count = 0; first < s_.end; first += count) {
      count = Min(kChunk, s_.end - first);
      if (count > kBlock) count &= -kBlock;  // A short last block goes alone.
      const bool refines_all = p_.k == 0 && codes_.bits > 1;
      const uint8_t* blocks = refines_all ? nullptr : WholeBlocks(first, count);
      for (int64_t row = 0, rows = 0; row < s_.rows; row += rows) {
        rows = Min(s_.rows - row, refines_all ? kMostTileRows : Nibbles::kMr);
        refines_all ? SumAllBits(row, rows, first, count) : SumTopBits(row, rows, blocks, count);
        for (int64_t i = 0; i < rows; ++i) {
          const int32_t* sums = s_.sums + i * kChunk;
          if (p_.k == 0) {
            Write<kInnerProduct>(row + i, sums, first, count);
          } else if (codes_.bits == 1) {
            Choose<kInnerProduct, false>(row + i, sums, first, count);
          } else {
            Choose<kInnerProduct, true>(row + i, sums, first, count);
          }
        }
      }
    }
  }

 private:
  LW_INLINE const Query& QueryOf(int64_t row) const {
    return *reinterpret_cast<const Query*>(s_.queries + row * Query::Bytes(codes_));
  }

  template <bool kInnerProduct>
  LW_INLINE const float* Owns() const {
    return kInnerProduct ? codes_.centre_products() : codes_.norms();
  }

  LW_INLINE const uint8_t* WholeBlocks(int64_t first, int64_t count) const {
    if (count >= kBlock) return codes_.Block(first);
    __builtin_memset(s_.block, 0, static_cast<size_t>(kBlock * codes_.plane_bytes()));
    for (int64_t line = 0; line < codes_.plane_bytes(); ++line)
      __builtin_memcpy(s_.block + line * kBlock, codes_.Block(first) + line * count,
                       static_cast<size_t>(count));
    return s_.block;
  }

  LW_INLINE void SumTopBits(int64_t row, int64_t rows, const uint8_t* blocks, int64_t count) const {
    constexpr int64_t kPeriod = 8, kMostSteps = 256 * kPeriod;  // Periods add up in 16 bits.
    for (int64_t step = 0; step < codes_.plane_bytes(); step += kMostSteps) {
      tile::Product product = {};
      product.rows = rows;
      product.steps = Min(kMostSteps, codes_.plane_bytes() - step);
      product.b = {reinterpret_cast<const char*>(blocks) + step * kBlock, RoundUp(count, kBlock),
                   kBlock, kBlock * codes_.plane_bytes()};
      product.sums = reinterpret_cast<char*>(s_.sums);
      product.sums_stride = 4 * kChunk;
      product.start = step == 0 ? reinterpret_cast<const char*>(kZeros) : product.sums;
      product.start_stride = step == 0 ? 0 : product.sums_stride;
      product.a = reinterpret_cast<const char*>(QueryOf(row).tables()) + step * Nibbles::kABytes;
      product.a_stride = Query::Bytes(codes_);
      product.period = kPeriod;
      tile::Multiply<Nibbles>(product);
    }
  }

  /// Leaves a vector's codes in the order of a query's levels.
  LW_INLINE void Unpack(int64_t vector) const {
    alignas(kAlignment) static constexpr uint64_t kBits[] = {
        0x0101010101010101, 0x0202020202020202, 0x0404040404040404, 0x0808080808080808,
        0x1010101010101010, 0x2020202020202020, 0x4040404040404040, 0x8080808080808080};
    const Codes codes = codes_;
    const uint8_t *top = codes.TopBits(vector), *lower = codes.LowerBits(vector);
    const int64_t width = codes.WidthAt(vector);
    auto* to = reinterpret_cast<uint16_t*>(s_.codes);
    for (int64_t byte = 0; byte < codes.plane_bytes(); byte += 8) {
      uint64_t top_bits = 0;
      LW_UNROLL
      for (int i = 0; i < 8; ++i) top_bits |= uint64_t{top[(byte + i) * width]} << 8 * i;
      for (int64_t i = 0; i < 8; i += Lanes<uint64_t>(), to += Lanes<uint8_t>()) {
        const auto take = [&](U8 code, uint64_t plane) LW_INLINE_LAMBDA {
          const auto is_set =
              hn::TestBit(AsBytes(hn::Set(Tag<uint64_t>(), plane)), LoadBytes(kBits + i));
          return Sub(Add(code, code), hn::VecFromMask(U8Tag(), is_set));
        };
        U8 code = take(hn::Zero(U8Tag()), top_bits);
        for (int plane = 1; plane < codes.bits; ++plane) {
          uint64_t bits = 0;
          __builtin_memcpy(&bits, lower + (plane - 1) * codes.plane_bytes() + byte, sizeof bits);
          code = take(code, bits);
        }
        hn::StoreU(hn::PromoteLowerTo(U16Tag(), code), U16Tag(), to);
        hn::StoreU(hn::PromoteUpperTo(U16Tag(), code), U16Tag(), to + Lanes<uint16_t>());
      }
    }
  }

  /// Twice the product of the unpacked codes with a query's levels.
  LW_INLINE int32_t Dot(const Query& query) const {
    const int16_t* levels = query.levels(codes_);
    auto sum = hn::Zero(I32Tag());
    for (int64_t i = 0; i < codes_.depth; i += Lanes<int16_t>())
      sum = DotHalves(AsWords(LoadBytes(s_.codes + i)), AsWords(LoadBytes(levels + i)), sum);
    return 2 * hn::ReduceSum(I32Tag(), sum);
  }

  LW_OUTLINE void SumAllBits(int64_t row, int64_t rows, int64_t first, int64_t count) const {
    for (int64_t i = 0; i < count; ++i) {
      Unpack(first + i);
      for (int64_t j = 0; j < rows; ++j) s_.sums[j * kChunk + i] = Dot(QueryOf(row + j));
    }
  }

  template <bool kInnerProduct>
  LW_OUTLINE void Write(int64_t row, const int32_t* sums, int64_t first, int64_t count) const {
    const Query query = QueryOf(row);
    const auto [offset, factor] = codes_.bits == 1 ? query.coarse : query.fine;
    const float *owns = Owns<kInnerProduct>() + first, *scales = codes_.scales() + first;
    const auto put = [&](const tile::Matrix& to, const auto& value) LW_INLINE_LAMBDA {
      float buffer[kChunk];
      float* dense =
          to.has_dense_rows() ? reinterpret_cast<float*>(to.At(s_.row + row, first)) : buffer;
      ForEachVector(0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
        Store(value(i, width, ExactPart<kInnerProduct>(Load(owns, i, width), query.term)), dense, i,
              width);
      });
      for (int64_t i = 0; dense == buffer && i < count; ++i)
        *reinterpret_cast<float*>(to.At(s_.row + row, first + i)) = buffer[i];
    };
    put(p_.values, [&](int64_t i, auto width, F32 exact) LW_INLINE_LAMBDA {
      const F32 cost =
          CostOf(ToFloat(Sub(Load(sums, i, width), offset)), Load(scales, i, width), factor, exact);
      return kInnerProduct ? Sub(0, cost) : Add(cost, 0);
    });
    if (!p_.bounds.present()) return;
    float tangents[kChunk];
    for (int64_t i = 0; i < count; ++i)
      tangents[i] = ReadFloat(codes_.tangents(), LW_BF16, first + i);
    put(p_.bounds, [&](int64_t i, auto width, F32 exact) LW_INLINE_LAMBDA {
      return BoundOf(p_, query, Load(codes_.norms() + first, i, width), Load(tangents, i, width),
                     exact);
    });
  }

  /// Takes the lanes in order, so that the result does not depend on their number.
  template <bool kInnerProduct, bool kRefines>
  LW_OUTLINE float Offer(int64_t row, F32 screened, int64_t first, int64_t count) const {
    const Best best(s_.keys + row * p_.segments() * p_.k, p_.k);
    const Query& query = QueryOf(row);
    float costs[kMaxLanes];
    hn::StoreU(screened, F32Tag(), costs);
    for (int64_t i = 0; i < count; ++i) {
      if (costs[i] >= best.worst()) continue;
      if constexpr (kRefines) {
        Unpack(first + i);
        costs[i] = FirstLane(
            CostOf(Splat(static_cast<float>(Dot(query) - query.fine.offset)),
                   Splat(codes_.scales()[first + i]), query.fine.factor,
                   ExactPart<kInnerProduct>(Splat(Owns<kInnerProduct>()[first + i]), query.term)));
      }
      best.Offer(costs[i], first + i);
    }
    return best.worst();
  }

  template <bool kInnerProduct, bool kRefines>
  LW_OUTLINE void Choose(int64_t row, const int32_t* sums, int64_t first, int64_t count) const {
    const Query query = QueryOf(row);
    const Screen screen(p_, query);
    const float *owns = Owns<kInnerProduct>() + first,
                *factors = (kRefines ? codes_.norms() : codes_.scales()) + first;
    float worst = Best(s_.keys + row * p_.segments() * p_.k, p_.k).worst();
    ForEachVector(0, count, [&](int64_t i, auto width) LW_INLINE_LAMBDA {
      const F32 sum = ToFloat(Sub(Load(sums, i, width), query.coarse.offset)),
                factor = Load(factors, i, width),
                exact = ExactPart<kInnerProduct>(Load(owns, i, width), query.term);
      const F32 cost =
          kRefines ? screen(sum, factor, exact) : CostOf(sum, factor, query.coarse.factor, exact);
      if (!AllBelow(Splat(worst), cost)) [[unlikely]]
        worst = Offer<kInnerProduct, kRefines>(row, cost, first + i, Min(Lanes(), count - i));
    });
  }

  const Scan& s_;
  const Problem& p_;
  const Codes& codes_;
};

inline void ScanAll(const Scan& scan) {
  scan.p.is_inner_product ? Scanner(scan).Run<true>() : Scanner(scan).Run<false>();
}

inline Measures Turn(const Codes& codes, const tile::Matrix& row, float* unit) {
  const auto* dense = reinterpret_cast<const float*>(row.At(0, 0));
  if (row.dtype != LW_F32 || !row.has_dense_rows()) {
    for (int64_t i = 0; i < codes.dimensions; ++i) unit[i] = AnyRow{row}[i];
    dense = unit;
  }
  const Measures measures = Measure(codes, dense);
  if (!measures.is_usable()) return measures;
  WriteUnit(codes, dense, measures.norm, {unit, 1});
  Rotate(codes, {unit, 1});
  return measures;
}

inline void RoundDenseQuery(const Problem& p, const Measures& measures, float* unit, Query& query) {
  RoundQuery(p, measures, {unit, 1}, query);
}

inline void RoundAll(const Codes& codes, float* columns, int64_t count) {
  for (int64_t i = 0; i < count; i += Lanes()) RoundToCodes(codes, {columns + i, kSideBySide});
}

inline constexpr Kernels kKernels = {Turn, RoundDenseQuery, RoundAll, ScanAll};

}  // namespace lw_internal::rabitq::inline LW_ISA
