#include "cells.h"

#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace lanewise::ggml {
namespace {

/// The positions of the last half a million to a million rows that were saved.
class SavedPositions {
 public:
  void Add(std::span<const char> row, int32_t position) {
    const std::scoped_lock lock(mutex_);
    if (recent_.size() == kGeneration) older_ = std::exchange(recent_, {});
    recent_[Hash(row)] = position;
  }

  int32_t Find(std::span<const char> row) {
    const std::scoped_lock lock(mutex_);
    const size_t hash = Hash(row);
    for (const Map* map : {&recent_, &older_}) {
      if (const auto found = map->find(hash); found != map->end()) return found->second;
    }
    return -1;
  }

 private:
  using Map = std::unordered_map<size_t, int32_t>;
  static constexpr size_t kGeneration = 1 << 19;

  static size_t Hash(std::span<const char> row) {
    return std::hash<std::string_view>()({row.data(), row.size()});
  }

  std::mutex mutex_;
  Map recent_, older_;
};

SavedPositions& Saved() {
  static auto* const saved = new SavedPositions;  // Other threads may use it during exit.
  return *saved;
}

}  // namespace

void Cells::Write(std::span<const int64_t> cells, std::span<const int32_t> positions) {
  for (size_t i = 0; i < cells.size(); ++i) {
    // Without positions, each key counts as a write, so that they keep the batch's order.
    const bool is_known = positions.size() == cells.size();
    if (i == 0 || !is_known) ++writes_;
    Set(cells[i], {writes_, is_known ? positions[i] : -1});
  }
  ++writes_;
}

void Cells::Save(int64_t first, std::span<const char> rows, size_t row_bytes) const {
  for (size_t at = 0; at < rows.size(); at += row_bytes, ++first) {
    if (At(first).position >= 0) Saved().Add(rows.subspan(at, row_bytes), At(first).position);
  }
}

void Cells::Load(int64_t first, std::span<const char> rows, size_t row_bytes) {
  for (size_t at = 0; at < rows.size(); at += row_bytes, ++first)
    Set(first, {writes_, Saved().Find(rows.subspan(at, row_bytes))});
}

bool Cells::IsSaved(std::span<const char> row) { return Saved().Find(row) >= 0; }

void Cells::Set(int64_t cell, Stamp stamp) {
  if (static_cast<size_t>(cell) >= stamps_.size()) stamps_.resize(static_cast<size_t>(cell) + 1);
  stamps_[static_cast<size_t>(cell)] = stamp;
}

}  // namespace lanewise::ggml
