// The first pass finds each piece's maximum and sum, and merges them. The second scales the terms.
// If the row fits in cache, the first pass stored them. If not they are recomputed, so that x is
// read twice and y written once: the Two-Pass algorithm (Dukhan and Ablavatski, 2020). Both ways
// give the same bits.
#include "ops/softmax/long_rows.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/scratch.h"
#include "core/strided.h"
#include "ops/softmax/totals.h"

namespace lw_internal::softmax {
namespace {

/// Partials are merged this many at a time, which bounds the scratch and changes no bit.
constexpr int64_t kWindow = 32768;

/// The longest row whose terms are kept in scratch when y cannot hold them.
constexpr int64_t kMaxKept = 48 * kPiece;

/// Where the second pass gets its terms. The last three reuse the maxima that the first pass found.
enum class Terms {
  kRecomputed,     // From a tile that is read again.
  kStreamed,       // The same, and the results bypass the caches.
  kStreamedFromX,  // Likewise, but straight from x, with no tile.
  kInY,            // The first pass left them in y.
  kInScratch,      // The first pass left them in scratch.
};

Terms ChooseTerms(const Device& device, const Problem& problem, const Tiling& tiling) {
  if (problem.result != Result::kSoftmax || tiling.across) return Terms::kRecomputed;
  if (problem.dtypes[kY] != LW_F32 || problem.steps[kY] != 1) {
    return problem.length <= kMaxKept ? Terms::kInScratch : Terms::kRecomputed;
  }
  if (problem.length > kWindow * kPiece) return Terms::kStreamed;
  if (!IsBeyondCache(device, problem.length * int64_t{sizeof(float)})) return Terms::kInY;
  return tiling.plain ? Terms::kStreamedFromX : Terms::kStreamed;
}

/// Runs both passes over one tile's worth of rows at a time. Its `sharers` tasks divide the
/// pieces between them.
class TwoPass {
 public:
  TwoPass(const Device& device, const Problem& problem, const Kernels& kernels,
          const Tiling& tiling, int64_t sharers)
      : device_(device),
        problem_(problem),
        kernels_(kernels),
        tiling_(tiling),
        sharers_(sharers),
        terms_(ChooseTerms(device, problem, tiling)),
        pieces_(CeilDiv(problem.length, kPiece)),
        window_(std::min(pieces_, kWindow / tiling.rows)) {}

  /// The scratch holds the partials, any terms, and each task's tile.
  int64_t bytes() const { return PartialsBytes() + TermsBytes() + sharers_ * tiling_.bytes; }

  void Run(void* scratch, const Rows::Steps& at, int64_t rows) {
    scratch_ = scratch;
    at_ = at;
    rows_ = rows;
    std::fill_n(totals_, rows, Total());
    for (int64_t first = 0; first < pieces_; first += window_) {
      const int64_t count = std::min(window_, pieces_ - first);
      ForEachPiece(first, count, &TwoPass::FirstPass);
      for (int64_t i = 0; i < count * rows; ++i) Merge(kernels_, totals_[i % rows], partials()[i]);
    }
    ForEachPiece(0, problem_.result == Result::kLogSumExp ? 1 : pieces_, &TwoPass::SecondPass);
  }

 private:
  int64_t PartialsBytes() const {
    return RoundUp(window_ * tiling_.rows * int64_t{sizeof(Partial)}, kAlignment);
  }
  int64_t TermsBytes() const {
    return terms_ == Terms::kInScratch ? pieces_ * kPiece * int64_t{sizeof(float)} : 0;
  }
  bool streams() const { return terms_ == Terms::kStreamed || terms_ == Terms::kStreamedFromX; }
  Partial* partials() const { return static_cast<Partial*>(scratch_); }

