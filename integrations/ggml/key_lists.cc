#include "key_lists.h"

#include <algorithm>

namespace lanewise::ggml {
namespace {

/// A query's bits stay the same if its keys all move by this many places.
constexpr int64_t kBlock = 256;
constexpr uint16_t kHidden = 0xFC00;  // -inf

struct Key {
  Stamp stamp;
  int32_t slot, column;

  auto operator<=>(const Key&) const = default;
};

/// The places of the keys that one query sees.
struct Sight {
  int64_t first, end;
};

/// Gathers queries whose keys agree, which those of one sequence do.
class Builder {
 public:
  Builder(const Tensor& mask, std::span<const Key> keys) : mask_(mask), keys_(keys) {}

  const uint16_t* RowOf(int64_t query) const {
    return static_cast<const uint16_t*>(mask_.data) + query * mask_.strides[0];
  }

  /// `seen` has indices of keys, in order. Returns false if the query needs a list of its own.
  bool Add(std::span<const int32_t> seen) {
    const int64_t count = std::ssize(seen);
    if (count == 0) {
      sights_.push_back({0, 0});
      return true;
    }
    const int64_t first = std::max<int64_t>(KeyAt(seen.back()).stamp.position + 1 - count, 0);
    if (listed_.empty()) first_ = first;
    const int64_t skipped = first - first_, shared = std::min(std::ssize(listed_) - skipped, count);
    if (skipped < 0 || shared < 0 ||
        !std::equal(seen.begin(), seen.begin() + shared, listed_.begin() + skipped))
      return false;
    listed_.insert(listed_.end(), seen.begin() + shared, seen.end());
    sights_.push_back({skipped, skipped + count});
    return true;
  }

  /// The list of the queries before `end`. The next one starts another.
  KeyList Finish(int64_t slice, int64_t end, bool adds_nothing) {
    const int64_t queries = std::ssize(sights_), hidden = listed_.empty() ? 0 : first_ % kBlock;
    KeyList list = {slice, end - queries, queries, {}, true, {}};
    for (int64_t i = hidden; i > 0; --i)
      list.slots.push_back(std::max(KeyAt(listed_[0]).slot - static_cast<int32_t>(i), 0));
    for (const int32_t key : listed_) list.slots.push_back(KeyAt(key).slot);
    list.is_one_run = std::ranges::adjacent_find(list.slots, [](int32_t a, int32_t b) {
                        return b != a + 1;
                      }) == list.slots.end();

    const int64_t count = std::ssize(list.slots);
    int64_t causal_end = count - queries;
    const auto is_causal = [&](Sight sight) {
      return sight.first == 0 && sight.end == ++causal_end;
    };
    if (!adds_nothing || hidden != 0 || !std::ranges::all_of(sights_, is_causal)) {
      list.mask.assign(static_cast<size_t>(queries * count), kHidden);
      for (int64_t i = 0; i < queries; ++i) {
        const auto [first, last] = sights_[static_cast<size_t>(i)];
        std::transform(
            listed_.begin() + first, listed_.begin() + last,
            list.mask.begin() + i * count + hidden + first,
            [&, row = RowOf(list.first_query + i)](int32_t key) { return row[KeyAt(key).column]; });
      }
    }
    listed_.clear();
    sights_.clear();
    return list;
  }

 private:
  const Key& KeyAt(int32_t index) const { return keys_[static_cast<size_t>(index)]; }

  const Tensor& mask_;
  std::span<const Key> keys_;
  int64_t first_ = 0;  // The position of the first that is listed.
  std::vector<int32_t> listed_;
  std::vector<Sight> sights_;
};

}  // namespace

void ListKeys(int64_t slice, const Tensor& mask, std::span<const int32_t> rows,
              const std::function<Stamp(int32_t slot)>& stamp_of, std::vector<KeyList>& lists) {
  const int64_t queries = mask.shape[0];
  // Columns that no query sees are mostly empty cells, which would spoil the usual order.
  std::vector<uint16_t> is_seen(static_cast<size_t>(mask.shape[1]));
  for (int64_t query = 0; query < queries; ++query) {
    const uint16_t* row = static_cast<const uint16_t*>(mask.data) + query * mask.strides[0];
    for (size_t i = 0; i < is_seen.size(); ++i) is_seen[i] |= row[i] ^ kHidden;
  }
  std::vector<Key> keys;
  for (size_t i = 0; i < is_seen.size(); ++i) {
    const auto column = static_cast<int32_t>(i), slot = rows.empty() ? column : rows[i];
    if (is_seen[i] != 0 && slot >= 0) keys.push_back({stamp_of(slot), slot, column});
  }
  if (!std::ranges::is_sorted(keys)) std::ranges::sort(keys);

  Builder builder(mask, keys);
  std::vector<int32_t> seen(keys.size());
  uint16_t added = 0;  // Any bits of what the mask adds to logits that it shows.
  for (int64_t query = 0; query < queries; ++query) {
    const uint16_t* row = builder.RowOf(query);
    size_t count = 0;
    for (size_t i = 0; i < keys.size(); ++i) {
      const uint16_t term = row[keys[i].column];
      if (term == kHidden) continue;
      seen[count++] = static_cast<int32_t>(i);
      added |= term;
    }
    if (builder.Add({seen.data(), count})) continue;
    lists.push_back(builder.Finish(slice, query, added == 0));
    builder.Add({seen.data(), count});
  }
  lists.push_back(builder.Finish(slice, queries, added == 0));
}

}  // namespace lanewise::ggml
