#include "ops/rans/stream.h"

#include <bit>
#include <cstring>

#include "lanewise/rans.h"

namespace lw_internal::rans {
namespace {

constexpr uint8_t kVersion = 1;

/// Reading past the end gives zeros, and is remembered.
class Input {
 public:
  Input(const uint8_t* next, const uint8_t* end) : next_(next), end_(end) {}
  const uint8_t* next() const { return next_; }
  bool truncated() const { return truncated_; }
  bool damaged() const { return damaged_; }

  void Skip(uint64_t bytes) {
    truncated_ |= bytes > static_cast<uint64_t>(end_ - next_);
    next_ = truncated_ ? end_ : next_ + bytes;
  }

  uint64_t Take(size_t bytes) {
    const uint8_t* from = next_;
    uint64_t value = 0;
    Skip(bytes);
    if (!truncated_) std::memcpy(&value, from, bytes);
    return value;
  }

  int64_t TakeVarint() {
    uint64_t value = 0, byte = 0x80;
    for (int shift = 0; byte >= 0x80 && !damaged_; shift += 7) {
      byte = Take(1);
      damaged_ |= !truncated_ && shift > 0 && (byte == 0 || (shift == 49 && byte >= 0x80));
      value |= (byte & 0x7F) << shift;
    }
    return static_cast<int64_t>(value);
  }

 private:
  const uint8_t *next_, *end_;
  bool truncated_ = false, damaged_ = false;
};

int Log2(int64_t power) { return std::countr_zero(static_cast<uint64_t>(power)); }

}  // namespace

void Output::Put(uint64_t value, int bytes) {
  if (buffer_ != nullptr) std::memcpy(buffer_ + size_, &value, static_cast<size_t>(bytes));
  size_ += static_cast<size_t>(bytes);
}

void Output::PutVarint(uint64_t value) {
  for (; value >= 0x80; value >>= 7) Put((value & 0x7F) | 0x80, 1);
  Put(value, 1);
}

void Output::PutHeader(const Header& header) {
  Put(kVersion, 1);
  PutVarint(static_cast<uint64_t>(header.count));
  if (header.count == 0) return;
  Put(static_cast<uint64_t>(Log2(header.states) |
                            (header.chunks() > 1 ? Log2(header.chunk) << 3 : 0)),
      1);
  Put(header.checksum, 4);
}

void Output::PutChunk(const States& states, int64_t state_count, const uint16_t* reversed,
                      int64_t words) {
  PutVarint(static_cast<uint64_t>(words));
  for (int64_t i = 0; i < state_count; ++i) Put(states.Get(i), kStateBytes);
  if (uint8_t* to = buffer_) {
    to += size_;
    for (int64_t i = 0; i < words; ++i) std::memcpy(to + 2 * i, reversed + words - 1 - i, 2);
  }
  size_ += static_cast<size_t>(2 * words);
}

lw_status OpenStream(const char* op, const void* memory, size_t bytes, Stream& stream) {
  if (memory == nullptr && bytes != 0) return LW_INVALID(op, "stream is null");
  stream.begin = static_cast<const uint8_t*>(memory);
  Input in(stream.begin, stream.begin + bytes);
  const auto version = static_cast<int>(in.Take(1));
  if (!in.truncated() && version != kVersion) {
    return LW_FAIL(LW_INVALID_DATA, op,
                   "this is no stream, or its version, %d, is newer than lanewise " LW_VERSION,
                   version);
  }
  Header& header = stream.header = {in.TakeVarint()};
  bool valid = header.count <= kMaxSymbols;
  if (header.count != 0) {
    const uint64_t layout = in.Take(1);
    header.states = int64_t{1} << (layout & 7);
    header.chunk = layout < 8 ? header.count : int64_t{1} << (layout >> 3);
    header.checksum = static_cast<uint32_t>(in.Take(4));
    valid &= header.states <= kMaxStates && header.states / 2 < header.count &&
             (layout < 8 || (header.chunk >= kMinChunk && header.chunk < header.count));
  }
  stream.chunks = in.next();
  // Each chunk takes some bytes, so a false count cannot make this long.
  for (int64_t i = 0; valid && !in.truncated() && !in.damaged() && i < header.chunks(); ++i)
    in.Skip(static_cast<uint64_t>(2 * in.TakeVarint() + kStateBytes * header.StatesIn(i)));
  stream.end = in.next();
  if (!valid || in.damaged()) return LW_FAIL(LW_INVALID_DATA, op, "the stream's header is damaged");
  return in.truncated()
             ? LW_FAIL(LW_INVALID_DATA, op, "the stream is truncated at %zu bytes", bytes)
             : LW_OK;
}

bool OpenChunk(const Stream& stream, int64_t index, Reader& reader) {
  Input in(reader.end, stream.end);
  const int64_t words = in.TakeVarint();
  reader = {};
  reader.state_count = stream.header.states;
  bool valid = true;
  for (int64_t i = 0; i < stream.header.StatesIn(index); ++i) {
    reader.states.Set(i, in.Take(kStateBytes));
    valid &= reader.states.Get(i) >= kLowestState;
  }
  reader.next = in.next();
  in.Skip(static_cast<uint64_t>(2 * words));
  reader.end = in.next();
  return valid && !in.truncated();
}

bool IsSpent(const Header& header, int64_t index, const Reader& reader) {
  for (int64_t i = 0; i < header.StatesIn(index); ++i) {
    if (reader.states.Get(i) != kLowestState) return false;
  }
  return reader.next == reader.end;
}

}  // namespace lw_internal::rans

using namespace lw_internal;

lw_status lw_rans_get_info(const void* memory, size_t bytes, lw_rans_info* info) {
  const char* op = "rans_get_info";
  if (info == nullptr) return LW_INVALID(op, "info is null");
  LW_TRY(CheckStructSize(op, "info", info->size, sizeof *info));
  rans::Stream stream;
  LW_TRY(OpenStream(op, memory, bytes, stream));
  const lw_rans_info all = {info->size, static_cast<size_t>(stream.end - stream.begin),
                            stream.header.count, stream.header.states, stream.header.chunks()};
  std::memcpy(static_cast<void*>(info), &all, all.size);
  return LW_OK;
}
