// Blocks of i8 activations by quantised weights, as `tile/quantized.h` specifies. A step is 16 k
// and a period is one block. Columns lie across the lanes, so no sum is ever reduced, and the
// scales apply as vectors.
#pragma once

#include "simd/bundle.h"
#include "simd/dot.h"
#include "tile/micro_kernel-inl.h"
#include "tile/quantized.h"
#include "tile/quantized/dequantize-inl.h"

namespace lw_internal::tile::quantized::inline LW_ISA {

/// Dot instructions on x86 take these weights unsigned. Elsewhere, large ones must be signed.
inline constexpr int kLargeOffset = LW_HAS_BYTE_DOT && kDotTakesUnsigned ? 128 : 0;

/// Whether a CPU that runs this build could have a kernel for `tile/slab.h`.
inline constexpr bool kHasSlabs = !HWY_ARCH_X86 && (LW_HAS_BYTE_DOT || HWY_TARGET == HWY_RVV);

struct Nf4Bytes {
  alignas(16) uint8_t levels[16];
};
inline constexpr Nf4Bytes kNf4Bytes = [] {
  Nf4Bytes bytes = {};
  for (int i = 0; i < 16; ++i)
    bytes.levels[i] = static_cast<uint8_t>(Nf4Byte(kNf4Levels[i]) + kLargeOffset);
  return bytes;
}();

/// Whether a block's products add up in 16 bits, which they fit in with codes of up to 4 bits.
LW_INLINE constexpr bool SumsNarrowly(lw_bits coding) {
  return !LW_HAS_BYTE_DOT && coding != LW_NF4 && StoredBits(coding) <= 4;
}

/// Asks for the line of each of the tile's panels that it will reach a little later.
template <int kVectors>
LW_INLINE void PrefetchPanels(const char* line, const auto& offset) {
  constexpr int64_t kAhead = (HWY_TARGET_IS_NEON ? 8192 : 4096) / kVectors;
  LW_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    // Where the lanes are not a constant, a branch here would cost more than it saves.
    if (HWY_HAVE_SCALABLE || v * Lanes() % kPanelWidth == 0)
      Prefetch(reinterpret_cast<uintptr_t>(line + offset(v)) + kAhead);
  }
}

/// Each block's integer sums are scaled and fused into chains of floats, which wait in memory.
template <class A, class Rows, int kNr, size_t... kIndex>
class Scaled {
 public:
  static constexpr bool kHasPeriod = true;

  struct Memory {
    alignas(kAlignment) float scales[kNr][kMaxLanes], zeros[kNr][kMaxLanes],
        chains[sizeof...(kIndex)][kMaxLanes];
  };

  LW_INLINE Scaled(const Tile<A, Rows, kNr>& tile, Memory& memory)
      : tile_(tile),
        q_(*static_cast<const QuantizedLayout*>(tile.p.context)),
        memory_(memory),
        codes_offset_(q_.codes_offset()) {
    tile_.template ForEach<kIndex...>([&]<size_t kAt>(int32_t* to, const auto&) LW_INLINE_LAMBDA {
      Store(Splat(0), reinterpret_cast<float*>(to), 0, Whole());
      Store(Splat(0), memory_.chains[kAt], 0, Whole());
    });
  }

  template <class... V>
  LW_INLINE void Open(const Rows& a, const char*& b, V&... sum) {
    if ((k_ & (q_.group - 1)) == 0) ReadGroup(b);
    blocks_ = reinterpret_cast<const Block*>(a[0]);
    ((sum = hn::Set(I32Tag(), blocks_[tile_.Row(kIndex)].start)), ...);
  }

  template <class... V>
  LW_INLINE void Fold(Rows& a, V... sum) {
    const auto join = [&](size_t i, I32 products, bool has_zeros) LW_INLINE_LAMBDA {
      const Block& block = blocks_[tile_.Row(i)];
      F32 x = hn::ConvertTo(F32Tag(), A::kNarrow ? SumHalves(products) : products);
      if (has_zeros) x = Fnma(Load(memory_.zeros[tile_.Vector(i)], 0, Whole()), block.sum, x);
      const F32 scale = Mul(Load(memory_.scales[tile_.Vector(i)], 0, Whole()), block.scale);
      Store(Fma(x, scale, Load(memory_.chains[i], 0, Whole())), memory_.chains[i], 0, Whole());
    };
    if (q_.zero_type == 0) {
      (join(kIndex, sum, false), ...);
    } else {
      (join(kIndex, sum, true), ...);
    }
    a.Advance(reinterpret_cast<const char*>(blocks_ + sizeof...(V) / kNr) - a[0]);
    k_ += q_.block();
    if (k_ % kChainLength == 0 || k_ >= q_.k) EndChains();
  }

  template <class... V>
  LW_INLINE void Close(V...) const {}

