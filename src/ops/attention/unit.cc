#include "ops/attention/unit.h"

#include <algorithm>
#include <cstring>

namespace lw_internal::attention {
namespace {

Range Within(Range range, Range bounds) {
  return {std::clamp(range.first, bounds.first, bounds.end),
          std::clamp(range.end, bounds.first, bounds.end)};
}

/// Rows of floats, `pitch` apart.
struct FloatRows {
  float* data;
  int64_t pitch;
};

/// `product` has b, the steps and the prefetcher. With `resumes`, the chains go on from `sums`.
[[gnu::always_inline]] inline void Multiply(const tile::Reading& reading, tile::Product& product,
                                            int64_t rows, FloatRows a, FloatRows sums,
                                            bool resumes) {
  product.period = RoundUp(product.steps + 1, kPadding);  // Each sum is one chain.
  product.a_stride = 4 * a.pitch;
  product.start_stride = product.sums_stride = 4 * sums.pitch;
  product.accumulate = false;
  for (int64_t row = 0; row < rows; row += product.rows) {
    product.rows = tile::NextRows(reading.tile, rows - row);
    product.a = reinterpret_cast<const char*>(a.data + row * a.pitch);
    product.sums = reinterpret_cast<char*>(sums.data + row * sums.pitch);
    product.start = resumes ? product.sums : nullptr;
    reading.kernel->multiply(product);
  }
}

}  // namespace

Unit::Unit(const Problem& p, const Plan& plan, int64_t index, char* scratch)
    : Unit(p, plan, plan.partition.At(index, false), scratch) {}

Unit::Unit(const Problem& p, const Plan& plan, const tile::Block& block, char* scratch)
    : p_(p),
      plan_(plan),
      scratch_(scratch),
      sequence_(block.batch / p.key_heads),
      head_(block.batch % p.key_heads),
      first_row_(block.row),
      rows_(block.rows),
      slots_(p.SequenceAt(sequence_)) {}

inline tile::Matrix Unit::RowOf(const Heads& heads, int64_t row) const {
  return p_.RowOf(heads, sequence_, head_, first_row_ + row);
}

inline tile::Matrix Unit::BlockOf(const Heads& heads, int64_t width, int64_t offset) const {
  const Cache cache = CacheOf(heads);
  const auto follow_each_other = [&] {
    const auto [first, end] = p_.PagesOf(block_);
    int64_t page = first + 1;
    while (page < end &&
           p_.PageAt(sequence_, page) - int64_t{p_.PageAt(sequence_, first)} == page - first)
      ++page;
    return page == end;
  };
  if (heads.first.dtype != LW_U8 && (!p_.pages.present() || follow_each_other()))
    return cache.RowOf(block_.first);
  const tile::Matrix rows = Gathered(heads, width, scratch_ + offset);
  plan_.kernels.gather(cache, block_, width, rows);
  return rows;
}

/// body(row, RowOf(heads, row)) for each of the unit's rows, by addition alone.
[[gnu::always_inline]] inline void Unit::ForEachRow(const Heads& heads, const auto& body) const {
  tile::Matrix at = RowOf(heads, 0);
  const int64_t to_next_query = at.row_stride - (p_.group - 1) * heads.head_stride;
  for (int64_t row = 0, member = first_row_ % p_.group; row < rows_; ++row) {
    body(row, at);
    if (++member == p_.group) member = 0;
    at.data += member == 0 ? to_next_query : heads.head_stride;
  }
}

void Unit::FindSights(Range keys) const {
  // With several heads to a key head, the first row's address decides the others'.
  const Surveyed now = {RowOf(p_.mask, 0).data, sequence_, first_row_, keys};
  auto& before = *reinterpret_cast<Surveyed*>(scratch_);
  if (std::memcmp(&now, &before, sizeof now) == 0 && keys.end != 0) return;
  before = now;
  const bool narrows = p_.mask.first.present() && !p_.propagates_nan;
  const char* last_mask = nullptr;
  Range last_keys = {};
  ForEachRow(p_.mask, [&](int64_t row, const tile::Matrix& mask) {
    const Range own = Within(p_.SeenBy(first_row_ + row, slots_), keys);
    const bool repeats = row > 0 && mask.data == last_mask && own.first == last_keys.first &&
                         own.end == last_keys.end;
    Sights()[row] = repeats   ? Sights()[row - 1]
                    : narrows ? SightThrough(mask, own)
                              : Sight{own, mask.present()};
    last_mask = mask.data;
    last_keys = own;
  });
}

/// The keys `within` that any of these rows sees.
[[gnu::always_inline]] inline Range Unit::SeenBy(int64_t row, int64_t count, Range within) const {
  Range keys = {within.first, within.first};
  for (int64_t i = row; i < row + count; ++i) keys = Union(keys, Within(Sights()[i].keys, within));
  return keys;
}

Range Unit::Survey(Range blocks) {
  const int64_t origin = slots_.keys.first;
  const Range keys =
      Within({origin + blocks.first * kKeyBlock, origin + blocks.end * kKeyBlock}, slots_.keys);
  FindSights(keys);
  seen_ = SeenBy(0, rows_, keys);
  if (seen_.first == seen_.end) return {};
  return {(seen_.first - origin) / kKeyBlock, CeilDiv(seen_.end - origin, kKeyBlock)};
}

void Unit::ReadQueries() const {
  const float scale = p_.Scale();
  ForEachRow(p_.q, [&](int64_t row, const tile::Matrix& q) {
    plan_.kernels.read_query(q, p_.width, scale, Floats(plan_.queries) + row * plan_.query_pitch);
  });
}

void Unit::Begin() const {
  std::fill_n(Floats(plan_.so_far), rows_ * plan_.out_pitch, 0.0f);
  for (int64_t row = 0; row < rows_; ++row) {
    const Start start = StartOf(row);
    Floats(plan_.maxima)[row] = start.max;
    Floats(plan_.sums)[row] = start.sum;
  }
  std::fill_n(Overflows(), rows_, false);
}

bool Unit::TurnTo(int64_t block) {
  const int64_t first = slots_.keys.first + block * kKeyBlock;
  block_ = {Max(first, seen_.first), Min(first + kKeyBlock, seen_.end)};
  return block_.first < block_.end;
}

void Unit::PrepareKeys() {
  keys_ =
      plan_.keys.Prepare({BlockOf(p_.k, p_.width, plan_.gathered_keys).Transposed()},
                         {0, p_.width, 0, block_.end - block_.first}, scratch_ + plan_.key_panels);
}

void Unit::PrepareValues() {
  values_ = plan_.values.Prepare({BlockOf(p_.v, p_.value_width, plan_.gathered_values)},
                                 {0, block_.end - block_.first, 0, p_.value_width},
                                 scratch_ + plan_.value_panels);
}

bool Unit::Frame(int64_t row, int64_t rows, Scores& scores) const {
  Range keys = SeenBy(row, rows, block_);
  if (keys.first == keys.end) return false;
  keys.first -= (keys.first - block_.first) & (plan_.keys.tile.nr - 1);
  scores.rows = rows;
  scores.first_key = keys.first;
  scores.keys = keys.end - keys.first;
  scores.mask = p_.mask.first;
  scores.propagates_nan = p_.propagates_nan;
  scores.soft_cap = p_.soft_cap;
  for (int64_t i = 0; i < rows; ++i) {
    const Sight& sight = Sights()[row + i];
    const Range own = Within(sight.keys, keys);
    scores.seen[i] = {own.first - keys.first, own.end - keys.first};
    scores.masks[i] = sight.is_masked ? RowOf(p_.mask, row + i).At(0, keys.first) : nullptr;
  }
  return true;
}

void Unit::MultiplyKeys(int64_t row, const Scores& scores, Range keys,
                        tile::Prefetcher& next) const {
  const int shift = __builtin_ctzll(static_cast<uint64_t>(plan_.keys.tile.nr));
  tile::Product product;
  product.b =
      keys_.From((scores.first_key + keys.first - block_.first) >> shift, 0, keys.end - keys.first);
  product.steps = plan_.keys.Steps(p_.width);
  product.prefetcher = &next;
  product.room = scratch_ + plan_.room;
  // Hardware does not foresee the order in which keys are read in place.
  product.is_far = keys.end - keys.first == scores.keys;
  Multiply(plan_.keys, product, scores.rows,
           {Floats(plan_.queries) + row * plan_.query_pitch, plan_.query_pitch},
           {scores.scores + keys.first, kScorePitch}, false);
}

void Unit::MultiplyValues(const Scores& scores, Range keys, float* chains,
                          tile::Prefetcher& next) const {
  const tile::Reading& values = plan_.values;
  tile::Product product;
  product.b =
      values_.From(0, values.Steps(scores.first_key + keys.first - block_.first), p_.value_width);
  product.steps = values.Steps(keys.end - keys.first);
  product.prefetcher = &next;
  product.chains = reinterpret_cast<char*>(chains);
  product.room = scratch_ + plan_.room;
  Multiply(values, product, scores.rows, {scores.scores + keys.first, kScorePitch},
           {chains, plan_.out_pitch}, keys.first != 0);
}

bool Unit::Score(int64_t row, int64_t rows, Scores& scores, tile::Prefetcher next) const {
  if (!Frame(row, rows, scores)) return false;
  MultiplyKeys(row, scores, {0, scores.keys}, next);
  plan_.kernels.find_maxima(scores);
  return true;
}

void Unit::MultiplyValues(const Scores& scores, float* chains) const {
  tile::Prefetcher none;
  MultiplyValues(scores, {0, scores.keys}, chains, none);
}

tile::Prefetcher Unit::Ahead(const Heads& of, Range keys, int64_t heads, bool during_keys) const {
  const int64_t count = keys.end - keys.first,
                width = heads * (&of == &p_.k ? p_.width : p_.value_width);
  if (count <= 0) return {};
  const tile::Matrix first = CacheOf(of).RowOf(keys.first);
  tile::Prefetcher next = plan_.values.Runs({first}, {0, count, 0, width});
  // A turn of the keys' kernel takes 16 bytes of each of its columns.
  const tile::TileShape& tile = plan_.values.tile;
  const int64_t turns =
      during_keys
          ? count * p_.width * p_.k.first.element() / (16 * plan_.keys.tile.nr)
          : count / tile::kPrefetchSteps * (p_.value_width / Max(tile.nr, 8 / rows_ * tile.lanes));
  const int64_t lines = CeilDiv(next.run_bytes, 64);
  next.rate = Min(CeilDiv(next.runs * lines, Max(heads * turns, 1)), lines);
  return next;
}

void Unit::Accumulate(int64_t row, const Scores& scores, float* chains) const {
  plan_.kernels.accumulate(scores, CacheOf(p_.v),
                           {Floats(plan_.so_far) + row * plan_.out_pitch, Floats(plan_.sums) + row,
                            chains, p_.value_width, plan_.out_pitch});
}

void Unit::End() const {
  ForEachRow(p_.y, [&](int64_t row, const tile::Matrix& y) {
    const bool finite = plan_.kernels.write(Floats(plan_.so_far) + row * plan_.out_pitch,
                                            Floats(plan_.sums)[row], p_.value_width, y);
    if (!finite || Overflows()[row]) plan_.kernels.rescue(p_, sequence_, head_, first_row_ + row);
  });
}

void Unit::Run() {
  const Range blocks = Survey({0, CeilDiv(p_.keys, kKeyBlock)});
  ReadQueries();
  Begin();
  Scores scores;
  scores.scores = Floats(plan_.scores);
  for (int64_t block = blocks.first; block < blocks.end; ++block) {
    TurnTo(block);
    PrepareKeys();
    PrepareValues();
    // Memory delivers two streams faster than one.
    const tile::Prefetcher values =
        plan_.is_far ? Ahead(p_.v, block_, 1, true) : tile::Prefetcher();
    for (int64_t row = 0, count = 0; row < rows_; row += count) {
      count = tile::NextRows(plan_.keys.tile, rows_ - row);
      scores.max = Floats(plan_.maxima) + row;
      scores.overflowed = Overflows() + row;
      if (!Score(row, count, scores, values) || !plan_.kernels.weigh(scores)) continue;
      MultiplyValues(scores, Floats(plan_.chains));
      Accumulate(row, scores, Floats(plan_.chains));
    }
  }
  End();
}

}  // namespace lw_internal::attention
