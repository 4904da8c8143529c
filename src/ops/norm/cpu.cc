#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "core/scratch.h"
#include "ops/norm/across.h"
#include "ops/norm/rows.h"
#include "ops/norm/stager.h"

namespace lw_internal::norm {
namespace {

/// Moves a batch on by some rows.
void Skip(int64_t rows, Batch& batch) {
  const int64_t bytes = ElementBytes(batch.dtype);
  batch.x = Advance(batch.x, rows * batch.strides[kX] * bytes);
  batch.y = Advance(batch.y, rows * batch.strides[kY] * bytes);
  // An absent one has no stride.
  batch.weight += rows * batch.strides[kWeight];
  batch.bias += rows * batch.strides[kBias];
}

/// Normalises one task's rows.
class Normaliser {
 public:
  Normaliser(const Device& device, const Problem& problem, const Kernels& kernels, const Plan& plan,
             const void* shared, void* scratch)
      : device_(device),
        problem_(problem),
        kernels_(kernels),
        plan_(plan),
        shared_(shared),
        scratch_(scratch),
        stager_(problem, kernels, plan, shared, Staging(0)) {}

  /// For a tile of rows of at most one block.
  void RunShortRows(const Rows::Steps& at, int64_t rows) {
    for (int64_t done = TryShortRows(at, rows); done < rows;) {
      for (const int64_t end = std::min(rows, done + plan_.batch); done < end; ++done)
        TryShortRows(Below(problem_, at, done), 1);
      if (done < rows) done += TryShortRows(Below(problem_, at, done), rows - done);
    }
  }

  /// For a group of longer rows.
  void RunLongRows(const Rows::Steps& at, int64_t rows) {
    if (TryLongRows(at, rows)) return;
    for (int64_t row = 0; row < rows; ++row) TryLongRows(Below(problem_, at, row), 1);
  }

 private:
  /// Returns how many rows it finished. It stops at a batch in which one may need a rescue, unless
  /// there is only one row.
  int64_t TryShortRows(const Rows::Steps& at, int64_t rows) {
    Batch batch = stager_.Open({at, rows, 0, problem_.length});
    int64_t done = 0;
    while (true) {
      batch.rows = std::min(plan_.batch, rows - done);
      Statistics s;
      const bool trusted = kernels_.normalise(batch, s);
      WriteStatistics(problem_, at, done, batch.rows, s);
      if (!trusted) {
        if (rows > 1) break;
        if (Rescue(problem_, at)) return 1;
        kernels_.apply(batch, s);
      }
      done += batch.rows;
      if (done == rows) break;
      Skip(batch.rows, batch);
    }
    if (done > 0) stager_.Close({at, done, 0, problem_.length});
    return done;
  }

  /// Returns false, and leaves y alone, if there are several rows and one may need a rescue.
  bool TryLongRows(const Rows::Steps& at, int64_t count) {
    const std::span rows(static_cast<LongRow*>(scratch_), static_cast<size_t>(count));
    std::uninitialized_default_construct(rows.begin(), rows.end());
    const auto any = [&](Outcome outcome) {
      return std::ranges::find(rows, outcome, &LongRow::outcome) != rows.end();
    };
    while (any(Outcome::kRepeat)) MakePass(at, rows.data(), count);
    for (int64_t row = 0; row < count; ++row)
      WriteStatistics(problem_, at, row, 1, rows.data()[row].statistics);
    if (any(Outcome::kUntrusted)) {
      if (count > 1) return false;
      if (Rescue(problem_, at)) return true;
    }
    ForEachPiece({at, count, 0, problem_.length}, [&](Stager& stager, const Region& piece,
                                                      int64_t first_row) {
      Batch batch = stager.Open(piece);
      batch.rows = 1;
      for (int64_t row = 0; row < piece.rows; ++row) {
        if (row > 0) Skip(1, batch);
        const Statistics& s = rows.data()[first_row + row].statistics;
        plan_.run == 0 ? kernels_.apply(batch, s)
                       : ApplyByRun(batch, Below(problem_, piece.at, row), piece.begin, s);
      }
      stager.Close(piece);
    });
    return true;
  }

  /// For the piece of one row that starts at element `begin`.
  void ApplyByRun(Batch batch, const Rows::Steps& at, int64_t begin, const Statistics& s) const {
    float values[kRowTensors] = {};
    const auto read = [&](Role role) -> const float* {
      if (problem_.dtypes[role] == 0) return nullptr;
      values[role] = ReadFloat(problem_.data[role], problem_.dtypes[role],
                               at[role] + problem_.layouts[role].At(begin)[0]);
      return &values[role];
    };
    for (const int64_t end = begin + batch.length; begin < end; begin += batch.length) {
      batch.length = std::min(end - begin, plan_.run - begin % plan_.run);
      batch.weight = read(kWeight);
      batch.bias = read(kBias);
      kernels_.apply(batch, s);
      batch.x = Advance(batch.x, batch.length * ElementBytes(batch.dtype));
      batch.y = Advance(batch.y, batch.length * ElementBytes(batch.dtype));
    }
  }

