// For rows that are too few to give each thread its own, and too short for all threads to share
// one. Every row is cut into parts, and all the parts go through each step at once. Each has its
// own tile in scratch, which keeps its logits or terms from one step to the next.
//
// A part is a piece. In a tile that is `across`, it is only one of the piece's blocks, so a step is
// added that finds the piece's maximum.
#include "ops/softmax/few_rows.h"

#include <algorithm>
#include <memory>

#include "core/parallel.h"
#include "core/scratch.h"
#include "core/strided.h"
#include "ops/softmax/totals.h"

namespace lw_internal::softmax {
namespace {

/// With this many tasks, another plan's one visit to each row is worth more than further threads.
constexpr int64_t kEnoughTasks = 16;
constexpr int64_t kMostBytesPerTask = 960 << 10;

/// A unit of work is one part of one tile's rows. A tile's units are consecutive. The loops are out
/// of line, to keep a program that calls softmax small.
class Parts {
 public:
  Parts(const Device& device, const Problem& problem)
      : device_(device),
        problem_(problem),
        length_(Tiling(problem, kSumBlock).across ? kSumBlock : kPiece),
        tiling_(problem, length_),
        parts_(CeilDiv(problem.length, length_)),
        tiles_in_run_(CeilDiv(problem.rows.innermost().extent, tiling_.rows)),
        tiles_(problem.rows.count() / problem.rows.innermost().extent * tiles_in_run_),
        split_(SplitItems(device, tiles_ * parts_, tiling_.rows * length_ * tiling_.cost)) {}

  int64_t tasks() const { return split_.tasks; }

  /// The scratch holds each unit's tile, each tile's totals, and each unit's partials.
  int64_t bytes() const {
    return SaturatingProduct(tiles_, parts_ * tiling_.bytes + TotalsBytes() + PartialsBytes());
  }

  void Run(const Kernels& kernels, void* scratch) {
    kernels_ = &kernels;
    scratch_ = scratch;
    const DefaultFloatMode mode;
    ForEachPart(&Parts::Read);
    if (length_ < kPiece) {
      ForEachPiece(&Parts::ShareMaximum);
      ForEachPart(&Parts::Sum);
    }
    ForEachPiece(&Parts::AddToTotal);
    ForEachPart(&Parts::Write);
  }

 private:
  // The steps of each part.
  void Read(Worker& worker, int64_t unit, int64_t rows) const {
    worker.Read();
    for (int64_t row = 0; row < rows; ++row) PartialsOf(unit)[row].max = worker.max.of[row];
    if (length_ == kPiece) Sum(worker, unit, rows);
  }

  void Sum(Worker& worker, int64_t unit, int64_t rows) const {
    Recall(PartialsOf(unit), rows, worker);
    worker.Sum(TermsOf(worker), problem_.result != Result::kLogSumExp);
    for (int64_t row = 0; row < rows; ++row) PartialsOf(unit)[row].sum = worker.sum.of[row];
  }

  void Write(Worker& worker, int64_t unit, int64_t rows) const {
    Recall(PartialsOf(unit), rows, worker);
    PrepareFromTotals(*kernels_, problem_.result, TotalsOf(unit / parts_), rows, worker);
    if (problem_.result != Result::kLogSumExp) return worker.Write(TermsOf(worker));
    if (unit % parts_ == 0) worker.WriteLogSumExp();
  }

  // The steps of each piece of each row, whose parts' partials are `tiling_.rows` apart.
  void ShareMaximum(Partial* first, int64_t parts, Total&) const {
    for (int64_t i = 1; i < parts; ++i)
      first->max = std::max(first->max, first[i * tiling_.rows].max);
    for (int64_t i = 1; i < parts; ++i) first[i * tiling_.rows].max = first->max;
  }

  void AddToTotal(Partial* first, int64_t parts, Total& total) const {
    Partial piece = *first;
    for (int64_t i = 1; i < parts; ++i) piece.sum += first[i * tiling_.rows].sum;
    Merge(*kernels_, total, piece);
  }

