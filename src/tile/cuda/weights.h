// Quantised weights of every format, as blocks of 32 signed bytes and a few scales, and the
// arithmetic that joins a block to its chain. `tile/quantized.h` and `tile/gguf.h` specify that.
#pragma once

#include "core/coding.h"
#include "cuda/elements.h"
#include "tile/gguf/column.h"
#include "tile/matrix.h"

namespace lw_internal::tile::inline LW_ISA {

inline constexpr int kBlockLength = 32, kChainBlocks = kChainLength / kBlockLength;

/// What a block's scales are. A half is 16 k.
enum class Scaling {
  kWhole,      // A scale and a zero point.
  kHalves,     // Those for each half.
  kGguf,       // A factor and an offset.
  kGgufHalves  // A small integer and an offset for each half, and then the factor.
};
constexpr bool HasHalves(Scaling s) { return s == Scaling::kHalves || s == Scaling::kGgufHalves; }
constexpr int CountScales(Scaling s) {
  return s == Scaling::kGgufHalves ? 5 : HasHalves(s) ? 4 : 2;
}

using ColumnScales = Packet<float, 5>;

struct ColumnBlock {
  uint32_t words[kBlockLength / 4];
  ColumnScales scales;
};

/// A block of activations: the scale and the sum of the codes, for each half or else for the whole.
struct alignas(16) RowScales {
  struct Half {
    float scale, sum;
  } of[2];
};

struct QuantizedWeights {
  explicit QuantizedWeights(const QuantizedLayout& layout)
      : q(layout), format(gguf::FormatOf(q.bits)) {
    constexpr float kNf4[] = LW_NF4_LEVELS;
    for (int code = 0; code < 16; ++code)
      levels.Set(code, format.has_levels ? format.levels[code] : Nf4Byte(kNf4[code]));
    if (format.length != 0) {
      scaling = format.group == 16 ? Scaling::kGgufHalves : Scaling::kGguf;
      excess = static_cast<float>(-format.codes.zero - gguf::CentreOf(format));
      return;
    }
    scaling = q.block() == 16 ? Scaling::kHalves : Scaling::kWhole;
    const int middle = q.zero_type == 0 ? 1 << (StoredBits(q.bits) - 1) : 0;
    excess = static_cast<float>(q.bits == LW_NF4 ? 0 : (q.bits == 8 ? 128 : 0) - middle);
    panel_bytes = q.panel_bytes();
    group_bytes = q.group_bytes();
    zeros_offset = static_cast<int>(q.zeros_offset());
    codes_offset = static_cast<int>(q.codes_offset());
    group_shift = std::countr_zero(static_cast<unsigned>(q.group));
  }

  QuantizedLayout q;
  gguf::Format format;
  Scaling scaling;
  float excess;  // How far the levels that the sums are defined on exceed the bytes.
  ByteTable levels = {};
  int64_t panel_bytes = 0, group_bytes = 0;
  int zeros_offset = 0, codes_offset = 0, group_shift = 0;
};

/// Products start from this, which leaves their sum in the low bits of a float. That is cheaper to
/// take out than an integer is to convert.
inline constexpr uint32_t kSumOrigin = 0x4B400000;

/// One block of a row, which joins products to chains.
template <Scaling kScaling>
class RowBlock {
 public:
  LW_INLINE RowBlock(const QuantizedWeights& w, const RowScales& scales) : row_(scales) {
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      origins_[h] = fmaf(-w.excess, row_.of[h].sum, single::BitCast<float>(kSumOrigin));
      totals_[h] = w.format.has_min() ? row_.of[h].scale * row_.of[h].sum : 0;
    }
  }

