// The bytes around the words: the header, and each chunk's length and states. Every device reads
// and writes them with this.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/integers.h"
#include "lanewise/rans.h"
#include "ops/rans/state.h"

namespace lw_internal::rans {

inline constexpr int64_t kMinChunk = 1 << 8, kMaxChunk = int64_t{1} << 31;
inline constexpr int64_t kMaxSymbols = int64_t{1} << 48;
inline constexpr int64_t kMaxTag = 255;
/// An escape takes up to 20 bits for its slots, 4 for its class and 32 for its value.
inline constexpr int64_t kMaxSymbolWords = 4;

/// A stored state is its length less 25, in this many bits, and then all but its leading one. So it
/// costs at most 28 bits more than it holds.
inline constexpr int kLengthBits = 4, kShortestState = 24;
inline constexpr int64_t kMaxStateBytes = 6;
/// Version 1 stores each whole.
inline constexpr int64_t kWholeStateBytes = 5;

struct Header {
  int64_t count = 0;
  int64_t states = 1;
  int64_t chunk = 0;  // If there is only one, `count`.
  int64_t tag = 0;
  uint32_t checksum = 0;  // Of the symbols. The stored one covers the tag too.
  int version = kVersion;

  constexpr int64_t chunks() const { return count == 0 ? 0 : CeilDiv(count, chunk); }
  constexpr int64_t SymbolsIn(int64_t index) const { return Min(chunk, count - index * chunk); }
  constexpr int64_t StatesIn(int64_t index) const { return Min(states, SymbolsIn(index)); }
};

/// Appends bytes; or, without a buffer, counts them.
class Output {
 public:
  LW_ANYWHERE explicit Output(void* buffer) : buffer_(static_cast<uint8_t*>(buffer)) {}
  constexpr size_t size() const { return size_; }

  LW_ANYWHERE void PutHeader(const Header& header) {
    Put(kVersion, 1);
    Put(static_cast<uint64_t>(header.tag), 1);
    PutVarint(static_cast<uint64_t>(header.count));
    if (header.count == 0) return;
    Put(Log2(header.states) | (header.chunks() > 1 ? Log2(header.chunk) << 3 : 0), 1);
    Put(header.checksum + static_cast<uint64_t>(header.tag), 4);
  }

  /// Returns where the chunk's words belong, and leaves room for them.
  LW_ANYWHERE size_t PutChunk(const States& states, int64_t state_count, int64_t words) {
    uint8_t packed[kMaxStates * kMaxStateBytes];
    size_t bytes = 0;
    uint64_t pending = 0;
    int bits = 0;
    for (int64_t i = 0; i < state_count; ++i) {
      const int extra = BitsIn(static_cast<uint32_t>(states.Get(i) >> kShortestState)) - 1;
      const uint64_t rest = states.Get(i) - (kLowestState << extra);
      pending |= (rest << kLengthBits | static_cast<uint64_t>(extra)) << bits;
      for (bits += kLengthBits + kShortestState + extra; bits >= 8; bits -= 8, pending >>= 8)
        packed[bytes++] = static_cast<uint8_t>(pending);
    }
    if (bits > 0) packed[bytes++] = static_cast<uint8_t>(pending);
    PutVarint(bytes + static_cast<uint64_t>(2 * words));
    for (size_t i = 0; i < bytes; ++i) Put(packed[i], 1);
    const size_t start = size_;
    size_ += static_cast<size_t>(2 * words);
    return start;
  }

 private:
  static constexpr uint64_t Log2(int64_t power) {
    uint64_t log = 0;
    while (power >> log > 1) ++log;
    return log;
  }
  LW_ANYWHERE void Put(uint64_t value, size_t bytes) {
    if (buffer_ != nullptr) std::memcpy(buffer_ + size_, &value, bytes);
    size_ += bytes;
  }
  LW_ANYWHERE void PutVarint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) Put((value & 0x7F) | 0x80, 1);
    Put(value, 1);
  }

  uint8_t* buffer_;
  size_t size_ = 0;
};

enum class Flaw { kNone, kUnknownVersion, kDamaged, kTruncated };

/// Reading past the end gives zeros, and is remembered.
class Input {
 public:
  LW_ANYWHERE Input(const uint8_t* next, const uint8_t* end) : next_(next), end_(end) {}
  LW_ANYWHERE const uint8_t* next() const { return next_; }
  LW_ANYWHERE bool truncated() const { return truncated_; }
  LW_ANYWHERE Flaw flaw() const {
    return damaged_ ? Flaw::kDamaged : truncated_ ? Flaw::kTruncated : Flaw::kNone;
  }

  LW_ANYWHERE void Skip(uint64_t bytes) {
    truncated_ |= bytes > static_cast<uint64_t>(end_ - next_);
    next_ = truncated_ ? end_ : next_ + bytes;
  }

  LW_ANYWHERE uint64_t Take(size_t bytes) {
    const uint8_t* from = next_;
    uint64_t value = 0;
    Skip(bytes);
    if (!truncated_) std::memcpy(&value, from, bytes);
    return value;
  }

