// A unit of work is one block of one strip. If the strips are many, each task takes whole strips.
// If not, all their units go through each pass at once.
#include "ops/norm/across.h"

#include <algorithm>
#include <new>

#include "core/parallel.h"
#include "core/scratch.h"
#include "ops/norm/rows.h"

namespace lw_internal::norm {
namespace {

/// A strip's width is a multiple of the first: one cache line of f32. Strips are cut narrower than
/// the second only to make `kEnoughUnits`, since short lines are slow to fetch.
constexpr int64_t kNarrowest = 16, kNarrow = 128, kEnoughUnits = 16;
/// As `SplitItems` counts it.
constexpr int64_t kElementWork = 2;
/// The most blocks' sums that a strip keeps, over all its rows. It bounds the scratch.
constexpr int64_t kMostSums = 16384;

/// Whether the weight and the bias are each the same all along a row.
bool AreByRow(const Problem& problem) {
  return problem.layouts[kWeight].innermost().strides[0] == 0 &&
         problem.layouts[kBias].innermost().strides[0] == 0;
}

/// A strip's state between passes. Its blocks' sums follow it in scratch.
struct alignas(kAlignment) Progress {
  StripStatistics statistics;
  Outcome outcome = Outcome::kRepeat;
  bool rescued[kWidestStrip] = {};
};

class Strips {
 public:
  Strips(const Device& device, const Problem& problem, const Kernels& kernels)
      : device_(device),
        problem_(problem),
        kernels_(kernels),
        blocks_(CeilDiv(problem.length, kSumBlock)) {
    const int64_t wanted = MostTasks(device, problem.rows.count() * problem.length * kElementWork);
    const int64_t extent = problem.rows.innermost().extent, runs = problem.rows.count() / extent;
    // Each run of rows is cut into strips.
    const int64_t uncut = runs * Max(problem.length / kSumBlock, 1);
    const int64_t needed = wanted == 1 ? 1 : CeilDiv(Min(2 * wanted, kEnoughUnits), uncut);
    const int64_t welcome = wanted == 1 ? 1 : Min(CeilDiv(2 * wanted, uncut), extent / kNarrow);
    const int64_t widest = Min(kWidestStrip, kMostSums / blocks_ & -kNarrowest);
    width_ =
        RoundUp(CeilDiv(extent, std::max({CeilDiv(extent, widest), needed, welcome})), kNarrowest);
    if (CeilDiv(extent, width_) < needed && width_ > kNarrowest) width_ -= kNarrowest;
    strips_in_run_ = CeilDiv(extent, width_);
    strips_ = runs * strips_in_run_;
    shares_ = blocks_ > 1 && strips_ < 4 * wanted && !SharesEvenly(strips_, wanted);
    tasks_ = Min(wanted, shares_ ? strips_ * blocks_ : strips_);
  }

  /// The scratch holds each task's workspace, and then the strips that are in progress.
  int64_t bytes() const {
    return tasks_ * WorkspaceBytes() + (shares_ ? strips_ : tasks_) * ProgressBytes();
  }

  void Run(void* scratch) {
    scratch_ = scratch;
    if (shares_) {
      const DefaultFloatMode mode;
      return RunTogether(0, strips_, 0, tasks_);
    }
    ForEachUnit(device_, tasks_, strips_,
                [&](int64_t task, int64_t strip) { RunTogether(strip, 1, task, 1); });
  }

 private:
  /// Where a strip starts, and how many rows it has.
  struct Place {
    Rows::Steps at;
    int64_t rows;
  };

  /// Runs `count` strips from `first` on, with `tasks` tasks from `first_task` on.
  void RunTogether(int64_t first, int64_t count, int64_t first_task, int64_t tasks) const {
    const auto for_each_unit = [&](const auto& body) {
      ForEachUnit(device_, tasks, count * blocks_, [&](int64_t task, int64_t unit) {
        body(PlaceOf(first + unit / blocks_), unit % blocks_,
             *ProgressOf(first_task + unit / blocks_),
             static_cast<float*>(Advance(scratch_, (first_task + task) * WorkspaceBytes())));
      });
    };
    for (int64_t i = 0; i < count; ++i) new (ProgressOf(first_task + i)) Progress;
    for (bool repeats = true; repeats;) {
      for_each_unit([&](const Place& place, int64_t block, Progress& progress, float* workspace) {
        if (progress.outcome != Outcome::kRepeat) return;
        kernels_.sum_across(StripOf(place, block), progress.statistics, workspace,
                            SumsOf(progress, block));
      });
      repeats = false;
      for (int64_t i = 0; i < count; ++i)
        repeats |= Conclude(PlaceOf(first + i), *ProgressOf(first_task + i));
    }
    for_each_unit([&](const Place& place, int64_t block, Progress& progress, float* workspace) {
      Apply(place, block, progress, workspace);
    });
  }

