// How the encoder chooses states and chunks. Every device chooses alike, so all write the same
// bytes.
#pragma once

#include "ops/rans/stream.h"

namespace lw_internal::rans {

/// Symbols pass through L1, and are sampled, in blocks of this many. It divides every chunk.
inline constexpr int64_t kBlock = 128;
/// Costs are in units of this many bits, so that their sums are exact in any order.
inline constexpr double kCostUnit = 0x1p-24;
inline constexpr int64_t kUsualStates = 16, kUsualChunk = 1 << 16;

/// The encoder's choice of states and chunks, for a stream of about `bytes`. Each state costs
/// under four bytes, and so does a usual chunk's length; the first two states fit within a fixed
/// allowance.
constexpr Header ChooseLayout(int64_t count, int64_t bytes, const lw_rans_options& options) {
  const int64_t affordable = count <= 64 ? 1 : 2 + bytes / 1250;
  const auto floor = [](int64_t x) {
    int64_t power = 1;
    while (2 * power <= x) power *= 2;
    return power;
  };
  Header header = {count, options.states, options.chunk, options.tag};
  if (header.states == 0) {
    const int64_t chunks = options.chunk == 0 ? 1 : Max(CeilDiv(count, options.chunk), 1);
    header.states = floor(Min(affordable / chunks, kUsualStates));
  }
  header.states = Min(header.states, floor(Min(2 * count - 1, kMaxStates)));
  if (header.chunk == 0) {
    header.chunk = kUsualChunk;
    while (header.chunk < count && CeilDiv(count, header.chunk) * (header.states + 1) > affordable)
      header.chunk *= 2;
    if (header.chunk > kMaxChunk) header.chunk = count;
  }
  header.chunk = Min(header.chunk, count);
  return header;
}

/// An upper bound for every layout.
constexpr int64_t MostChunks(int64_t count, const lw_rans_options& options) {
  return CeilDiv(count, options.chunk == 0 ? kUsualChunk : options.chunk);
}

/// Version 1 took up to five words for a symbol, and a bound holds for its streams too.
inline constexpr int64_t kMostSymbolBytes = 10;

/// An upper bound on a stream's size.
constexpr uint64_t MostBytes(int64_t count, const lw_rans_options& options) {
  constexpr int64_t kHeaderBytes = 14, kLengthBytes = 8;
  const int64_t states = options.states == 0 ? kUsualStates : options.states;
  return static_cast<uint64_t>(
      kHeaderBytes + MostChunks(count, options) * (kLengthBytes + states * kMaxStateBytes) +
      kMostSymbolBytes * count);
}

/// The size is estimated from one block in this many, starting halfway to it. The period is 17
/// because no usual tensor shape repeats with it, so the sample is fair.
constexpr int64_t SampleStride(int64_t count) { return Min(CeilDiv(count, kBlock) / 16 | 1, 17); }

/// From the sum of the sampled blocks' costs, each in sixteenths of a bit.
constexpr Header FirstLayout(int64_t count, int64_t sample, const lw_rans_options& options) {
  return ChooseLayout(count, (sample * SampleStride(count) >> 7) * 7 / 8, options);
}

constexpr int64_t AllStates(const Header& header) { return header.states * header.chunks(); }

/// If the estimate was far too high, the layout's overhead could exceed the bound that
/// `lanewise/rans.h` promises. Returns whether the message, which took `bytes`, has to be encoded
/// again in a new layout.
constexpr bool Shrink(Header& header, size_t bytes, const lw_rans_options& options) {
  const Header fitting = ChooseLayout(header.count, static_cast<int64_t>(bytes), options);
  if (AllStates(fitting) >= AllStates(header)) return false;
  header = {header.count, fitting.states, fitting.chunk, header.tag, header.checksum};
  return true;
}

}  // namespace lw_internal::rans
