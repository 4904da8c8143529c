// The products of `tile/gguf.h`. One row reads the packed blocks where they lie. For more, each
// chain of a tile's columns is first expanded to a byte for each weight, and stays in L1.
//
// These are not the engine's micro-kernel. Its periods cannot nest as groups do within blocks, and
// on Zen 3 its loop over each block's steps takes half as long again.
#pragma once

#include "tile/gguf/stored-inl.h"

namespace lw_internal::tile::gguf::inline LW_ISA {

inline constexpr int kNr = quantized::Quantized<4>::kNr, kMr = quantized::Quantized<4>::kMr;
inline constexpr int64_t kChainBlocks = kChainLength / 32;

/// A vector of columns of one block, ready for any format's `Method`. It reads as `Stored` does.
struct Expanded {
  int32_t operands[8][kMaxLanes];
  float factor[kMaxLanes], offsets[2][kMaxLanes];
  int32_t multipliers[2][kMaxLanes];

  template <class S>
  LW_INLINE void Fill(const S& from) {
    Unroll<8>([&]<int kQuad>() LW_INLINE_LAMBDA {
      Store(from.template Operand<kQuad>(), operands[kQuad], 0, Whole());
    });
    Store(from.Factor(), factor, 0, Whole());
    Unroll<S::M::kGroups>([&]<int kGroup>() LW_INLINE_LAMBDA {
      if constexpr (S::M::kHasMin) Store(from.Offset(kGroup), offsets[kGroup], 0, Whole());
      if constexpr (S::M::kGroups == 2)
        Store(from.Multiplier(kGroup), multipliers[kGroup], 0, Whole());
    });
  }