  /// `second` is for a format with halves.
  LW_INLINE float Join(uint32_t first, uint32_t second, const ColumnScales& col,
                       float chain) const {
    const float sums[] = {single::BitCast<float>(first) - origins_[0],
                          single::BitCast<float>(second) - origins_[1]};
    if constexpr (kScaling == Scaling::kGguf) {
      chain = fmaf(sums[0], col.of[0] * row_.of[0].scale, chain);
    } else if constexpr (kScaling == Scaling::kGgufHalves) {  // That sum is below 2^24, so exact.
      chain =
          fmaf(fmaf(sums[0], col.of[0], sums[1] * col.of[2]), col.of[4] * row_.of[0].scale, chain);
    }
#pragma unroll
    for (int h = 0; h < (HasHalves(kScaling) ? 2 : 1); ++h) {
      if constexpr (kScaling >= Scaling::kGguf) {
        chain = fmaf(col.of[2 * h + 1], totals_[h], chain);
      } else {
        chain = fmaf(fmaf(-col.of[2 * h + 1], row_.of[h].sum, sums[h]),
                     col.of[2 * h] * row_.of[h].scale, chain);
      }
    }
    return chain;
  }

 private:
  RowScales row_;
  float origins_[2], totals_[2];
};

// A chain of one column, from row `k` on, gives each block `At(index)` without a branch, so all its
// loads can be in flight at once. Blocks beyond the last repeat it, and meet activations of zero.

template <lw_bits kBits, Scaling kScalingIs>
class OwnChain {
 public:
  static constexpr Scaling kScaling = kScalingIs;

  LW_INLINE OwnChain(const QuantizedWeights& w, const char* body, int64_t k, int64_t col)
      : w_(w),
        start_(body + col / kWidth * w.panel_bytes + (k >> w.group_shift) * w.group_bytes),
        col_(static_cast<int>(col % kWidth)),
        lines_(start_ + w.codes_offset + (k & (w.q.group - 1)) * kStored * 2 + 4 * col_),
        last_(static_cast<int>(Min(w.q.k - 1 - k, kChainLength - 1)) &
              (HasHalves(kScaling) ? -16 : -32)) {}

  LW_INLINE ColumnBlock At(int index) const {
    ColumnBlock block = {};
#pragma unroll
    for (int first = 0; first < kBlockLength; first += kLength) {
      const int wanted = index * kBlockLength + first, k = wanted < last_ ? wanted : last_;
      const int group = (k >> w_.group_shift) * static_cast<int>(w_.group_bytes);
      const char *head = start_ + group,
                 *lines = lines_ + (group + (k & (w_.q.group - 1)) * kStored * 2);
#pragma unroll
      for (int i = 0; i < kLength / 4; ++i) {
        const uint32_t codes =
            LoadAs<uint32_t>(lines + i * kStored / 8 * 4 * kWidth) >> i * kStored % 8 &
            ((1U << kStored) - 1) * 0x01010101;
        block.words[first / 4 + i] = kBits == 8        ? codes ^ 0x80808080
                                     : kBits == LW_NF4 ? w_.levels(codes)
                                                       : codes;
      }
      block.scales.of[first / 8] = Number(head, w_.q.scale_dtype);
      if (w_.q.zero_type != 0) {
        const uint32_t word = WordOf(head + w_.zeros_offset, w_.q.zero_type == LW_U8 ? 1 : 4);
        block.scales.of[first / 8 + 1] = w_.q.zero_type == LW_U8 ? static_cast<float>(word & 0xFF)
                                                                 : single::BitCast<float>(word);
      }
    }
    return block;
  }

 private:
  static constexpr int kWidth = QuantizedLayout::kWidth, kStored = StoredBits(kBits),
                       kLength = HasHalves(kScaling) ? 16 : 32;

  /// This column's element of an array, in the low bits.
  LW_INLINE uint32_t WordOf(const char* array, int bytes) const {
    return LoadAs<uint32_t>(array + (col_ * bytes & -4)) >> col_ * bytes % 4 * 8;
  }
  LW_INLINE float Number(const char* array, lw_dtype dtype) const {
    const uint32_t word = WordOf(array, dtype == LW_F32 ? 4 : 2);
    const float half = Widen(static_cast<F16>(word & 0xFFFF));
    return dtype == LW_F16 ? half : single::BitCast<float>(word << (dtype == LW_F32 ? 0 : 16));
  }