  Split SplitPieces(int64_t count) const {
    Split split = SplitItems(device_, count, kPiece * tiling_.rows * tiling_.cost);
    split.tasks = std::min(split.tasks, sharers_);
    return split;
  }
  int64_t LengthOf(int64_t piece) const {
    return std::min(kPiece, problem_.length - piece * kPiece);
  }

  float* StoredTerms(int64_t piece) const {
    if (terms_ == Terms::kInY) {
      return static_cast<float*>(Advance(problem_.data[kY], 0)) + at_[kY] + piece * kPiece;
    }
    if (terms_ != Terms::kInScratch) return nullptr;
    return static_cast<float*>(Advance(scratch_, PartialsBytes())) + piece * kPiece;
  }

  void ForEachPiece(int64_t first, int64_t count, void (TwoPass::*step)(Worker&, int64_t) const) {
    ForEachRange(device_, SplitPieces(count), [&](int64_t task, int64_t begin, int64_t end) {
      const int64_t offset = PartialsBytes() + TermsBytes() + task * tiling_.bytes;
      Worker worker(problem_, kernels_, tiling_, Advance(scratch_, offset));
      for (int64_t piece = first + begin; piece < first + end; ++piece) {
        worker.Select({at_, rows_, piece * kPiece, LengthOf(piece)});
        (this->*step)(worker, piece);
      }
      if (streams()) kernels_.fence();
    });
  }

  void FirstPass(Worker& worker, int64_t piece) const {
    worker.Read();
    float* terms = StoredTerms(piece);
    // y has no room for padding.
    const bool ragged = terms_ == Terms::kInY && LengthOf(piece) % kPadding != 0;
    worker.Sum(ragged ? worker.tile() : terms, terms_ == Terms::kInY);
    if (ragged) std::copy_n(worker.tile(), LengthOf(piece), terms);
    for (int64_t row = 0; row < rows_; ++row) {
      partials()[piece % window_ * rows_ + row] = {worker.max.of[row], worker.sum.of[row]};
    }
  }

  void SecondPass(Worker& worker, int64_t piece) const {
    float* terms = StoredTerms(piece);
    if (terms_ >= Terms::kStreamedFromX) {
      worker.max.of[0] = partials()[piece].max;
    } else if (problem_.result != Result::kLogSumExp) {
      worker.Read();
    }
    const bool softmax = problem_.result == Result::kSoftmax;
    PrepareFromTotals(kernels_, problem_.result, totals_, rows_, worker);
    if (problem_.result == Result::kLogSumExp) return worker.WriteLogSumExp();
    if (streams()) return worker.Stream();
    if (softmax && terms == nullptr) {
      terms = worker.tile();
      worker.Sum(terms, true);
    }
    worker.Write(terms);
  }

  const Device& device_;
  const Problem& problem_;
  const Kernels& kernels_;
  const Tiling& tiling_;
  int64_t sharers_;
  Terms terms_;
  int64_t pieces_;
  int64_t window_;

  void* scratch_ = nullptr;
  Rows::Steps at_ = {};
  int64_t rows_ = 0;
  Total totals_[kPadding];  // Tiles of whole pieces hold no more rows than this.
};

}  // namespace

lw_status RunLongRows(const Device& device, const Problem& problem, const Kernels& kernels,
                      const Tiling& tiling, const RowTasks& tasks) {
  const Split& split = tasks.split;
  const TwoPass prototype(device, problem, kernels, tiling, tasks.sharers);
  Scratch scratch(problem.op, device);
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(split.tasks * prototype.bytes())));
  if (device.dry_run) return LW_OK;

  ForEachRange(device, split, [&](int64_t task, int64_t begin, int64_t end) {
    TwoPass two_pass = prototype;
    problem.rows.ForEachBatch(begin, end, tiling.rows, [&](const Rows::Steps& at, int64_t count) {
      two_pass.Run(Advance(scratch.data(), task * two_pass.bytes()), at, count);
    });
  });
  return LW_OK;
}

}  // namespace lw_internal::softmax