  template <int kQuad>
  LW_INLINE I32 Operand() const {
    return Load(operands[kQuad], 0, Whole());
  }
  LW_INLINE F32 Factor() const { return Load(factor, 0, Whole()); }
  LW_INLINE F32 Offset(int group) const { return Load(offsets[group], 0, Whole()); }
  LW_INLINE I32 Multiplier(int group) const { return Load(multipliers[group], 0, Whole()); }
};

/// Adds one block's products to the chains of `kRows` rows by `kVectors` vectors. `b(v)` reads a
/// vector's weights, and `chain(row, v)` is where its chain waits.
template <class M, int kVectors, size_t... kIndex, class... V>
LW_INLINE void MultiplyBlock(const Block* a, const auto& b, const auto& chain,
                             std::index_sequence<kIndex...>, V... sum) {
  constexpr int kQuads = 8 / M::kGroups;
  alignas(kAlignment) int32_t first[sizeof...(V)][kMaxLanes];
  Unroll<M::kGroups>([&]<int kGroup>() LW_INLINE_LAMBDA {
    ((sum = SplatWord(&a[kIndex / kVectors].starts[kGroup])), ...);
    Unroll<kQuads>([&]<int kTurn>() LW_INLINE_LAMBDA {
      constexpr int kQuad = kGroup * kQuads + kTurn;
      const auto load = [&](int v) LW_INLINE_LAMBDA { return b(v).template Operand<kQuad>(); };
      WithEach<kVectors>(load, [&](auto... weights) LW_INLINE_LAMBDA {
        const auto codes = [&](size_t i) LW_INLINE_LAMBDA {
          return reinterpret_cast<const char*>(a[i / kVectors].codes) + ptrdiff_t{kQuad / 4} * 16;
        };
        if constexpr (HWY_TARGET == HWY_AVX2 && M::kSumsNarrowly && kVectors == 2) {
          // As for `Arithmetic::kAddsLate`.
          const auto products = [&](size_t i, auto vector) LW_INLINE_LAMBDA {
            return MultiplyPairs(vector, SplatWordOfFour<kQuad % 4>(codes(i)));
          };
          ((sum = AddHalvesAfter(products(kIndex, Nth<kIndex % 2>(weights...)),
                                 products(kIndex, Nth<1>(weights...)), sum)),
           ...);
        } else {
          ((sum = M::Steps::template Step<kQuad % 4>(codes(kIndex),
                                                     Nth<kIndex % kVectors>(weights...), sum, {})),
           ...);
        }
      });
    });
    const auto fold = [&](size_t i, I32 products) LW_INLINE_LAMBDA {
      const auto v = static_cast<int>(i % kVectors);
      const Block& row = a[i / kVectors];
      F32 s;
      if constexpr (M::kGroups == 1) {
        s = hn::ConvertTo(F32Tag(), M::kSumsNarrowly ? SumHalves(products) : products);
      } else if constexpr (M::kSumsNarrowly) {
        const I32 weighted = MultiplyHalves(products, b(v).Multiplier(kGroup));
        if (kGroup == 0) return Store(weighted, first[i], 0, Whole());
        s = hn::ConvertTo(F32Tag(), Add(weighted, Load(first[i], 0, Whole())));
      } else {
        // These integers stay below 2^24, so floats hold them exactly.
        const F32 x = hn::ConvertTo(F32Tag(), products), by = FromBits(b(v).Multiplier(kGroup));
        if (kGroup == 0) return Store(SignedBits(Mul(x, by)), first[i], 0, Whole());
        s = Fma(x, by, FromBits(Load(first[i], 0, Whole())));
      }
      float* const to = chain(i / kVectors, v);
      F32 total = Fma(s, Mul(b(v).Factor(), row.scale), Load(to, 0, Whole()));
      for (int group = 0; M::kHasMin && group < M::kGroups; ++group)
        total = Fma(b(v).Offset(group), row.totals[group], total);
      Store(total, to, 0, Whole());
    };
    (fold(kIndex, sum), ...);
  });
}

template <class M, int kRows, int kVectors>
LW_INLINE void MultiplyBlock(const Block* a, const auto& b, const auto& chain) {
  WithEach<kRows * kVectors>([](int) LW_INLINE_LAMBDA { return hn::Zero(I32Tag()); },
                             [&](auto... sum) LW_INLINE_LAMBDA {
                               MultiplyBlock<M, kVectors>(
                                   a, b, chain, std::make_index_sequence<kRows * kVectors>(),
                                   sum...);
                             });
}

/// Calls `body(part)` for each 32 weights of a packed block. Unrolled, each part's shifts and
/// offsets are constants. Builds that are slow anyway save the compiler that work.
template <class S, class Body>
LW_INLINE void ForEachPart(const Body& body) {
  if constexpr (kEmulatesFma || HWY_HAVE_SCALABLE || HWY_IS_ASAN || HWY_IS_TSAN) {
    for (int part = 0; part < S::kParts; ++part) body(part);
  } else {
    Unroll<S::kParts>([&]<int kPart>() LW_INLINE_LAMBDA {
      if (kPart != 0) KeepLoadsBelow();
      body(kPart);
    });
  }
}

LW_INLINE void AddChain(F32 chain, bool is_first, float* sum) {
  Store(Add(is_first ? Splat(0) : Load(sum, 0, Whole()), chain), sum, 0, Whole());
}

/// Adds one packed block of one panel to that panel's chains. `ahead(part)` is what to ask for.
template <class S>
LW_INLINE void MultiplyPanel(const Block* a, const char* block, const auto& ahead, bool to_l1,
                             float* chains) {
  constexpr int kVectors = HWY_HAVE_SCALABLE || kMaxLanes == 16 ? 1 : 2;
  for (int64_t col = 0; col < kPanelWidth; col += kVectors * Lanes()) {
    ForEachPart<S>([&](int part) LW_INLINE_LAMBDA {
      constexpr uintptr_t kBytes = S::kBytes / S::kParts;
      S::kParts == 1 || to_l1 ? PrefetchRun<1, kBytes>(ahead(part))
                              : PrefetchRun<2, kBytes>(ahead(part));
      MultiplyBlock<typename S::M, 1, kVectors>(
          a + part, [&](int v) LW_INLINE_LAMBDA { return S(block, 32 * part, col + v * Lanes()); },
          [&](size_t, int v) LW_INLINE_LAMBDA { return chains + col + v * Lanes(); });
    });
  }
}

template <lw_bits kName>
void MultiplyRow(const quantized::Strip& p) {
  using S = Stored<kName>;
  constexpr int64_t kEach = kChainBlocks / S::kParts;
  const RowReading reading = p.reading;
  const int64_t blocks = p.layout->k / S::kFormat.length, panel_bytes = blocks * S::kBytes,
                panels = CeilDiv(p.cols, kPanelWidth), run = CeilDiv(panels, reading.streams),
                pitch = run * panel_bytes;
  // A long block's requests go round the streams, so that all keep flowing.
  int64_t leads[RowReading::kMostStreams * S::kParts];
  for (int64_t part = 0, turn = 0; part < S::kParts; ++part) {
    for (int64_t s = 0; s < reading.streams; ++s)
      leads[turn++] =
          Max(reading.ahead_bytes, S::kBytes) + s * pitch + part * S::kBytes / S::kParts;
  }
  const char* first = p.body + p.col / kPanelWidth * panel_bytes;
  alignas(kAlignment) float chains[RowReading::kMostStreams][kPanelWidth] = {};
  for (int64_t panel = 0; panel < run; ++panel) {
    const int64_t streams = CeilDiv(panels - panel, run);
    for (int64_t i = 0; i < blocks; ++i, first += S::kBytes) {
      for (int64_t s = 0; s < streams; ++s) {
        const auto ahead = [&](int64_t part) LW_INLINE_LAMBDA {
          return reinterpret_cast<uintptr_t>(first) +
                 static_cast<uintptr_t>(leads[s * S::kParts + part]);
        };
        MultiplyPanel<S>(static_cast<const Block*>(p.blocks) + i * S::kParts, first + s * pitch,
                         ahead, reading.long_blocks_to_l1, chains[s]);
      }
      if ((i + 1) % kEach != 0 && i + 1 != blocks) continue;
      for (int64_t s = 0; s < streams; ++s) {
        float* const sums = reinterpret_cast<float*>(p.sums.data) + (s * run + panel) * kPanelWidth;
        for (int64_t col = 0; col < kPanelWidth; col += Lanes()) {
          AddChain(Load(chains[s], col, Whole()), i < kEach, sums + col);
          Store(Splat(0), chains[s], col, Whole());
        }
      }
    }
  }
}

LW_INLINE int64_t TileCols() { return Max(kNr * Lanes(), kPanelWidth); }

/// Expands `count` blocks of 32 for the vector of columns from `col` on, to every `kNr`-th of `to`.
template <lw_bits kName>
void Expand(const char* block, int64_t col, int64_t count, Expanded* to) {
  using S = Stored<kName>;
  for (; count > 0; count -= S::kParts, block += S::kBytes, to += S::kParts * kNr)
    ForEachPart<S>([&](int part)
                       LW_INLINE_LAMBDA { to[part * kNr].Fill(S(block, 32 * part, col)); });
}

/// One chain of one tile.
struct Chain {
  const Block* a;  // Its rows' first blocks.
  const Expanded* b;
  int64_t blocks;
  bool is_first;
  float* sums;
  int64_t pitch;
};

template <class M, int kRows = kMr>
[[gnu::noinline]] void MultiplyTile(int64_t rows, const Chain& given, Prefetcher& next) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return MultiplyTile<M, kRows / 2>(rows, given, next);
  }
  alignas(kAlignment) float chains[kRows * kNr][kMaxLanes];
  Unroll<kRows * kNr>([&]<int kAt>()
                          LW_INLINE_LAMBDA { Store(Splat(0), chains[kAt], 0, Whole()); });
  const Block* a = given.a;
  for (const Expanded *b = given.b, *end = b + given.blocks * kNr; b != end; b += kNr, a += kRows) {
    // The registers are full, so this keeps the chains out of them.
    asm volatile("" : : "r"(chains) : "memory");
    if (next.runs > 0) PrefetchMore(next);
    MultiplyBlock<M, kRows, kNr>(
        a, [&](int v) LW_INLINE_LAMBDA -> const Expanded& { return b[v]; },
        [&](size_t row, int v)
            LW_INLINE_LAMBDA { return chains[row * kNr + static_cast<size_t>(v)]; });
  }
  const Chain c = given;  // Stores cannot change a copy.
  Unroll<kRows * kNr>([&]<int kAt>() LW_INLINE_LAMBDA {
    AddChain(Load(chains[kAt], 0, Whole()), c.is_first,
             c.sums + kAt / kNr * c.pitch + kAt % kNr * Lanes());
  });
}

