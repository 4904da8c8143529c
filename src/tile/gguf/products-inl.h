// The products of `tile/gguf.h`. One row reads the packed blocks where they lie. For more, each
// chain of a tile's columns is first expanded to a byte for each weight, and stays in L1.
//
// These are not the engine's micro-kernel, whose periods cannot nest as groups do within blocks.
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
    Unroll<S::M::groups>([&]<int kGroup>() LW_INLINE_LAMBDA {
      if constexpr (S::M::has_min) Store(from.Offset(kGroup), offsets[kGroup], 0, Whole());
      if constexpr (S::M::groups == 2) Store(from.Multiplier(kGroup), multipliers[kGroup], 0, Whole());
    });
  }

  template <int kQuad>
  LW_INLINE I32 Operand() const { return Load(operands[kQuad], 0, Whole()); }
  LW_INLINE F32 Factor() const { return Load(factor, 0, Whole()); }
  LW_INLINE F32 Offset(int group) const { return Load(offsets[group], 0, Whole()); }
  LW_INLINE I32 Multiplier(int group) const { return Load(multipliers[group], 0, Whole()); }
};

/// Adds one block's products to the chains of `kRows` rows by `kVectors` vectors. `b(v)` reads a
/// vector's weights, and `chain(row, v)` is where its chain waits.
template <class M, int kVectors, size_t... kIndex, class... V>
LW_INLINE void MultiplyBlock(const Block* a, const auto& b, const auto& chain,
                             std::index_sequence<kIndex...>, V... sum) {
  constexpr int kQuads = 8 / M::groups;
  alignas(kAlignment) int32_t first[sizeof...(V)][kMaxLanes];
  Unroll<M::groups>([&]<int kGroup>() LW_INLINE_LAMBDA {
    ((sum = SplatWord(&a[kIndex / kVectors].starts[kGroup])), ...);
    Unroll<kQuads>([&]<int kTurn>() LW_INLINE_LAMBDA {
      constexpr int kQuad = kGroup * kQuads + kTurn;
      const auto load = [&](int v) LW_INLINE_LAMBDA { return b(v).template Operand<kQuad>(); };
      WithEach<kVectors>(load, [&](auto... weights) LW_INLINE_LAMBDA {
        ((sum = M::Steps::template Step<kQuad % 4>(
              reinterpret_cast<const char*>(a[kIndex / kVectors].codes) + kQuad / 4 * 16,
              Nth<kIndex % kVectors>(weights...), sum, {})),
         ...);
      });
    });
    const auto fold = [&](size_t i, I32 products) LW_INLINE_LAMBDA {
      const auto v = static_cast<int>(i % kVectors);
      const Block& row = a[i / kVectors];
      F32 s;
      if constexpr (M::groups == 1) {
        s = hn::ConvertTo(F32Tag(), M::sums_narrowly ? SumHalves(products) : products);
      } else if constexpr (M::sums_narrowly) {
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
      for (int group = 0; M::has_min && group < M::groups; ++group)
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
    MultiplyBlock<M, kVectors>(a, b, chain, std::make_index_sequence<kRows * kVectors>(), sum...);
  });
}

/// Adds a finished chain to its sum, or starts that, and clears it.
LW_INLINE void EndChain(float* chain, bool is_first, float* sum) {
  Store(Add(is_first ? Splat(0) : Load(sum, 0, Whole()), Load(chain, 0, Whole())), sum, 0, Whole());
  Store(Splat(0), chain, 0, Whole());
}

/// It spans several panels, since one stream does not keep enough lines in flight from memory.
inline constexpr int64_t kRowCols = 64;

template <lw_bits kName>
void MultiplyRow(const quantized::Strip& p) {
  using S = Stored<kName>;
  constexpr int64_t kParts = S::f.length / 32, kPartBytes = S::kBytes / kParts, kAhead = 1024;
  const int64_t blocks = p.layout->k / 32, panel_bytes = blocks / kParts * S::kBytes;
  alignas(kAlignment) float chains[kRowCols] = {};
  for (int64_t col = 0; col < p.cols; col += kRowCols) {
    const int64_t cols = RoundUp(Min(kRowCols, p.cols - col), kPanelWidth);
    const char* const panels = p.body + (p.col + col) / kPanelWidth * panel_bytes;
    for (int64_t i = 0; i < blocks; ++i) {
      const Block* a = static_cast<const Block*>(p.blocks) + i;
      const char* block = panels + i / kParts * S::kBytes;
      // Near their ends, the streams turn to the next panels.
      const int64_t ahead = (i * kPartBytes + kAhead + (kParts > 1 ? S::kBytes : 0) < panel_bytes ? 0 : (kRowCols / kPanelWidth - 1) * panel_bytes) +
                            i % kParts * kPartBytes + kAhead + (kParts > 1 ? S::kBytes : 0);
      for (float* chain = chains; chain < chains + cols; chain += kPanelWidth, block += panel_bytes) {
        LW_UNROLL
        for (int64_t line = 0; line < kPartBytes; line += 64)
          Prefetch(reinterpret_cast<uintptr_t>(block) + static_cast<uintptr_t>(ahead + line));
        constexpr int kVectors = HWY_HAVE_SCALABLE || kEmulatesFma || kMaxLanes == 16 ? 1 : 2;
        for (int64_t at = 0; at < kPanelWidth; at += kVectors * Lanes()) {
          MultiplyBlock<typename S::M, 1, kVectors>(
              a, [&](int v) LW_INLINE_LAMBDA { return S(block, static_cast<int>(i % kParts * 32), at + v * Lanes()); },
              [&](size_t, int v) LW_INLINE_LAMBDA { return chain + at + v * Lanes(); });
        }
      }
      if ((i + 1) % kChainBlocks != 0 && i + 1 != blocks) continue;
      for (int64_t at = 0; at < cols; at += Lanes())
        EndChain(chains + at, i < kChainBlocks, reinterpret_cast<float*>(p.sums.data) + col + at);
    }
  }
}

/// `count` blocks of 32 from `first` on, for `vectors` vectors of columns from the start of `panel`.
/// Those beyond `cols` repeat the first. It asks for the same of `next`.
struct Expansion {
  const char *panel, *next;
  int64_t panel_bytes, first, count, cols;
};

LW_INLINE int64_t TileCols() { return Max(kNr * Lanes(), kPanelWidth); }

template <lw_bits kName>
void Expand(const Expansion& e, Expanded* to) {
  using S = Stored<kName>;
  constexpr int64_t kParts = S::f.length / 32, kPartBytes = S::kBytes / kParts;
  for (int64_t col = 0, v = 0; col < TileCols(); col += Lanes(), ++v) {
    const int64_t panel = col < RoundUp(e.cols, kPanelWidth) ? col / kPanelWidth * e.panel_bytes : 0;
    Expanded* const own = to + v / kNr * kNr * kChainBlocks + v % kNr;
    for (int64_t i = 0; i < e.count; ++i) {
      for (int64_t line = col % kPanelWidth / Lanes() * 64; line < kPartBytes; line += kPanelWidth / Lanes() * 64)
        Prefetch(reinterpret_cast<uintptr_t>(e.next) + static_cast<uintptr_t>(panel + i * kPartBytes + line));
      own[i * kNr].Fill(S(e.panel + panel + (e.first + i) / kParts * S::kBytes,
                          static_cast<int>(i % kParts * 32), col % kPanelWidth));
    }
  }
}

/// One chain of one tile. `a` is its rows' first blocks.
template <class M, int kRows = kMr>
[[gnu::noinline]] void MultiplyTile(int64_t rows, const Block* a, const Expanded* b, int64_t count,
                                    bool is_first, const Matrix& sums) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return MultiplyTile<M, kRows / 2>(rows, a, b, count, is_first, sums);
  }
  alignas(kAlignment) float chains[kRows][kNr][kMaxLanes];
  const auto each = [&](const auto& body) LW_INLINE_LAMBDA {
    Unroll<kRows * kNr>([&]<int kAt>() LW_INLINE_LAMBDA {
      body(chains[kAt / kNr][kAt % kNr], reinterpret_cast<float*>(sums.At(kAt / kNr, 0)) + kAt % kNr * Lanes());
    });
  };
  each([](float* chain, float*) LW_INLINE_LAMBDA { Store(Splat(0), chain, 0, Whole()); });
  for (const Expanded* end = b + count * kNr; b != end; b += kNr, a += kRows) {
    if (kFewRegisters) asm volatile("" : : "r"(chains) : "memory");
    MultiplyBlock<M, kRows, kNr>(
        a, [&](int v) LW_INLINE_LAMBDA -> const Expanded& { return b[v]; },
        [&](size_t row, int v) LW_INLINE_LAMBDA { return chains[row][v]; });
  }
  each([&](float* chain, float* sum) LW_INLINE_LAMBDA { EndChain(chain, is_first, sum); });
}

