// The order of the keys in a cache.
//
// llama.cpp puts a key in any free cell, and lists a sequence's cells by address. Attention's bits
// depend on the order of the keys, so this recovers it, from when each was written and from the
// positions that the graph's rotary embedding had. Only bits depend on it: any order is right.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

namespace lanewise::ggml {

/// Keys come in rising order of this.
struct Stamp {
  int64_t write = 0;      // Each graph's write of a cache is one, and so are all loads between two.
  int32_t position = -1;  // -1 if it is not known.

  auto operator<=>(const Stamp&) const = default;
};

/// The stamps of one tensor's rows.
class Cells {
 public:
  Stamp At(int64_t cell) const {
    return static_cast<size_t>(cell) < stamps_.size() ? stamps_[static_cast<size_t>(cell)]
                                                      : Stamp();
  }

  /// A graph wrote these cells. `positions` has one for each, or else they are not known.
  void Write(std::span<const int64_t> cells, std::span<const int32_t> positions);

  // The host saves a sequence as rows without their positions, and loads them into other cells. So
  // the process remembers the positions of saved rows, by their contents.
  void Save(int64_t first, std::span<const char> rows, size_t row_bytes) const;
  void Load(int64_t first, std::span<const char> rows, size_t row_bytes);
  static bool IsSaved(std::span<const char> row);

 private:
  void Set(int64_t cell, Stamp stamp);

  std::vector<Stamp> stamps_;
  int64_t writes_ = 0;
};

}  // namespace lanewise::ggml