  /// Ends a pass, and returns whether the strip needs another.
  bool Conclude(const Place& place, Progress& progress) const {
    if (progress.outcome != Outcome::kRepeat) return false;
    float* sums = SumsOf(progress, 0);
    const auto average = [&](int64_t i) {
      double total = 0;
      for (int64_t block = 0; block < blocks_; ++block)
        total += static_cast<double>(SumsOf(progress, block)[i]);
      sums[i] = static_cast<float>(total / static_cast<double>(problem_.length));
    };
    for (int64_t row = 0; blocks_ > 1 && row < place.rows; ++row) {
      average(row);
      average(RoundUp(place.rows, kBatch) + row);
    }
    const auto divisor = static_cast<float>(blocks_ > 1 ? 1 : problem_.length);
    const StripStatistics& s = progress.statistics;
    progress.outcome =
        kernels_.conclude_across(problem_, place.rows, sums, divisor, progress.statistics);
    if (progress.outcome == Outcome::kRepeat) return true;
    WriteStatistics(problem_, place.at, 0, place.rows, s);
    for (int64_t row = 0; progress.outcome == Outcome::kUntrusted && row < place.rows; ++row)
      progress.rescued[row] =
          !IsTrusted(s.scale[row]) && Rescue(problem_, Below(problem_, place.at, row));
    return false;
  }

  void Apply(const Place& place, int64_t block, const Progress& progress, float* workspace) const {
    Strip strip = StripOf(place, block);
    strip.by_row = AreByRow(problem_);
    const auto floats = [&](Role role, float* buffer) {
      const int64_t along = problem_.layouts[role].innermost().strides[0];
      return Floats(role, place.at[role] + block * kSumBlock * along,
                    strip.by_row ? problem_.rows.innermost().strides[role] : along,
                    strip.by_row ? strip.rows : strip.lines, buffer);
    };
    strip.weight = floats(kWeight, workspace);
    strip.bias = floats(kBias, workspace + kSumBlock);
    if (progress.outcome == Outcome::kReady)
      return kernels_.apply_across(strip, 0, strip.rows, progress.statistics);
    for (int64_t begin = 0, end = 0; begin < strip.rows; begin = end + 1) {
      end = std::find(progress.rescued + begin, progress.rescued + strip.rows, true) -
            progress.rescued;
      kernels_.apply_across(strip, begin, end, progress.statistics);
    }
  }

  /// Elements of a weight or a bias, as a dense array.
  const float* Floats(Role role, int64_t first, int64_t stride, int64_t count,
                      float* buffer) const {
    const lw_dtype dtype = problem_.dtypes[role];
    if (dtype == LW_F32 && stride == 1)
      return static_cast<const float*>(ElementOf(problem_, role, first));
    if (dtype == 0) {
      std::fill_n(buffer, count, role == kWeight ? 1 : -0.0f);  // These change no value.
    } else if (stride == 1) {
      kernels_.to_floats(ElementOf(problem_, role, first), dtype, buffer, count);
    } else {
      for (int64_t i = 0; i < count; ++i)
        buffer[i] = ReadFloat(problem_.data[role], dtype, first + i * stride);
    }
    return buffer;
  }

  Place PlaceOf(int64_t strip) const {
    const int64_t extent = problem_.rows.innermost().extent, row = strip % strips_in_run_ * width_;
    return {problem_.rows.At(strip / strips_in_run_ * extent + row), Min(width_, extent - row)};
  }

  Strip StripOf(const Place& place, int64_t block) const {
    const int64_t begin = block * kSumBlock, x_pitch = problem_.layouts[kX].innermost().strides[0],
                  y_pitch = problem_.layouts[kY].innermost().strides[0];
    return {.x = ElementOf(problem_, kX, place.at[kX] + begin * x_pitch),
            .y = ElementOf(problem_, kY, place.at[kY] + begin * y_pitch),
            .x_pitch = x_pitch,
            .y_pitch = y_pitch,
            .rows = place.rows,
            .lines = Min(kSumBlock, problem_.length - begin),
            .dtype = problem_.dtypes[kX]};
  }

  /// Room for `sum_across`'s lanes, or for a block's weights and biases.
  int64_t WorkspaceBytes() const {
    return 2 * Max(Min(kSumLanes, problem_.length) * width_, kSumBlock) * int64_t{sizeof(float)};
  }
  int64_t ProgressBytes() const {
    return int64_t{sizeof(Progress)} + 2 * blocks_ * width_ * int64_t{sizeof(float)};
  }
  Progress* ProgressOf(int64_t slot) const {
    return static_cast<Progress*>(
        Advance(scratch_, tasks_ * WorkspaceBytes() + slot * ProgressBytes()));
  }
  float* SumsOf(Progress& progress, int64_t block) const {
    return reinterpret_cast<float*>(&progress + 1) + 2 * block * width_;
  }

  const Device& device_;
  const Problem& problem_;
  const Kernels& kernels_;
  int64_t blocks_;  // In a row.
  int64_t width_, strips_in_run_, strips_;
  bool shares_;
  int64_t tasks_;
  void* scratch_ = nullptr;
};

}  // namespace

bool CanRunAcross(const Problem& problem) {
  const Rows::Loop& inner = problem.rows.innermost();
  if (inner.strides[kX] != 1 || inner.strides[kY] != 1 || inner.extent < kNarrowest / 2)
    return false;
  if (problem.length < 2 || problem.length > kMostSums / kNarrowest * kSumBlock) return false;
  for (const RowLayout& layout : problem.layouts) {
    if (layout.depth() > 1) return false;
  }
  return AreByRow(problem) || (inner.strides[kWeight] == 0 && inner.strides[kBias] == 0);
}

lw_status RunAcross(const Device& device, const Problem& problem, const Kernels& kernels) {
  Strips strips(device, problem, kernels);
  Scratch scratch(problem.op, device);
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(strips.bytes())));
  if (!device.dry_run) strips.Run(scratch.data());
  return LW_OK;
}

}  // namespace lw_internal::norm
