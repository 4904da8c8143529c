#include "ops/reduce/worker.h"

#include <algorithm>
#include <cstdlib>

#include "tile/partition.h"

namespace lw_internal::reduce {
namespace {

/// Staged elements fill most of L1, unless that would leave a block with too few columns.
constexpr int64_t kStagedCount = 6144, kFewestCols = 16;

}  // namespace

bool RunsAlong(const Problem& p) {
  const auto& [cols, steps] = p.outputs.innermost();
  return p.elements.count() > kShortSum &&
         (cols == 1 || std::abs(p.elements.innermost().strides[0]) < std::abs(steps[0]));
}

Room::Room(int64_t outputs, int64_t length) {
  const int64_t cols = Min(outputs, kMostCols), block = Min(length, kSumBlock);
  static_assert(kFewestCols * kSumBlock >= kPiece);
  staged_count = Min(cols * Min(length, kPiece), Max(kStagedCount, kFewestCols * block));
  tile::ScratchLayout layout;
  staged = layout.Take(4 * staged_count);
  offsets = layout.Take(8 * (block + kSumLanes));
  lanes = layout.Take(length > kShortSum ? 4 * kSumLanes * cols : 0);
  results = layout.Take(4 * Max(cols, kPiece / kSumBlock));
  places = layout.Take(4 * Max(cols, kPiece / kSumBlock));
  piece = layout.Take(int64_t{sizeof(Total)} * cols);
  totals = layout.Take(int64_t{sizeof(Total)} * cols);
  bytes = layout.bytes();
}

Worker::Worker(const Kernels& kernels, const Problem& problem, const Room& room, char* scratch)
    : kernels_(kernels),
      p_(problem),
      room_(room),
      scratch_(scratch),
      length_(problem.elements.count()),
      bytes_(ElementBytes(problem.x_type)),
      x_step_(problem.outputs.innermost().strides[0]),
      y_step_(problem.outputs.innermost().strides[1]),
      along_(RunsAlong(problem)),
      stages_(along_ ? !IsDense(problem.elements) : x_step_ != 1 && length_ != 0) {}

template <class Body>
void Worker::ForEachGroup(int64_t begin, int64_t end, int64_t most_runs, const Body& body) const {
  const int64_t most = along_    ? (stages_ || length_ > kSumBlock ? 1 : kMostCols)
                       : stages_ ? Min(kMostCols, room_.staged_count / Min(length_, kSumBlock))
                                 : kMostCols;
  ForEachPlane(p_.outputs, begin, end, most_runs, [&](const auto& at, int64_t runs, int64_t cols) {
    for (int64_t col = 0; col < cols; col += most)
      body(Group{at[0] + col * x_step_, at[1] + col * y_step_, runs, Min(most, cols - col)});
  });
}

bool Worker::Along(const Group& group, int64_t first, Batch batch) const {
  batch.runs = group.cols;
  batch.x_pitch = x_step_;
  batch.pitch = CeilDiv(batch.count, kSumBlock);
  batch.x = stages_ ? Part<char>(room_.staged) : X(group.x + first);
  if (stages_)
    GatherRow(X(group.x), p_.elements, first, batch.count, bytes_, Part<char>(room_.staged));
  return kernels_.along(batch);
}

bool Worker::Across(const Group& group, int64_t first, Batch batch) {
  auto* const offsets = Part<int64_t>(room_.offsets);
  const int64_t step = p_.elements.innermost().strides[0];
  const bool is_even = p_.elements.depth() == 1;
  if (stages_) {
    int64_t row = 0;
    p_.elements.ForEachRun(first, first + batch.count, [&](const auto& at, int64_t rows) {
      Box box;
      box.Push(rows, {step, group.cols});
      box.Push(group.cols, {x_step_, 1});
      GatherBox(box, X(group.x + at[0]), Part<char>(room_.staged) + row * group.cols * bytes_,
                bytes_, kernels_.transpose);
      for (const int64_t end = row + rows; row < end; ++row) offsets[row] = row * group.cols;
    });
    batch.x = Part<char>(room_.staged);
  } else {
    // Evenly spaced blocks all share the first one's list.
    const int64_t listed = is_even ? 0 : first;
    int64_t* next = offsets;
    if (std::exchange(listed_, listed) != listed) {
      p_.elements.ForEachRun(listed, Min(listed + kSumBlock, length_),
                             [&](const auto& at, int64_t rows) {
                               for (int64_t row = 0; row < rows; ++row)
                                 *next++ = at[0] + row * step;
                             });
    }
    batch.x = X(group.x + (first - listed) * step);
  }
  const bool touch = stages_ || (is_even && step == group.cols);
  return kernels_.across(batch, {group.cols, offsets, touch, Part<float>(room_.lanes)},
                         length_ > kShortSum);
}

bool Worker::RunKernel(const Group& group, int64_t first, int64_t count, float divisor,
                       float* results) {
  const auto [x_pitch, pitch] = LoopOfRuns(p_.outputs).strides;
  const Batch batch = {p_.kind, nullptr, p_.x_type, count,   group.runs,
                       x_pitch, pitch,   divisor,   results, Part<float>(room_.places)};
  return along_ ? Along(group, first, batch) : Across(group, first, batch);
}

double Worker::Rescue(float sum, int64_t x, int64_t first, int64_t end) const {
  return Rescued(sum, first, end,
                 [&](int64_t i) { return ReadFloat(p_.x, p_.x_type, x + p_.elements.At(i)[0]); });
}

void Worker::WriteBlocks(const Group& group) {
  const bool in_place = p_.y_type == LW_F32 && y_step_ == 1;
  void* const y = Advance(p_.y, group.y * ElementBytes(p_.y_type));
  float* const results = in_place ? static_cast<float*>(y) : Part<float>(room_.results);
  if (!RunKernel(group, 0, length_, static_cast<float>(p_.divisor), results)) {
    const auto [x_pitch, pitch] = LoopOfRuns(p_.outputs).strides;
    for (int64_t i = 0; i < group.runs * group.cols; ++i) {
      const int64_t run = i / group.cols, col = i % group.cols, at = run * pitch + col;
      if (IsFinite(results[at])) continue;
      const double sum = Rescue(results[at], group.x + run * x_pitch + col * x_step_, 0, length_);
      WriteTotal({sum, 0}, p_.divisor, results, LW_F32, at);
    }
  }
  if (!in_place) kernels_.write(results, group.cols, y, p_.y_type, y_step_);
}

void Worker::TotalPart(const Group& group, int64_t begin, int64_t count, Total* totals) {
  float* const results = Part<float>(room_.results);
  const float* const places = Part<float>(room_.places);
  const int64_t end = Min(begin + count, length_);
  std::fill_n(totals, group.cols, TotalOfNone(p_.kind));
  if (along_) RunKernel(group, begin, end - begin, 1, results);
  for (int64_t first = begin, at = 0; first < end; first += kSumBlock) {
    const int64_t last = Min(first + kSumBlock, end);
    if (!along_) RunKernel(group, first, last - first, 1, results), at = 0;
    for (int64_t col = 0; col < group.cols; ++col, ++at) {
      Total block = {double{results[at]},
                     p_.kind == Kind::kArgmax ? first + static_cast<int64_t>(places[at]) : 0};
      if (p_.kind == Kind::kSum)
        block.value = Rescue(results[at], group.x + col * x_step_, first, last);
      totals[col] = Combine(p_.kind, totals[col], block);
    }
  }
}

void Worker::TotalPart(int64_t begin, int64_t count, Total* totals) {
  ForEachGroup(0, p_.outputs.count(), 1, [&](const Group& group) {
    TotalPart(group, begin, count, totals);
    totals += group.cols;
  });
}

void Worker::Run(int64_t begin, int64_t end) {
  // Dividing in f32 gives the bits that f64 would, so long as the divisor is exact.
  if (p_.kind != Kind::kArgmax && length_ > 0 && length_ <= kSumBlock && p_.divisor <= 1 << 24) {
    const bool takes_runs = !along_ && !stages_ && p_.y_type == LW_F32 && y_step_ == 1;
    return ForEachGroup(begin, end, takes_runs ? INT64_MAX : 1,
                        [&](const Group& group) { WriteBlocks(group); });
  }
  Total *const piece = Part<Total>(room_.piece), *const totals = Part<Total>(room_.totals);
  ForEachGroup(begin, end, 1, [&](const Group& group) {
    TotalPart(group, 0, kPiece, totals);
    for (int64_t first = kPiece; first < length_; first += kPiece) {
      TotalPart(group, first, kPiece, piece);
      for (int64_t col = 0; col < group.cols; ++col)
        totals[col] = Combine(p_.kind, totals[col], piece[col]);
    }
    for (int64_t col = 0; col < group.cols; ++col)
      WriteTotal(totals[col], p_.divisor, p_.y, p_.y_type, group.y + col * y_step_);
  });
}

}  // namespace lw_internal::reduce