  float* TermsOf(const Worker& worker) const {
    return problem_.result == Result::kSoftmax ? worker.tile() : nullptr;
  }

  int64_t TotalsBytes() const { return tiling_.rows * int64_t{sizeof(Total)}; }
  int64_t PartialsBytes() const { return parts_ * tiling_.rows * int64_t{sizeof(Partial)}; }
  Total* TotalsOf(int64_t tile) const {
    return static_cast<Total*>(Advance(scratch_, split_.count * tiling_.bytes)) +
           tile * tiling_.rows;
  }
  Partial* PartialsOf(int64_t unit) const {
    return reinterpret_cast<Partial*>(TotalsOf(tiles_)) + unit * tiling_.rows;
  }

  [[gnu::noinline]] Region RegionOf(int64_t unit) const {
    const int64_t extent = problem_.rows.innermost().extent, tile = unit / parts_;
    const int64_t row = tile % tiles_in_run_ * tiling_.rows, begin = unit % parts_ * length_;
    return {problem_.rows.At(tile / tiles_in_run_ * extent + row),
            std::min(tiling_.rows, extent - row), begin,
            std::min(length_, problem_.length - begin)};
  }

  /// On the tasks.
  [[gnu::noinline]] void ForEachPart(void (Parts::*step)(Worker&, int64_t, int64_t) const) const {
    ForEachUnit(device_, split_.tasks, split_.count, [&](int64_t, int64_t unit) {
      Worker worker(problem_, *kernels_, tiling_, Advance(scratch_, unit * tiling_.bytes));
      const Region region = RegionOf(unit);
      worker.Select(region);
      (this->*step)(worker, unit, region.rows);
    });
  }

  /// In order, with the total reset at the start of each row.
  [[gnu::noinline]] void ForEachPiece(void (Parts::*step)(Partial*, int64_t, Total&) const) const {
    const int64_t in_piece = kPiece / length_;
    for (int64_t tile = 0; tile < tiles_; ++tile) {
      for (int64_t row = RegionOf(tile * parts_).rows; row-- > 0;) {
        Total& total = *std::construct_at(TotalsOf(tile) + row);
        for (int64_t part = 0; part < parts_; part += in_piece)
          (this->*step)(PartialsOf(tile * parts_ + part) + row, std::min(in_piece, parts_ - part),
                        total);
      }
    }
  }

  /// Gives a new worker the maxima that an earlier step found.
  static void Recall(const Partial* partials, int64_t rows, Worker& worker) {
    for (int64_t row = 0; row < RoundUp(rows, kPadding); ++row)
      worker.max.of[row] = row < rows ? partials[row].max : 0;
  }

  const Device& device_;
  const Problem& problem_;
  int64_t length_;  // Of a part.
  Tiling tiling_;
  int64_t parts_;  // In a row.
  int64_t tiles_in_run_, tiles_;
  Split split_;  // Of the units.
  const Kernels* kernels_ = nullptr;
  void* scratch_ = nullptr;
};

}  // namespace

bool AreRowsTooFew(const Device& device, const Problem& problem, const Tiling& tiling,
                   int64_t tasks) {
  if (problem.length <= kSumBlock || tasks >= kEnoughTasks ||
      MostTasks(device, problem.rows.count() * problem.length * tiling.cost) < 2 * tasks) {
    return false;
  }
  const Parts parts(device, problem);
  return parts.tasks() >= 2 * tasks && parts.bytes() <= parts.tasks() * kMostBytesPerTask;
}

lw_status RunFewRows(const Device& device, const Problem& problem, const Kernels& kernels) {
  Parts parts(device, problem);
  Scratch scratch(problem.op, device);
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(parts.bytes())));
  if (!device.dry_run) parts.Run(kernels, scratch.data());
  return LW_OK;
}

}  // namespace lw_internal::softmax
