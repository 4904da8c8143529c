#include "ops/attention/unit.h"

#include <algorithm>
#include <cfloat>

namespace lw_internal::attention {

// Late rows see the most keys, so they go first.
Unit::Unit(const Problem& p, const Plan& plan, int64_t index, char* scratch)
    : Unit(p, plan, plan.partition.At(plan.partition.units() - 1 - index, false), scratch) {}

Unit::Unit(const Problem& p, const Plan& plan, const tile::Block& block, char* scratch)
    : p_(p),
      plan_(plan),
      scratch_(scratch),
      sequence_(block.batch / p.key_heads),
      head_(block.batch % p.key_heads),
      first_row_(block.row),
      rows_(block.rows),
      slots_(p.SequenceAt(sequence_)),
      seen_(SeenBy(0, rows_, slots_.keys)) {}

inline tile::Matrix Unit::RowOf(const Heads& heads, int64_t row) const {
  return p_.RowOf(heads, sequence_, head_, first_row_ + row);
}

inline tile::Matrix Unit::FromKey(const Heads& heads, int64_t key) const {
  return heads.Of(sequence_, head_).From(key, 0);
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

/// The keys `within` that any of these rows sees.
[[gnu::always_inline]] inline Range Unit::SeenBy(int64_t row, int64_t count, Range within) const {
  if (!p_.rows_differ()) return within;
  const auto held = [&](int64_t key) { return std::clamp(key, within.first, within.end); };
  return {held(p_.SeenBy(first_row_ + row, slots_).first),
          held(p_.SeenBy(first_row_ + row + count - 1, slots_).end)};
}

inline void Unit::Multiply(const tile::Reading& reading, const tile::Panels& b, int64_t rows,
                           int64_t steps, const float* a, int64_t a_pitch, float* sums,
                           int64_t sums_pitch) const {
  // Keys that are read in place are bound by memory, and hardware does not foresee their order.
  tile::Prefetcher prefetcher = {.runs = &reading == &plan_.keys && reading.in_place ? 1 : 0};
  tile::Product product;
  product.steps = steps;
  product.b = b;
  product.period = RoundUp(steps + 1, kPadding);  // Each sum is one chain.
  product.start = nullptr;
  product.a_stride = 4 * a_pitch;
  product.sums_stride = 4 * sums_pitch;
  product.accumulate = false;
  product.prefetcher = &prefetcher;
  for (int64_t row = 0; row < rows; row += product.rows) {
    product.rows = tile::NextRows(reading.tile, rows - row);
    product.a = reinterpret_cast<const char*>(a + row * a_pitch);
    product.sums = reinterpret_cast<char*>(sums + row * sums_pitch);
    reading.kernel->multiply(product);
  }
}

void Unit::ReadQueries() const {
  const float scale = p_.Scale();
  ForEachRow(p_.q, [&](int64_t row, const tile::Matrix& q) {
    plan_.kernels.read_query(q, p_.width, scale, Floats(plan_.queries) + row * plan_.query_pitch);
  });
}

void Unit::Begin() const {
  std::fill_n(Floats(plan_.so_far), rows_ * plan_.out_pitch, 0.0f);
  std::fill_n(Floats(plan_.maxima), rows_, -FLT_MAX);
  std::fill_n(Floats(plan_.sums), rows_, 0.0f);
  std::fill_n(Overflows(), rows_, false);
}

bool Unit::TurnTo(int64_t block) {
  const int64_t first = slots_.keys.first + block * kKeyBlock;
  block_ = {Max(first, seen_.first), Min(first + kKeyBlock, seen_.end)};
  return block_.first < block_.end;
}

void Unit::PrepareKeys() {
  keys_ =
      plan_.keys.Prepare({FromKey(p_.k, block_.first).Transposed()},
                         {0, p_.width, 0, block_.end - block_.first}, scratch_ + plan_.key_panels);
}

void Unit::PrepareValues() {
  values_ = plan_.values.Prepare({FromKey(p_.v, block_.first)},
                                 {0, block_.end - block_.first, 0, p_.value_width},
                                 scratch_ + plan_.value_panels);
}

bool Unit::Score(int64_t row, int64_t rows, Scores& scores) const {
  Range keys = SeenBy(row, rows, block_);
  if (keys.first == keys.end) return false;
  const int64_t nr = plan_.keys.tile.nr;
  keys.first -= (keys.first - block_.first) & (nr - 1);
  const int shift = __builtin_ctzll(static_cast<uint64_t>(nr));
  Multiply(plan_.keys, keys_.From((keys.first - block_.first) >> shift, 0, keys.end - keys.first),
           rows, plan_.keys.Steps(p_.width), Floats(plan_.queries) + row * plan_.query_pitch,
           plan_.query_pitch, scores.scores, kScorePitch);

  scores.rows = rows;
  scores.first_key = keys.first;
  scores.keys = keys.end - keys.first;
  scores.mask = p_.mask.first;
  scores.propagates_nan = p_.propagates_nan;
  for (int64_t i = 0; i < rows; ++i) {
    const Range own = SeenBy(row + i, 1, keys);
    scores.seen[i] = {own.first - keys.first, own.end - keys.first};
    if (scores.mask.present()) scores.masks[i] = RowOf(p_.mask, row + i).At(0, keys.first);
  }
  plan_.kernels.find_maxima(scores);
  return true;
}

void Unit::MultiplyValues(const Scores& scores, float* chains) const {
  const tile::Reading& values = plan_.values;
  Multiply(values, values_.From(0, values.Steps(scores.first_key - block_.first), p_.value_width),
           scores.rows, values.Steps(scores.keys), scores.scores, kScorePitch, chains,
           plan_.out_pitch);
}

void Unit::Accumulate(int64_t row, const Scores& scores, float* chains) const {
  plan_.kernels.accumulate(scores, FromKey(p_.v, scores.first_key),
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
  ReadQueries();
  Begin();
  Scores scores;
  scores.scores = Floats(plan_.scores);
  for (int64_t block = (seen_.first - slots_.keys.first) / kKeyBlock; TurnTo(block); ++block) {
    PrepareKeys();
    PrepareValues();
    for (int64_t row = 0, count = 0; row < rows_; row += count) {
      count = tile::NextRows(plan_.keys.tile, rows_ - row);
      scores.max = Floats(plan_.maxima) + row;
      scores.overflowed = Overflows() + row;
      if (!Score(row, count, scores) || !plan_.kernels.weigh(scores)) continue;
      MultiplyValues(scores, Floats(plan_.chains));
      Accumulate(row, scores, Floats(plan_.chains));
    }
  }
  End();
}

}  // namespace lw_internal::attention
