// Reading a group of dense lines of floats, one for each lane. Each output is a chain in k order,
// so they must be transposed; here that happens in registers, on the way by.
#pragma once

#include <type_traits>

#include "core/integers.h"
#include "simd/bundle.h"
#include "simd/dot.h"
#include "simd/stage.h"
#include "simd/transpose.h"
#include "simd/unroll.h"

namespace lw_internal::tile::thin::inline LW_ISA {

/// How far ahead lines are prefetched: enough for memory, and little enough that those in one cache
/// set stay in L1.
inline constexpr int64_t kAheadBytes = 256;

/// Where a group's lines of B lie, from its first. Lanes beyond the last line read that again.
template <class B>
class Group {
 public:
  using T = std::conditional_t<sizeof(B) == 8, double, float>;
  using V = hn::Vec<Tag<T>>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag<T>());
  /// A turn takes this much of each line.
  static constexpr int64_t kSteps = std::is_same_v<B, F16> ? kLanes : 16 / sizeof(B),
                           kTurnBytes = kSteps * sizeof(B);

  LW_INLINE Group(int64_t stride, int64_t lines) {
    Unroll<kLanes>([&]<int kLine>()
                       LW_INLINE_LAMBDA { offsets_[kLine] = Min(kLine, lines - 1) * stride; });
  }

  /// One turn, or `width` steps of it. Calls `take(i, v)` with element i of every line.
  template <class Width, class Take>
  LW_INLINE void Read(const char* first, Width width, const Take& take) const {
    const hn::Repartition<Stored, Tag<T>> stored;
    const auto line = [&](int64_t i) LW_INLINE_LAMBDA { return Join(stored, first, i, width); };
    if constexpr (std::is_same_v<B, F16>) {
      // Conversion is quickest straight from memory, so it comes first.
      const auto wide = [&](int64_t i) LW_INLINE_LAMBDA {
        return Load(reinterpret_cast<const F16*>(Line(first, i)), 0, width);
      };
      if constexpr (kLanes == 4) {
        TransposeBlocks(Tag<T>(), wide, take);
      } else {
        WithEach<kLanes>(wide, [&](auto... each) LW_INLINE_LAMBDA {
          const V v[] = {each...};
          TransposeBlocks(
              Tag<T>(),
              [&](int64_t i) LW_INLINE_LAMBDA {
                return hn::Combine(Tag<T>(), hn::LowerHalf(v[i + 4]), hn::LowerHalf(v[i]));
              },
              take);
          TransposeBlocks(
              Tag<T>(),
              [&](int64_t i)
                  LW_INLINE_LAMBDA { return hn::ConcatUpperUpper(Tag<T>(), v[i + 4], v[i]); },
              [&](int64_t i, V x) LW_INLINE_LAMBDA { take(i + 4, x); });
        });
      }
    } else if constexpr (std::is_same_v<B, Bf16>) {
      const auto pairs = [&](int64_t i) LW_INLINE_LAMBDA { return hn::BitCast(Tag<T>(), line(i)); };
      TransposeBlocks(Tag<T>(), pairs, [&](int64_t i, V v) LW_INLINE_LAMBDA {
        take(2 * i, FromBits(ShiftLeft<16>(AsWords(v))));
        take(2 * i + 1, HighBf16(AsWords(v)));
      });
    } else {
      TransposeBlocks(Tag<T>(), line, take);
    }
  }

  /// The same for the last few steps, which are too rare to inline.
  [[gnu::noinline]] static void ReadEnd(const char* first, int64_t stride, int64_t lines,
                                        int64_t steps, V (&to)[kSteps]) {
    Group(stride, lines).Read(first, Part{steps}, [&](int64_t i, V v) LW_INLINE_LAMBDA {
      to[i] = v;
    });
  }

  /// Each turn asks for as many cache lines as it uses up, from each line in turn.
  LW_INLINE static void Prefetch(int64_t turn, uintptr_t first, int64_t stride) {
    constexpr int64_t kAtOnce = Max(kLanes * kTurnBytes / 64, 1);
    Unroll<kAtOnce>([&]<int kAt>() LW_INLINE_LAMBDA {
      lw_internal::Prefetch(
          first + static_cast<uintptr_t>(((turn * kAtOnce & (kLanes - 1)) + kAt) * stride));
    });
  }

 private:
  using Stored = std::conditional_t<sizeof(B) == 2, uint16_t, B>;

  LW_INLINE const char* Line(const char* first, int64_t i) const {
    return i == 0 ? first : first + offsets_[i];
  }

  /// 16 bytes of line `i`, then of the line that is that many bytes of lanes later.
  template <class D, class Width>
  LW_INLINE hn::Vec<D> Join(D tag, const char* first, int64_t i, Width width) const {
    if constexpr (hn::MaxLanes(D()) == kSteps) {
      return LoadAs(tag, reinterpret_cast<const Stored*>(Line(first, i)), width);
    } else {
      const hn::Half<D> half;
      return hn::Combine(tag, Join(half, first, i + kLanes / 2, width),
                         Join(half, first, i, width));
    }
  }

  int64_t offsets_[kLanes];
};

}  // namespace lw_internal::tile::thin::inline LW_ISA