  const QuantizedWeights& w_;
  const char* start_;  // Of the first group.
  int col_;
  const char* lines_;
  int last_;
};

template <lw_bits kName>
class GgufChain {
 public:
  static constexpr Scaling kScaling =
      gguf::Describe(kName).group == 16 ? Scaling::kGgufHalves : Scaling::kGguf;

  LW_INLINE GgufChain(const QuantizedWeights& w, const char* body, int64_t k, int64_t col)
      : w_(w),
        body_(body),
        k_(k),
        col_(col),
        last_(static_cast<int>(Min(w.q.k - k, kChainLength)) / kBlockLength - 1) {}

  LW_INLINE ColumnBlock At(int index) const {
    constexpr gguf::Format kFormat = gguf::Describe(kName);
    gguf::Column column(kFormat, w_.q, body_, k_, col_);
    if (kFormat.length == kBlockLength)
      column.block += (index < last_ ? index : last_) * int{gguf::Column::kWidth} * kFormat.bytes;
    const int first = index * kBlockLength & (kFormat.length - 1);
    const auto plane = [&](const gguf::Plane& bits, int i) {
      // Places add up, so all but the block's own is a constant.
      const auto base = static_cast<unsigned>(bits.BitOf(first) - bits.BitOf(0)),
                 own = static_cast<unsigned>(bits.BitOf(4 * i));
      const char* words = column.block + (base / 8 * gguf::Column::kWidth + 4 * column.col);
      return LoadAs<uint32_t>(words + own / 8 * gguf::Column::kWidth) >> base % 8 >> own % 8 &
             ((1U << bits.width) - 1) * 0x01010101;
    };
    ColumnBlock block = {};
#pragma unroll
    for (int i = 0; i < kBlockLength / 4; ++i) {
      uint32_t codes = plane(kFormat.codes.low, i);
      if constexpr (kFormat.codes.high.width != 0)
        codes |= plane(kFormat.codes.high, i) << kFormat.codes.low.width;
      block.words[i] = kFormat.has_levels ? w_.levels(codes) : codes;
    }
    const auto scale = [&](int i) { return static_cast<float>(column.Scale(first + i)); };
    const float factor = HasHalves(kScaling) ? column.d() : column.d() * scale(0);
    const auto offset = [&](int i) {
      return kFormat.has_min() ? fmaf(factor, static_cast<float>(gguf::CentreOf(kFormat)),
                                      column.Offset(first + i))
                               : 0;
    };
    if constexpr (HasHalves(kScaling)) {
      block.scales = {{scale(0), offset(0), scale(16), offset(16), factor}};
    } else {
      block.scales = {{factor, offset(0)}};
    }
    return block;
  }

 private:
  const QuantizedWeights& w_;
  const char* body_;
  int64_t k_, col_;
  int last_;
};

/// Calls `use` with the chain of the weights' format. `k` is where a chain starts.
template <class Use>
LW_INLINE auto WithChain(const QuantizedWeights& w, const char* body, int64_t k, int64_t col,
                         const Use& use) {
#define LW_OWN(bits)                                                                     \
  w.scaling == Scaling::kHalves ? use(OwnChain<bits, Scaling::kHalves>(w, body, k, col)) \
                                : use(OwnChain<bits, Scaling::kWhole>(w, body, k, col))
#define LW_CASE(name) \
  case LW_##name:     \
    return use(GgufChain<LW_##name>(w, body, k, col));
  switch (w.q.bits) {
    LW_GGUF_FORMATS(LW_CASE)
    case 4:
      return LW_OWN(4);
    case LW_NF4:
      return LW_OWN(LW_NF4);
    case 8:
      return LW_OWN(8);
    default:  // Ternary codes have two bits too.
      return LW_OWN(2);
  }
#undef LW_CASE
#undef LW_OWN
}

}  // namespace lw_internal::tile::inline LW_ISA