  LW_ANYWHERE int64_t TakeVarint() {
    uint64_t value = 0, byte = 0x80;
    for (int shift = 0; byte >= 0x80 && !damaged_; shift += 7) {
      byte = Take(1);
      damaged_ |= !truncated_ && shift > 0 && (byte == 0 || (shift == 49 && byte >= 0x80));
      value |= (byte & 0x7F) << shift;
    }
    return static_cast<int64_t>(value);
  }

  /// Reads how many bytes a chunk has after this field.
  LW_ANYWHERE uint64_t TakeChunkLength(const Header& header, int64_t index) {
    const int64_t length = TakeVarint();
    return static_cast<uint64_t>(
        header.version == 1 ? 2 * length + kWholeStateBytes * header.StatesIn(index) : length);
  }

  LW_ANYWHERE uint64_t TakeState(int version) {
    if (version == 1) return Take(kWholeStateBytes);
    const auto extra = static_cast<int>(TakeBits(kLengthBits));
    return (kLowestState << extra) + TakeBits(kShortestState + extra);
  }
  /// Whether the bits that fill the states' last byte are zeros.
  LW_ANYWHERE bool is_padded_with_zeros() const { return pending_ == 0; }

 private:
  LW_ANYWHERE uint64_t TakeBits(int count) {
    for (; bits_ < count; bits_ += 8) pending_ |= Take(1) << bits_;
    const uint64_t value = pending_ % (uint64_t{1} << count);
    pending_ >>= count;
    bits_ -= count;
    return value;
  }

  const uint8_t *next_, *end_;
  uint64_t pending_ = 0;
  int bits_ = 0;
  bool truncated_ = false, damaged_ = false;
};

/// A stream whose header and lengths have passed their checks.
struct Stream {
  Header header;
  const uint8_t *begin, *chunks, *end;
};

/// It leaves `stream.end` where the chunks start.
LW_ANYWHERE Flaw ParseHeader(const void* memory, size_t bytes, Stream& stream) {
  stream.begin = static_cast<const uint8_t*>(memory);
  Input in(stream.begin, stream.begin + bytes);
  Header& header = stream.header = {.version = static_cast<int>(in.Take(1))};
  if ((header.version < 1 || header.version > kVersion) && !in.truncated())
    return Flaw::kUnknownVersion;
  header.tag = header.version == 1 ? 0 : static_cast<int64_t>(in.Take(1));
  header.count = in.TakeVarint();
  bool valid = header.count <= kMaxSymbols;
  if (header.count != 0) {
    const uint64_t layout = in.Take(1);
    header.states = int64_t{1} << (layout & 7);
    header.chunk = layout < 8 ? header.count : int64_t{1} << (layout >> 3);
    header.checksum = static_cast<uint32_t>(in.Take(4) - static_cast<uint64_t>(header.tag));
    valid &= header.states <= kMaxStates && header.states / 2 < header.count &&
             (layout < 8 || (header.chunk >= kMinChunk && header.chunk < header.count));
  }
  stream.chunks = in.next();
  stream.end = in.next();
  return valid ? in.flaw() : Flaw::kDamaged;
}

LW_ANYWHERE Flaw ParseStream(const void* memory, size_t bytes, Stream& stream) {
  if (const Flaw flaw = ParseHeader(memory, bytes, stream); flaw != Flaw::kNone) return flaw;
  Input in(stream.chunks, stream.begin + bytes);
  // Each chunk takes some bytes, so even with a forged count this loop ends when the stream does.
  for (int64_t i = 0; in.flaw() == Flaw::kNone && i < stream.header.chunks(); ++i)
    in.Skip(in.TakeChunkLength(stream.header, i));
  stream.end = in.next();
  return in.flaw();
}

/// The same, with a message.
lw_status OpenStream(const char* op, const void* memory, size_t bytes, Stream& stream);

/// Starts on chunk `index`, which lies at `reader.end`. Returns false if it is damaged.
LW_ANYWHERE bool OpenChunk(const Stream& stream, int64_t index, Reader& reader) {
  const Header& header = stream.header;
  Input frame(reader.end, stream.end);
  const uint64_t length = frame.TakeChunkLength(header, index);
  const uint8_t* const begin = frame.next();
  frame.Skip(length);
  Input in(begin, frame.next());
  reader = {};
  reader.version = header.version;
  reader.state_count = header.states;
  bool valid = !frame.truncated();
  for (int64_t i = 0; i < header.StatesIn(index); ++i) {
    reader.states.Set(i, in.TakeState(header.version));
    valid &= reader.states.Get(i) >= kLowestState;
  }
  reader.next = in.next();
  reader.end = frame.next();
  return valid && !in.truncated() && in.is_padded_with_zeros() &&
         (reader.end - reader.next) % 2 == 0;
}

/// Whether the chunk has ended as its encoder began it.
LW_ANYWHERE bool IsSpent(const Header& header, int64_t index, const Reader& reader) {
  for (int64_t i = 0; i < header.StatesIn(index); ++i) {
    if (reader.states.Get(i) != kLowestState) return false;
  }
  return reader.next == reader.end;
}

}  // namespace lw_internal::rans