struct Products {
  void (*row)(const quantized::Strip&);
  void (*expand)(const char* block, int64_t col, int64_t count, Expanded* to);
  void (*tile)(int64_t rows, const Chain&, Prefetcher& next);
};

class StripProduct {
 public:
  LW_INLINE StripProduct(const quantized::Strip& p, const Format& f, const Products& products)
      : p_(p),
        products_(products),
        blocks_(p.layout->k / 32),
        block_bytes_(kPanelWidth * f.bytes * 32 / f.length),
        panel_bytes_(blocks_ * block_bytes_),
        panels_(p.body + p.col / kPanelWidth * panel_bytes_) {}

  LW_INLINE void Run() const {
    // The rows' part of k stays in L2 while the columns pass.
    constexpr int64_t kRowsBytes = 128 << 10;
    const int64_t span =
        Max(kRowsBytes / (p_.rows * kChainBlocks * int64_t{sizeof(Block)}), 1) * kChainBlocks;
    // Few rows take less time over a chain than memory takes to answer.
    const int64_t lead = p_.rows < 16 ? 2 * kChainBlocks : kChainBlocks;
    for (int64_t start = 0; start < blocks_; start += span) {
      const int64_t end = Min(start + span, blocks_);
      for (int64_t col = 0; col < p_.cols; col += TileCols()) {
        for (int64_t first = start; first < end; first += kChainBlocks) {
          const int64_t over = first + lead - RoundUp(end, kChainBlocks);
          const bool turns = col + TileCols() >= p_.cols && end < blocks_;
          RunChain(col, first,
                   over < 0 ? Offset(col, first + lead)
                   : turns  ? Offset(0, end + over)
                            : Offset(col + TileCols(), start + over));
        }
      }
    }
  }

