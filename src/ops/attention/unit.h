// A unit of work is some rows of one key head. Each block of keys and values is packed once for all
// of them, and stays in L2 while their tiles pass.
#pragma once

#include "ops/attention/plan.h"

namespace lw_internal::attention {

class Unit {
 public:
  Unit(const Problem& p, const Plan& plan, int64_t index, char* scratch);

  void Run();

  // The parts of that, for units that share their keys.
  int64_t rows() const { return rows_; }
  void ReadQueries() const;
  void Begin() const;
  /// Makes it the current block, and returns whether any row sees it.
  bool TurnTo(int64_t block);
  void PrepareKeys();
  void PrepareValues();
  /// Fills in `scores` but for its buffers. Returns false if the tile sees no key of the block.
  bool Score(int64_t row, int64_t rows, Scores& scores) const;
  void MultiplyValues(const Scores& scores, float* chains) const;
  void Accumulate(int64_t row, const Scores& scores, float* chains) const;
  void End() const;
  float* Floats(int64_t offset) const { return reinterpret_cast<float*>(scratch_ + offset); }
  bool* Overflows() const { return reinterpret_cast<bool*>(scratch_ + plan_.overflows); }

 private:
  Unit(const Problem& p, const Plan& plan, const tile::Block& block, char* scratch);

  tile::Matrix RowOf(const Heads& heads, int64_t row) const;
  tile::Matrix FromKey(const Heads& heads, int64_t key) const;
  void ForEachRow(const Heads& heads, const auto& body) const;
  Range SeenBy(int64_t row, int64_t count, Range within) const;
  void Multiply(const tile::Reading& reading, const tile::Panels& b, int64_t rows, int64_t steps,
                const float* a, int64_t a_pitch, float* sums, int64_t sums_pitch) const;

  const Problem& p_;
  const Plan& plan_;
  char* scratch_;
  int64_t sequence_, head_, first_row_, rows_;
  Sequence slots_;
  Range seen_, block_ = {};
  tile::Panels keys_, values_;
};

}  // namespace lw_internal::attention
