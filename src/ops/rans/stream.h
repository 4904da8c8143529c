// The bytes around the words: the header, and each chunk's length and states.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/call.h"
#include "core/integers.h"
#include "ops/rans/state.h"

namespace lw_internal::rans {

inline constexpr int64_t kMinChunk = 1 << 8, kMaxChunk = int64_t{1} << 31;
inline constexpr int64_t kMaxSymbols = int64_t{1} << 48;
inline constexpr int64_t kStateBytes = 5;
/// Two for the state, and three for a distance.
inline constexpr int64_t kMaxSymbolWords = 5;

struct Header {
  int64_t count = 0;
  int64_t states = 1;
  int64_t chunk = 0;  // If there is only one, `count`.
  uint32_t checksum = 0;

  int64_t chunks() const { return count == 0 ? 0 : CeilDiv(count, chunk); }
  int64_t SymbolsIn(int64_t index) const { return Least(chunk, count - index * chunk); }
  int64_t StatesIn(int64_t index) const { return Least(states, SymbolsIn(index)); }
};

/// Appends bytes; or, without a buffer, counts them.
class Output {
 public:
  explicit Output(void* buffer) : buffer_(static_cast<uint8_t*>(buffer)) {}
  size_t size() const { return size_; }

  void PutHeader(const Header& header);
  void PutChunk(const States& states, int64_t state_count, const uint16_t* reversed, int64_t words);

 private:
  void Put(uint64_t value, int bytes);
  void PutVarint(uint64_t value);

  uint8_t* buffer_;
  size_t size_ = 0;
};

/// A stream whose header and lengths have passed their checks.
struct Stream {
  Header header;
  const uint8_t *begin, *chunks, *end;
};
lw_status OpenStream(const char* op, const void* memory, size_t bytes, Stream& stream);

/// Starts on chunk `index`, which lies at `reader.end`. Returns false if it is damaged.
bool OpenChunk(const Stream& stream, int64_t index, Reader& reader);
/// Whether the chunk has ended as its encoder began it.
bool IsSpent(const Header& header, int64_t index, const Reader& reader);

/// Describes a stream's memory, for overlap checks.
class StreamMemory {
 public:
  lw_status Check(const Call& call, const void* stream, size_t bytes) {
    tensor_ = ByteTensor(stream, call.device().location, std::min<size_t>(bytes, kMaxSpan / 2));
    return call.Input("stream", &tensor_, LW_U8, operand_);
  }
  const Operand& operand() const { return operand_; }

 private:
  lw_tensor tensor_;
  Operand operand_;
};

}  // namespace lw_internal::rans