 private:
  LW_INLINE int64_t Offset(int64_t col, int64_t block) const {
    return col / kPanelWidth * panel_bytes_ + block * block_bytes_;
  }

  /// Meanwhile, it asks for the chain at offset `ahead`.
  LW_INLINE void RunChain(int64_t col, int64_t first, int64_t ahead) const {
    const int64_t count = Min(kChainBlocks, blocks_ - first), vectors = TileCols() / Lanes();
    auto* const expanded = reinterpret_cast<Expanded*>(p_.buffer);
    for (int64_t v = 0; v < vectors; ++v) {
      // A last tile that lacks its second panel reads its first again.
      const int64_t own =
          col + v * Lanes() < RoundUp(p_.cols, kPanelWidth) ? col + v * Lanes() : col;
      products_.expand(panels_ + Offset(own, first), own % kPanelWidth, count,
                       expanded + v / kNr * kNr * kChainBlocks + v % kNr);
    }
    const int64_t panels = TileCols() / kPanelWidth;
    Prefetcher next = {reinterpret_cast<uintptr_t>(panels_) + static_cast<uintptr_t>(ahead),
                       0,
                       kChainBlocks * block_bytes_,
                       panel_bytes_,
                       panels,
                       CeilDiv(panels * block_bytes_, 64) + 1};
    if (p_.rows >= 4 * kMr) next.rate = CeilDiv(next.rate, 4);
    quantized::ForEachTile(p_.rows, kMr, [&](int64_t row, int64_t rows) LW_INLINE_LAMBDA {
      for (int64_t v = 0; v < vectors; v += kNr) {
        products_.tile(
            rows,
            {static_cast<const Block*>(p_.blocks) + row * blocks_ + first * rows,
             expanded + v * kChainBlocks, count, first == 0,
             reinterpret_cast<float*>(p_.sums.At(row, col + v * Lanes())), p_.sums.row_stride / 4},
            next);
      }
    });
  }

  const quantized::Strip& p_;
  const Products& products_;
  int64_t blocks_, block_bytes_, panel_bytes_;  // Blocks of 32, and their bytes in a panel.
  const char* panels_;
};

}  // namespace lw_internal::tile::gguf::inline LW_ISA
