// One task's part of a reduction: it brings x into a layout that a kernel reads, and adds up
// blocks.
#pragma once

#include "ops/reduce/kernel.h"

namespace lw_internal::reduce {

/// The most results that a kernel takes side by side.
inline constexpr int64_t kMostCols = 1024;

/// Whether vectors run along each result's elements, rather than across results.
bool RunsAlong(const Problem& problem);

/// The parts of a task's scratch, for up to `outputs` results of `length` elements each.
struct Room {
  Room(int64_t outputs, int64_t length);

  int64_t staged_count;
  int64_t staged, offsets, lanes, results, places, piece, totals, bytes;
};

class Worker {
 public:
  Worker(const Kernels& kernels, const Problem& problem, const Room& room, char* scratch);

  /// Writes the results [begin, end).
  void Run(int64_t begin, int64_t end);
  /// Gives every result's total over a block or a piece, from element `begin`.
  void TotalPart(int64_t begin, int64_t count, Total* totals);

 private:
  /// Neighbouring results: some runs of the innermost loop, or part of one.
  struct Group {
    int64_t x, y;  // Offsets.
    int64_t runs, cols;
  };

  template <class Body>
  void ForEachGroup(int64_t begin, int64_t end, int64_t most_runs, const Body& body) const;

  /// Runs a kernel on elements [first, first + batch.count).
  bool Along(const Group& group, int64_t first, Batch batch) const;
  bool Across(const Group& group, int64_t first, Batch batch);
  bool RunKernel(const Group& group, int64_t first, int64_t count, float divisor, float* results);

  /// For results of one block, which the kernels finish.
  void WriteBlocks(const Group& group);
  void TotalPart(const Group& group, int64_t begin, int64_t count, Total* totals);
  double Rescue(float sum, int64_t x, int64_t first, int64_t end) const;

  template <class T>
  T* Part(int64_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }
  const void* X(int64_t offset) const { return Advance(p_.x, offset * bytes_); }

  const Kernels& kernels_;
  const Problem& p_;
  const Room& room_;
  char* scratch_;
  int64_t length_, bytes_, x_step_, y_step_;
  bool along_, stages_;
  int64_t listed_ = -1;  // The first element of the block whose offsets are in scratch.
};

}  // namespace lw_internal::reduce