  /// One pass over those of the rows that need another.
  void MakePass(const Rows::Steps& at, LongRow* rows, int64_t count) {
    auto* blocks = static_cast<BlockSums*>(Advance(scratch_, plan_.rows_bytes));
    const int64_t step = plan_.window * kSumBlock, bytes = ElementBytes(problem_.dtypes[kX]);
    for (int64_t first = 0; first < problem_.length; first += step) {
      const Region window = {at, count, first, std::min(step, problem_.length - first)};
      ForEachPiece(window, [&](Stager& stager, const Region& piece, int64_t first_row) {
        const void* x = stager.Input(piece);
        for (int64_t i = 0, row = first_row; i < piece.rows; ++i, ++row) {
          if (rows[row].outcome != Outcome::kRepeat) continue;
          const Statistics& s = rows[row].statistics;
          kernels_.sum(problem_, Advance(x, i * stager.InputPitch() * bytes), piece.count,
                       s.moved ? s.origin[0] : 0,
                       blocks + row * plan_.window + (piece.begin - first) / kSumBlock);
        }
      });
      for (int64_t row = 0; row < count; ++row) {
        if (rows[row].outcome != Outcome::kRepeat) continue;
        const BlockSums* own = blocks + row * plan_.window;
        for (int64_t i = 0; i < CeilDiv(window.count, kSumBlock); ++i) {
          rows[row].deviations += static_cast<double>(own[i].deviations);
          rows[row].squares += static_cast<double>(own[i].squares);
        }
      }
    }
    const auto average = [&](double& sum) {
      return static_cast<float>(std::exchange(sum, 0) / static_cast<double>(problem_.length));
    };
    for (LongRow* row = rows; row < rows + count; ++row) {
      if (row->outcome != Outcome::kRepeat) continue;
      row->outcome = kernels_.conclude(problem_, average(row->deviations), average(row->squares),
                                       row->statistics);
    }
  }

  /// Calls `body(stager, piece, first_row)` over a region of a group. Tasks share it out in items
  /// that are one grain of one tile.
  template <class Body>
  void ForEachPiece(const Region& region, const Body& body) {
    const auto run = [&](Stager& stager, const Rows::Steps& at, int64_t row, int64_t begin,
                         int64_t end) {
      const int64_t rows = std::min(plan_.tile, region.rows - row);
      for (; begin < end; begin += plan_.piece)
        body(stager, {at, rows, region.begin + begin, std::min(plan_.piece, end - begin)}, row);
    };
    if (plan_.sharers == 1) return run(stager_, region.at, 0, 0, region.count);
    const int64_t grain = plan_.grain, grains = CeilDiv(region.count, grain);
    Split split = SplitItems(device_, CeilDiv(region.rows, plan_.tile) * grains,
                             plan_.tile * grain * plan_.cost);
    split.tasks = std::min(split.tasks, plan_.sharers);
    ForEachRange(device_, split, [&](int64_t task, int64_t begin, int64_t end) {
      Stager stager(problem_, kernels_, plan_, shared_, Staging(task));
      for (int64_t tile = begin / grains; tile * grains < end; ++tile) {
        const int64_t row = tile * plan_.tile;
        run(stager, Below(problem_, region.at, row), row, Max(begin - tile * grains, 0) * grain,
            std::min((end - tile * grains) * grain, region.count));
      }
    });
  }

  void* Staging(int64_t sharer) const {
    return Advance(scratch_,
                   plan_.rows_bytes + plan_.blocks_bytes + sharer * plan_.staging_bytes());
  }

  const Device& device_;
  const Problem& problem_;
  const Kernels& kernels_;
  const Plan& plan_;
  const void* shared_;
  void* scratch_;
  Stager stager_;
};

/// Out of line, so that its scratch is not on the stack beneath `RunAcross`'s.
[[gnu::noinline]] lw_status RunAlong(const Device& device, const Problem& problem,
                                     const Kernels& kernels) {
  const Plan plan(device, problem);
  const int64_t bytes = plan.task_bytes(), shared_bytes = 2 * plan.shared_bytes;
  Scratch scratch(problem.op, device);
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(shared_bytes + plan.split.tasks * bytes)));
  if (device.dry_run) return LW_OK;

  for (const Role role : {kWeight, kBias}) {
    if (!plan.shared[role]) continue;
    const DefaultFloatMode mode;
    void* floats = Advance(scratch.data(), role == kBias ? plan.shared_bytes : 0);
    kernels.to_floats(problem.data[role], problem.dtypes[role], static_cast<float*>(floats),
                      problem.length);
  }
  ForEachRange(device, plan.split, [&](int64_t task, int64_t begin, int64_t end) {
    Normaliser normaliser(device, problem, kernels, plan, scratch.data(),
                          Advance(scratch.data(), shared_bytes + task * bytes));
    problem.rows.ForEachBatch(begin, end, plan.group, [&](const Rows::Steps& at, int64_t count) {
      problem.length > kSumBlock ? normaliser.RunLongRows(at, count)
                                 : normaliser.RunShortRows(at, count);
    });
  });
  return LW_OK;
}

}  // namespace

bool TryBatchOnCpu(const Device& device, const Batch& batch) {
  const auto normalise = SelectKernels(device, kBuilds).normalise;
  const DefaultFloatMode mode;
  Statistics s;
  return normalise(batch, s);
}

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const auto run = CanRunAcross(problem) ? RunAcross : RunAlong;
  return run(device, problem, SelectKernels(device, kBuilds));
}

}  // namespace lw_internal::norm
