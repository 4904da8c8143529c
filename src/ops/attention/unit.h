// A unit of work is some rows of one key head. Each block of keys and values is packed once for all
// of them, and stays in L2 while their tiles pass.
#pragma once

#include "ops/attention/mask.h"
#include "ops/attention/plan.h"

namespace lw_internal::attention {

class Unit {
 public:
  Unit(const Problem& p, const Plan& plan, int64_t index, char* scratch);

  void Run();

  // The parts of that, for units that share their keys or go side by side.
  int64_t rows() const { return rows_; }
  /// Finds what each row sees of these blocks, and returns those that any row does.
  Range Survey(Range blocks);
  void ReadQueries() const;
  Start StartOf(int64_t row) const { return p_.StartOf(head_, first_row_ + row); }
  void Begin() const;
  /// Makes it the current block, and returns whether any row sees it.
  bool TurnTo(int64_t block);
  void PrepareKeys();
  void PrepareValues();

  /// Fills in `scores` but for its buffers. Returns false if the tile sees no key of the block.
  bool Frame(int64_t row, int64_t rows, Scores& scores) const;
  /// These two take `keys` counted from the scores' first, and prefetch `next` meanwhile.
  void MultiplyKeys(int64_t row, const Scores& scores, Range keys, tile::Prefetcher& next) const;
  void MultiplyValues(const Scores& scores, Range keys, float* chains,
                      tile::Prefetcher& next) const;
  /// `Frame`, all the products with keys, and their maxima.
  bool Score(int64_t row, int64_t rows, Scores& scores, tile::Prefetcher next = {}) const;
  void MultiplyValues(const Scores& scores, float* chains) const;
  void Accumulate(int64_t row, const Scores& scores, float* chains) const;
  void End() const;

  /// Asks for `keys` of this head and the next `heads` - 1, at the pace of as many products with
  /// keys or with values.
  tile::Prefetcher Ahead(const Heads& of, Range keys, int64_t heads, bool during_keys) const;

  float* Floats(int64_t offset) const { return reinterpret_cast<float*>(scratch_ + offset); }
  bool* Overflows() const { return reinterpret_cast<bool*>(scratch_ + plan_.overflows); }
  /// The keys of the current block that any row sees.
  Range block() const { return block_; }

 private:
  Unit(const Problem& p, const Plan& plan, const tile::Block& block, char* scratch);

  tile::Matrix RowOf(const Heads& heads, int64_t row) const;
  Cache CacheOf(const Heads& heads) const { return {p_, sequence_, heads.Of(sequence_, head_)}; }
  /// The current block's rows: where they lie, or else gathered at that offset in the scratch.
  tile::Matrix BlockOf(const Heads& heads, int64_t width, int64_t offset) const;
  void ForEachRow(const Heads& heads, const auto& body) const;
  Sight* Sights() const { return reinterpret_cast<Sight*>(scratch_ + plan_.sights); }
  void FindSights(Range keys) const;
  Range SeenBy(int64_t row, int64_t count, Range within) const;

  const Problem& p_;
  const Plan& plan_;
  char* scratch_;
  int64_t sequence_, head_, first_row_, rows_;
  Sequence slots_;
  Range seen_ = {}, block_ = {};
  tile::Panels keys_, values_;
};

}  // namespace lw_internal::attention
