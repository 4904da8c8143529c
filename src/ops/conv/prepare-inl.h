// Turning the codes of x into a patch.
#pragma once

#include "ops/conv/kernel.h"
#include "tile/arithmetic/codes-inl.h"

namespace lw_internal::conv::inline LW_ISA {

/// Calls `convert(codes, to)` on each `take` channels, which become `give` bytes. Returns the union
/// of the codes' bits.
template <class Convert>
LW_INLINE U8 ConvertPixels(const Pixels& given, int64_t take, int64_t give,
                           const Convert& convert) {
  const Pixels c = given;
  const int64_t lanes = Lanes<uint8_t>();
  U8 seen = hn::Zero(U8Tag());
  for (int64_t pixel = 0; pixel < c.pixels; ++pixel) {
    const uint8_t* from = c.first + pixel * c.stride;
    char* to = c.to + pixel * c.to_stride;
    int64_t left = c.channels;
    for (; left >= lanes; left -= take, from += take, to += give) {
      const U8 codes = LoadBytes(from);
      seen = Or(seen, codes);
      convert(codes, to);
    }
    for (; left > 0; left -= take, from += take, to += give) {
      const auto count = static_cast<size_t>(left);
      const U8 codes = from - c.first + lanes <= c.readable
                           ? hn::IfThenElseZero(hn::FirstN(U8Tag(), count), LoadBytes(from))
                           : hn::LoadN(U8Tag(), from, count);
      seen = Or(seen, codes);
      convert(codes, to);
    }
  }
  return seen;
}

/// The codes of a step are the digits of its row's number.
template <int kChannels>
LW_INLINE U8 PrepareRows(const Scheme& scheme, const Pixels& c) {
  constexpr int kSlot = kChannels == 2 ? 2 : kChannels <= 4 ? 4 : 8;
  const int64_t steps = Lanes<uint8_t>() / kSlot;
  uint64_t word = 0;
  for (int i = 0; i < 8; ++i)
    if (i % kSlot < kChannels) word |= uint64_t{1} << (8 * i + i % kSlot * scheme.activation_bits);
  const I32 place_values = AsWords(hn::Set(Tag<uint64_t>(), word));

  return ConvertPixels(c, steps * kChannels, steps * 2, [&](U8 codes, char* to) LW_INLINE_LAMBDA {
    if constexpr (kChannels != kSlot) {
      // Byte i of slot s takes channel s kChannels + i. The spare bytes count for nothing.
      const U8 lane = hn::Iota(U8Tag(), 0),
               slot = AsBytes(ShiftRight<kSlot / 4 + 1>(AsHalves(And(lane, 256 - kSlot))));
      const U8 gaps = kSlot == 4 ? slot : Add(slot, slot);
      codes = hn::TableLookupLanes(codes, hn::IndicesFromVec(U8Tag(), Sub(lane, gaps)));
    }
    constexpr int kShift = kShuffleEntries == 64 ? 6 : 4;
    const I32 pairs = DotPairs(place_values, AsWords(codes), hn::Zero(I32Tag()));
    auto* offsets = reinterpret_cast<uint16_t*>(to);
    if constexpr (kSlot == 2) {
      StoreBytes(ShiftLeft<kShift>(AsHalves(pairs)), to);
    } else if constexpr (kSlot == 4) {
      const hn::Rebind<uint16_t, I32Tag> narrow;
      hn::StoreU(hn::DemoteTo(narrow, ShiftLeft<kShift>(SumHalves(pairs))), narrow, offsets);
    } else {
      const hn::Rebind<uint16_t, Tag<uint64_t>> narrow;
      const auto quads = hn::BitCast(Tag<uint64_t>(), ShiftLeft<kShift>(SumHalves(pairs)));
      hn::StoreU(hn::TruncateTo(narrow, Add(quads, ShiftRight<32>(quads))), narrow, offsets);
    }
  });
}

LW_INLINE U8 PrepareValues(const Scheme& scheme, const Pixels& c) {
  const int64_t lanes = Lanes<uint8_t>();
  const bool widens = scheme.method == kShorts, has_levels = scheme.has_levels;
  const U8 offset = hn::Set(U8Tag(), static_cast<uint8_t>(-scheme.lowest - scheme.flip));
  return ConvertPixels(
      c, lanes, widens ? 2 * lanes : lanes, [&](U8 codes, char* to) LW_INLINE_LAMBDA {
        const U8 values = Add(has_levels ? Lookup16(scheme.levels, And(codes, 15)) : codes, offset);
        if (!widens) return StoreBytes(values, to);
        StoreBytes(hn::PromoteLowerTo(U16Tag(), values), to);
        StoreBytes(hn::PromoteUpperTo(U16Tag(), values), to + lanes);
      });
}

template <int kEntries = kShuffleEntries>
LW_INLINE U8 PrepareForAnyMethod(const Scheme& scheme, const Pixels& c) {
  if constexpr (kEntries == 64) {
    if (scheme.method == kTable && scheme.channels == 3) return PrepareRows<3>(scheme, c);
    if (scheme.method == kTable && scheme.channels == 6) return PrepareRows<6>(scheme, c);
  }
  if constexpr (kEntries != 0) {
    if (scheme.method == kTable)
      return scheme.channels == 2 ? PrepareRows<2>(scheme, c) : PrepareRows<4>(scheme, c);
  }
  return PrepareValues(scheme, c);
}

inline bool Prepare(const Scheme& scheme, const Pixels& c) {
  const U8 seen = PrepareForAnyMethod(scheme, c);
  for (int64_t pixel = 1; scheme.last_table != 0 && pixel <= c.pixels; ++pixel) {
    uint16_t& offset = reinterpret_cast<uint16_t*>(c.to + pixel * c.to_stride)[-1];
    offset = static_cast<uint16_t>(offset + scheme.last_table);
  }
  return hn::AllTrue(U8Tag(), Eq(And(seen, (0xFF << scheme.activation_bits) & 0xFF), 0));
}

/// Each piece overwrites whatever the last one wrote beyond its own lanes.
inline void Spread(const Shuffle& shuffle, const Pixels& given) {
  const Pixels c = given;
  for (int64_t pixel = 0, pieces = shuffle.pieces; pixel < c.pixels; ++pixel) {
    for (int64_t i = 0; i < pieces; ++i) {
      const uint8_t* from = c.first + pixel * c.stride + shuffle.from[i];
      const int64_t to = shuffle.to[i];
      StoreBytes(Lookup16(from, LoadBytes(shuffle.indices + to)), c.to + pixel * c.to_stride + to);
    }
  }
}

}  // namespace lw_internal::conv::inline LW_ISA