 private:
  /// Takes the scales and zero points at `b`, and moves it on to the group's codes.
  LW_INLINE void ReadGroup(const char*& b) {
    const int64_t within = tile_.first_col % kPanelWidth, panel_stride = tile_.p.b.panel_stride;
    const auto read = [&](const char* row, lw_dtype dtype, auto* to) LW_INLINE_LAMBDA {
      LW_UNROLL
      for (int64_t v = 0; v < kNr; ++v) {
        const char* head = row - 4 * within + v * Lanes() / kPanelWidth * panel_stride;
        Store(LoadParameters(head, dtype, within + v * Lanes() % kPanelWidth), to[v], 0, Whole());
      }
    };
    // The usual type gets a copy without branches.
    q_.scale_dtype == LW_F16 ? read(b, LW_F16, memory_.scales)
                             : read(b, q_.scale_dtype, memory_.scales);
    if (q_.zero_type != 0) read(b + q_.zeros_offset(), q_.zero_type, memory_.zeros);
    PrefetchPanels<kNr>(
        b, [&](int64_t v) LW_INLINE_LAMBDA { return VectorOffset<A>(v, panel_stride); });
    b += codes_offset_;
  }

  LW_INLINE void EndChains() {
    tile_.template ForEach<kIndex...>([&]<size_t kAt>(int32_t* to, const auto&) LW_INLINE_LAMBDA {
      auto* total = reinterpret_cast<float*>(to);
      Store(Add(Load(total, 0, Whole()), Load(memory_.chains[kAt], 0, Whole())), total, 0, Whole());
      Store(Splat(0), memory_.chains[kAt], 0, Whole());
    });
  }

  const Tile<A, Rows, kNr> tile_;
  const QuantizedLayout q_;
  Memory& memory_;
  const int64_t codes_offset_;
  const Block* blocks_ = nullptr;
  int64_t k_ = 0;
};

template <lw_bits kCoding>
struct Quantized : Arithmetic<int32_t> {
  template <int kRows>
  using Rows = StridedRows<sizeof(Block)>;
  template <class A, class Rows, int kVectors, size_t... kIndex>
  using Totals = Scaled<A, Rows, kVectors, kIndex...>;

  static constexpr int kBits = StoredBits(kCoding), kFields = 8 / kBits;  // Parts in a line.
  static constexpr bool kNarrow = SumsNarrowly(kCoding);

  static constexpr int kNr = HWY_TARGET_IS_NEON ? 4 : 2;
  static constexpr int kMr = kEmulatesFma ? 2 : kFewRegisters ? 4 : 16 / kNr;
  /// One row spans several panels, since one stream does not keep enough lines in flight from
  /// memory. Two bits are bound by arithmetic instead.
  static constexpr int WidestFor(int rows) {
    return rows > 1 || kBits < 4 || kEmulatesFma || HWY_HAVE_SCALABLE ? kNr
           : kMaxLanes == 16                                          ? 4
                                                                      : 8;
  }
  static constexpr int RowsBelow(int rows) { return rows / 2; }
  static constexpr int VectorsBelow(int vectors) { return vectors > kNr ? kNr : 0; }

  static constexpr int kPanelVectors = 0, kParts = 4, kUnroll = 0;
  static constexpr int64_t kABytes = 16;
  static constexpr bool kByLane = false;
  LW_INLINE static int64_t StepStride(const Product&) { return kParts / kFields * kLineBytes; }

  template <int kPart, int kVectors>
  LW_INLINE static void BeforePart(const char* b, const auto& offset) {
    if constexpr (HWY_TARGET_IS_NEON && !LW_HAS_BYTE_DOT) KeepLoadsBelow();
    if constexpr (kPart % kFields == 0)
      PrefetchPanels<kVectors>(b + kPart / kFields * kLineBytes, offset);
  }

  /// The weights for four k.
  template <int kPart>
  LW_INLINE static I32 Load(const char* b) {
    const I32 word = LoadWords(b + kPart / kFields * kLineBytes);
    if constexpr (kBits == 8) {
      return kLargeOffset == 0 ? Xor(word, static_cast<int32_t>(0x80808080)) : word;
    } else {
      const I32 codes =
          And(hn::ShiftRight<kPart % kFields * kBits>(word), ((1 << kBits) - 1) * 0x01010101);
      return kCoding == LW_NF4 ? AsWords(Lookup16(kNf4Bytes.levels, AsBytes(codes))) : codes;
    }
  }

  template <int kPart>
  LW_INLINE static I32 Step(const char* a, I32 weights, I32 sum, Place) {
#if LW_HAS_BYTE_DOT
    return DotBytes(weights, SplatWordOfFour<kPart>(a), sum);
#else
    if constexpr (kNarrow) return DotPairs(weights, SplatWordOfFour<kPart>(a), sum);
#if HWY_TARGET == HWY_RVV
    LW_UNROLL
    for (int i = 0; i < 4; ++i)
      sum = AddByteProduct(static_cast<int8_t>(a[4 * kPart + i]), weights, i, sum);
    return sum;
#else
    return DotSignedBytes(weights, SplatWordOfFour<kPart>(a), sum);
#endif
#endif
  }
};

}  // namespace lw_internal::tile::quantized::inline LW_ISA
