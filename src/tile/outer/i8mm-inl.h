// i8mm, on NEON or SVE. In each 16 bytes, one instruction multiplies two rows by two columns, over
// eight k. So two steps of b are dealt into their even columns and their odd ones, and the copy of
// a has its rows in pairs.
#pragma once

#include <utility>

#include "simd/bundle.h"
#include "simd/by_lane.h"
#include "simd/unroll.h"
#include "tile/arithmetic/arithmetic-inl.h"
#include "tile/outer/join-inl.h"

namespace lw_internal::tile::outer::inline LW_ISA {

/// The rows of `x` are the rows of each 2 x 2 sums, and only they may be unsigned.
template <Form kForm>
LW_INLINE I32 AddMatrices(I32 x, I32 y, I32 sum) {
#if HWY_TARGET_IS_SVE
#define LW_PRODUCT(name) asm volatile(#name " %0.s, %1.b, %2.b" : "+w"(sum) : "w"(x), "w"(y))
#else
#define LW_PRODUCT(name) \
  asm volatile(#name " %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(x.raw), "w"(y.raw))
#endif
  if constexpr (kForm == Form::kSigned) LW_PRODUCT(smmla);
  if constexpr (kForm == Form::kUnsigned) LW_PRODUCT(usmmla);
#undef LW_PRODUCT
  return sum;
}

/// Two steps. Each pair of rows at `a` has an accumulator for the even columns, and then one for
/// the odd.
template <Form kForm, bool kColumnsFirst, size_t... kIndex, class... V>
LW_INLINE void AddPairs(const char* a, I32 even, I32 odd, std::index_sequence<kIndex...>,
                        V&... sum) {
  I32 pair = even;
  const auto add = [&](size_t i, I32 to) LW_INLINE_LAMBDA {
    if (i % 2 == 0) pair = AsWords(LoadFactors(a + 8 * i));
    const I32 columns = i % 2 == 0 ? even : odd;
    return kColumnsFirst ? AddMatrices<kForm>(columns, pair, to)
                         : AddMatrices<kForm>(pair, columns, to);
  };
  ((sum = add(kIndex, sum)), ...);
}

/// From `steps` steps of two rows, to the places of the first of them. Each two steps take `pitch`.
LW_INLINE void CopyPair(const char* first, const char* second, int64_t step, int64_t steps,
                        char* to, int64_t pitch) {
  for (const int64_t end = step + steps; step < end;) {
    char* const own = to + (step >> 1) * pitch + (step & 1) * 4;
    const int64_t count = (step & 1) == 0 && end - step >= 2 ? 2 : 1;
    const auto copy = [&](size_t bytes) LW_INLINE_LAMBDA {
      __builtin_memcpy(own, first, bytes);
      __builtin_memcpy(own + 8, second, bytes);
    };
    count == 2 ? copy(8) : copy(4);
    first += 4 * count;
    second += 4 * count;
    step += count;
  }
}

// Bytes. Dealing b takes a turn of the same pipes, so tiles are tall and one vector wide.

inline constexpr int kMostPairs = 12;

LW_INLINE void CopyRows(const Product& p, int64_t first, int64_t rows, int64_t pairs) {
  if (p.steps % 2 != 0)
    __builtin_memset(p.room + p.steps / 2 * 16 * pairs, 0, static_cast<size_t>(16 * pairs));
  for (int64_t step = 0; step < p.steps;) {
    const Run run = RunAt(p, step, 4, p.steps);
    for (int64_t i = 0; i < rows; i += 2) {
      CopyPair(RowOfA(p, first + i) + run.offset,
               RowOfA(p, first + Least(i + 1, rows - 1)) + run.offset, step, run.steps,
               p.room + 8 * i, 16 * pairs);
    }
    step += run.steps;
  }
}

template <Form kForm, size_t... kIndex, class... V>
LW_INLINE void SumVector(const Product& p, const char* b, int32_t (*rows)[kMaxLanes],
                         std::index_sequence<kIndex...>, V... sum) {
  // The Neoverse V2 has no room to dispatch more than the loads and the products. So this is
  // unrolled, b's offsets stay in registers, and a's are small enough for SVE's loads to hold.
  constexpr int64_t kPitch = 8 * sizeof...(V), kBias = 128;
  const char* a = p.room + kBias;
  int64_t offsets[9] = {};
  Unroll<8>([&]<int kStep>() LW_INLINE_LAMBDA {
    offsets[kStep + 1] = (kStep + 1) * p.b.step_stride;
    asm("" : "+r"(offsets[kStep + 1]));
  });
  const auto two_steps = [&](int step, bool has_second) LW_INLINE_LAMBDA {
    const I32 first = AsWords(LoadBytes(b + offsets[step])),
              second = has_second ? AsWords(LoadBytes(b + offsets[step + 1])) : hn::Zero(I32Tag());
    AddPairs<kForm, false>(a - kBias, hn::InterleaveEven(I32Tag(), first, second),
                           hn::InterleaveOdd(I32Tag(), first, second),
                           std::index_sequence<kIndex...>(), sum...);
    a += kPitch;
    if constexpr (HWY_HAVE_SCALABLE) asm("" : "+r"(a));
  };
#pragma GCC unroll 1
  for (const char* const end = b + p.steps / 8 * offsets[8]; b != end; b += offsets[8])
    Unroll<4>([&]<int kTurn>() LW_INLINE_LAMBDA { two_steps(2 * kTurn, true); });
#pragma GCC unroll 1
  for (int64_t left = p.steps % 8; left > 0; left -= 2, b += offsets[2]) two_steps(0, left > 1);
  Unroll<sizeof...(V) / 2>([&]<int kPair>() LW_INLINE_LAMBDA {
    const Tag<int64_t> two;
    const I32 even = Nth<2 * kPair>(sum...), odd = Nth<2 * kPair + 1>(sum...);
    const auto low = hn::BitCast(two, hn::InterleaveEven(I32Tag(), even, odd)),
               high = hn::BitCast(two, hn::InterleaveOdd(I32Tag(), even, odd));
    Store(AsWords(hn::InterleaveEven(two, low, high)), rows[2 * kPair], 0, Whole());
    Store(AsWords(hn::InterleaveOdd(two, low, high)), rows[2 * kPair + 1], 0, Whole());
  });
}

template <Form kForm, int kPairs>
[[gnu::noinline]] void MultiplyRows(const Product& given, int64_t first, int64_t rows) {
  const Product p = given;  // Stores cannot change a copy.
  CopyRows(p, first, rows, kPairs);
  for (int64_t col = 0; col < p.b.cols; col += Lanes()) {
    PrefetchDuring(p, 4 * Lanes());
    alignas(kAlignment) int32_t sums[2 * kPairs][kMaxLanes];
    WithEach<2 * kPairs>([](int) LW_INLINE_LAMBDA { return hn::Zero(I32Tag()); },
                         [&](auto... sum) LW_INLINE_LAMBDA {
                           SumVector<kForm>(p, ColumnOfB(p, 4 * col), sums,
                                            std::make_index_sequence<size_t{2} * kPairs>(), sum...);
                         });
    const auto write = [&](auto width) LW_INLINE_LAMBDA {
      for (int64_t i = 0; i < rows; ++i) {
        auto* const to = reinterpret_cast<int32_t*>(RowOfSums(p, first + i));
        const auto* const from =
            p.accumulate || p.start == nullptr
                ? to
                : reinterpret_cast<const int32_t*>(p.start + (first + i) * p.start_stride);
        const I32 own = Load(sums[i], 0, Whole());
        Store(p.accumulate || p.start != nullptr ? Add(Load(from, col, width), own) : own, to, col,
              width);
      }
    };
    col + Lanes() <= p.b.cols ? write(Whole()) : write(Part{p.b.cols - col});
  }
}

template <Form kForm>
void Multiply(const Product& p) {
  for (int64_t row = 0; row < p.rows; row += 2 * int64_t{kMostPairs}) {
    const int64_t rows = Least(2 * int64_t{kMostPairs}, p.rows - row);
    (rows > 16  ? MultiplyRows<kForm, kMostPairs>
     : rows > 8 ? MultiplyRows<kForm, 8>
                : MultiplyRows<kForm, 4>)(p, row, rows);
  }
}

// Slabs. The columns come first in each 2 x 2, and the chains stay in that order until they end.

/// One block of eight rows.
struct Eight {
  char pairs[4][4][16];  // By two steps, and by pair.
  float numbers[3][8];
};

inline void CopyBlocks(const SlabChain& c) {
  auto* to = reinterpret_cast<Eight*>(c.room);
  for (int64_t first = 0; first < c.rows; first += 8) {
    for (int64_t block = 0; block < c.blocks; ++block, ++to) {
      const auto row = [&](int64_t i) LW_INLINE_LAMBDA {
        return c.a + Least(first + i, c.rows - 1) * c.row_bytes + block * c.block_bytes;
      };
      for (int64_t i = 0; i < 8; i += 2)
        CopyPair(row(i), row(i + 1), 0, 8, to->pairs[0][i / 2], sizeof to->pairs[0]);
      for (int64_t i = 0; i < 8; ++i) {
        for (int64_t j = 0; j < 3; ++j)
          __builtin_memcpy(&to->numbers[j][i], row(i) + kNumbers + 4 * j, sizeof(float));
      }
    }
  }
}

/// Each two lines become their even columns and their odd ones.
LW_INLINE void DealLines(Slab& slab, int64_t lines) {
  for (int64_t i = 0; i < lines; i += 2) {
    for (int64_t col = 0; col < 64; col += 4 * Lanes()) {
      const I32 first = AsWords(LoadBytes(slab.lines[i] + col)),
                second = AsWords(LoadBytes(slab.lines[i + 1] + col));
      StoreBytes(hn::InterleaveEven(I32Tag(), first, second), slab.lines[i] + col);
      StoreBytes(hn::InterleaveOdd(I32Tag(), first, second), slab.lines[i + 1] + col);
    }
  }
}

/// Calls `body` with the eight sums of one group.
template <class F, size_t... kIndex>
LW_INLINE void WithSums(const Eight& a, const Slab& b, int64_t col, int group,
                        std::index_sequence<kIndex...> indices, const auto& body) {
  WithEach<8>([](int) LW_INLINE_LAMBDA { return hn::Zero(I32Tag()); },
              [&](auto... sum) LW_INLINE_LAMBDA {
                Unroll<F::kLines / 2>([&]<int kTurn>() LW_INLINE_LAMBDA {
                  const int line = group * F::kLines + 2 * kTurn;
                  KeepLoadsBelow();
                  AddPairs<Form::kSigned, true>(
                      a.pairs[line / 2][0], AsWords(LoadBytes(b.lines[line] + 4 * col)),
                      AsWords(LoadBytes(b.lines[line + 1] + 4 * col)), indices, sum...);
                });
                body(sum...);
              });
}

template <class F, size_t... kIndex, class... V>
LW_INLINE void MultiplyEight(const SlabChain& c, const Eight* a, int64_t row, int64_t col,
                             std::index_sequence<kIndex...> indices, V... chain) {
  const float lift = c.format.lift;
  const Slab* b = c.slabs[col >> 4];
  for (const Slab* const end = b + c.blocks; b != end; ++a, ++b) {
    const auto join = [&](size_t i, I32 first, I32 second, F32 so_far) LW_INLINE_LAMBDA {
      return F::Join(
          *b, lift, [&](int group) LW_INLINE_LAMBDA { return group == 0 ? first : second; },
          [&](const float* floats) LW_INLINE_LAMBDA {
            const F32 all = Load(floats, col & 15, Whole());
            return i % 2 == 0 ? hn::DupEven(all) : hn::DupOdd(all);
          },
          [&](int j) LW_INLINE_LAMBDA {
            return hn::BitCast(F32Tag(), LoadFactors<8>(&a->numbers[j][i / 2 * 2]));
          },
          so_far);
    };
    WithSums<F>(*a, *b, col & 15, 0, indices, [&](auto... first) LW_INLINE_LAMBDA {
      if constexpr (F::kGroups == 1) {
        ((chain = join(kIndex, first, first, chain)), ...);
      } else {
        WithSums<F>(*a, *b, col & 15, 1, indices, [&](auto... second) LW_INLINE_LAMBDA {
          ((chain = join(kIndex, first, second, chain)), ...);
        });
      }
    });
  }
  Unroll<4>([&]<int kPair>() LW_INLINE_LAMBDA {
    const F32 even = Nth<2 * kPair>(chain...), odd = Nth<2 * kPair + 1>(chain...);
    const int64_t own = row + int64_t{2} * kPair;
    if (own < c.rows) EndChain(c, hn::InterleaveEven(F32Tag(), even, odd), own, col);
    if (own + 1 < c.rows) EndChain(c, hn::InterleaveOdd(F32Tag(), even, odd), own + 1, col);
  });
}

template <class F>
[[gnu::noinline]] void MultiplySlabsBy(const SlabChain& given) {
  const SlabChain c = given;  // Stores cannot change a copy.
  const auto* a = reinterpret_cast<const Eight*>(c.room);
  for (int64_t row = 0; row < c.rows; row += 8, a += c.blocks) {
    for (int64_t col = 0; col < 16 * c.panels; col += Lanes()) {
      WithEach<8>([](int) LW_INLINE_LAMBDA { return Splat(0); },
                  [&](auto... chain) LW_INLINE_LAMBDA {
                    MultiplyEight<F>(c, a, row, col, std::make_index_sequence<8>(), chain...);
                  });
    }
  }
}

inline void MultiplySlabs(const SlabChain& c) {
  for (int64_t panel = 0; panel < c.panels; ++panel) {
    for (int64_t block = 0; block < c.blocks; ++block)
      DealLines(c.slabs[panel][block], c.format.length / 4);
  }
  WithFormula(c.format, [&]<class F>(F) LW_INLINE_LAMBDA { MultiplySlabsBy<F>(c); });
}

template <Form kForm>
inline constexpr MicroKernel kKernel = {
    Shape<2 * int64_t{kMostPairs}>, Multiply<kForm>, kForm, 4, 4, 1024};

inline constexpr Kernels kKernels = {.f32 = {},
                                     .f16 = {},
                                     .bf16 = {},
                                     .f64 = {},
                                     .fast_bf16 = {},
                                     .unsigned_bytes = kKernel<Form::kUnsigned>,
                                     .signed_bytes = kKernel<Form::kSigned>,
                                     .byte_gain = 2,
                                     .slabs = {CopyBlocks, MultiplySlabs, 128, false}};

}  // namespace lw_internal::tile::outer::inline LW_ISA