struct Products {
  void (*row)(const quantized::Strip&);
  void (*expand)(const Expansion&, Expanded*);
  void (*tile)(int64_t, const Block*, const Expanded*, int64_t, bool, const Matrix&);
};

inline void MultiplyStrip(const quantized::Strip& p, const Format& f, const Products& products) {
  if (p.rows == 1) return products.row(p);
  const int64_t blocks = p.layout->k / 32, part_bytes = kPanelWidth * f.bytes * 32 / f.length,
                panel_bytes = blocks * part_bytes, width = TileCols();
  // The rows' part of k stays in L2 while the columns pass.
  constexpr int64_t kRowsBytes = 128 << 10;
  const int64_t span = Max(kRowsBytes / (p.rows * kChainBlocks * int64_t{sizeof(Block)}), 1) * kChainBlocks;
  const char* const panels = p.body + p.col / kPanelWidth * panel_bytes;
  auto* const expanded = reinterpret_cast<Expanded*>(p.buffer);
  for (int64_t start = 0; start < blocks; start += span) {
    const int64_t end = Min(start + span, blocks);
    for (int64_t col = 0; col < p.cols; col += width) {
      const char* const panel = panels + col / kPanelWidth * panel_bytes;
      for (int64_t first = start; first < end; first += kChainBlocks) {
        const int64_t count = Min(kChainBlocks, end - first);
        const char* const next = first + count < end ? panel + (first + count) * part_bytes
                                 : col + width < p.cols || span >= blocks ? panel + width / kPanelWidth * panel_bytes + start * part_bytes
                                 : panels + end * part_bytes;
        products.expand({panel, next, panel_bytes, first, count, p.cols - col}, expanded);
        quantized::ForEachTile(p.rows, kMr, [&](int64_t row, int64_t rows) LW_INLINE_LAMBDA {
          for (int64_t at = 0, v = 0; at < width; at += kNr * Lanes(), v += kNr) {
            products.tile(rows, static_cast<const Block*>(p.blocks) + row * blocks + first * rows,
                          expanded + v * kChainBlocks, count, first == 0, p.sums.From(row, col + at));
          }
        });
      }
    }
  }
}

}  // namespace lw_internal::tile::gguf::inline LW_ISA
