// Kernels take dense rows, with f32 weights and biases. Anything else is staged, a piece at a time.
#include <algorithm>

#include "core/parallel.h"
#include "core/scratch.h"
#include "core/sum_order.h"
#include "core/tensor.h"
#include "ops/norm/kernel.h"

namespace lw_internal::norm {
namespace {

constexpr int64_t kPiece = 16 * kSumBlock;

/// Blocks' sums are added up this many at a time, which bounds the scratch and changes no bit.
constexpr int64_t kWindow = 8192;

struct Plan {
  Plan(const Device& device, const Problem& problem) {
    for (const Role role : {kX, kY, kWeight, kBias}) {
      const lw_dtype dtype = problem.dtypes[role];
      staged[role] = dtype != 0 && problem.length != 0 &&
                     (!IsDense(problem.layouts[role]) || (role >= kWeight && dtype != LW_F32));
      if (staged[role]) buffer_bytes = RoundUp(std::min(problem.length, kPiece) * 4, kAlignment);
      whole_rows &= !staged[role] || (role >= kWeight && problem.length <= kPiece &&
                                      problem.rows.innermost().strides[role] == 0);
    }
    shares =
        problem.length > kPiece && ShouldShareRows(device, problem.rows.count(), problem.length);
    whole_rows &= !shares;
    if (!whole_rows) {
      const int64_t blocks = std::min(CeilDiv(problem.length, kSumBlock), kWindow);
      blocks_bytes = RoundUp(blocks * int64_t{sizeof(BlockSums)}, kAlignment);
    }
  }

  /// x and y share a buffer, which also serves on the way to the weight's and the bias's.
  int64_t staging_bytes() const { return 3 * buffer_bytes; }

  bool staged[kRowTensors];
  bool whole_rows = true;  // One kernel call takes many rows.
  bool shares;             // Tasks share each row.
  int64_t buffer_bytes = 0;
  int64_t blocks_bytes = 0;
};

/// One task's dense views of rows.
class Stager {
 public:
  Stager(const Problem& problem, const Kernels& kernels, const Plan& plan, void* scratch)
      : problem_(problem), kernels_(kernels), plan_(plan), scratch_(scratch) {}

  const void* Input(const Rows::Steps& at, int64_t begin, int64_t count) const {
    return Gathered(kX, at, begin, count);
  }

  Stretch Open(const Rows::Steps& at, int64_t begin, int64_t count) {
    const float* weight = Parameter(kWeight, at, begin, count);
    const float* bias = Parameter(kBias, at, begin, count);
    return {Input(at, begin, count), plan_.staged[kY] ? scratch_ : Element(kY, at[kY] + begin),
            weight, bias, count};
  }

  void Close(const Rows::Steps& at, int64_t begin, int64_t count) const {
    if (!plan_.staged[kY]) return;
    ScatterRow(scratch_, problem_.layouts[kY], begin, count, ElementBytes(problem_.dtypes[kY]),
               Element(kY, at[kY]));
  }

  void* Element(Role role, int64_t offset) const {
    return Advance(problem_.data[role], offset * ElementBytes(problem_.dtypes[role]));
  }

 private:
  const void* Gathered(Role role, const Rows::Steps& at, int64_t begin, int64_t count) const {
    if (IsDense(problem_.layouts[role])) return Element(role, at[role] + begin);
    GatherRow(Element(role, at[role]), problem_.layouts[role], begin, count,
              ElementBytes(problem_.dtypes[role]), scratch_);
    return scratch_;
  }

  const float* Parameter(Role role, const Rows::Steps& at, int64_t begin, int64_t count) {
    if (!plan_.staged[role]) return static_cast<const float*>(Element(role, at[role] + begin));
    const int64_t index = role == kWeight ? 0 : 1;
    auto* buffer = static_cast<float*>(Advance(scratch_, (1 + index) * plan_.buffer_bytes));
    if (Held& held = held_[index]; held.row != at[role] || held.begin != begin) {
      kernels_.widen(Gathered(role, at, begin, count), problem_.dtypes[role], buffer, count);
      held = {at[role], begin};
    }
    return buffer;
  }

  struct Held {
    int64_t row = 0;
    int64_t begin = -1;
  };

  const Problem& problem_;
  const Kernels& kernels_;
  const Plan& plan_;
  void* scratch_;
  Held held_[2];
};

/// The blocks' sums come first in `scratch`, then each task's staging.
void NormaliseInPieces(const Device& device, const Problem& problem, const Kernels& kernels,
                       const Plan& plan, const Rows::Steps& at, Stager& own, void* scratch) {
  const auto for_each_piece = [&](int64_t first, int64_t last, const auto& body) {
    const int64_t blocks = CeilDiv(last - first, kSumBlock);
    const Split split = plan.shares ? SplitItems(device, blocks, kSumBlock) : Split{blocks};
    ForEachRange(device, split, [&](int64_t task, int64_t from, int64_t to) {
      Stager fresh(problem, kernels, plan,
                   Advance(scratch, plan.blocks_bytes + task * plan.staging_bytes()));
      const int64_t end = std::min(last, first + to * kSumBlock);
      for (int64_t begin = first + from * kSumBlock; begin < end; begin += kPiece) {
        body(plan.shares ? fresh : own, begin, std::min(kPiece, end - begin));
      }
    });
  };
  const lw_dtype dtype = problem.dtypes[kX];
  const auto pass = [&](float origin) {
    auto* blocks = static_cast<BlockSums*>(scratch);
    Sums sums;
    for (int64_t first = 0; first < problem.length; first += kWindow * kSumBlock) {
      const int64_t last = std::min(problem.length, first + kWindow * kSumBlock);
      for_each_piece(first, last, [&](Stager& stager, int64_t begin, int64_t count) {
        kernels.sum(stager.Input(at, begin, count), dtype, count, origin,
                    blocks + (begin - first) / kSumBlock);
      });
      for (int64_t i = 0; i < CeilDiv(last - first, kSumBlock); ++i) {
        sums.deviations += static_cast<double>(blocks[i].deviations);
        sums.squares += static_cast<double>(blocks[i].squares);
      }
    }
    return sums;
  };
  const Statistics statistics =
      FindStatistics(problem.centres, 1 / static_cast<double>(problem.length), problem.eps, pass);
  for (const Role role : {kMean, kScale}) {
    if (auto* result = static_cast<float*>(own.Element(role, at[role]))) {
      *result = role == kMean ? statistics.mean : statistics.scale;
    }
  }
  for_each_piece(0, problem.length, [&](Stager& stager, int64_t begin, int64_t count) {
    kernels.apply(stager.Open(at, begin, count), dtype, statistics);
    stager.Close(at, begin, count);
  });
}

}  // namespace

lw_status RunOnCpu(const Device& device, const Problem& problem) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  const Plan plan(device, problem);
  const int64_t rows = problem.rows.count();
  const Split split = plan.shares ? Split{rows} : SplitItems(device, rows, problem.length);
  const int64_t sharers =
      plan.shares ? SplitItems(device, RoundUp(problem.length, kSumBlock), 1).tasks : 1;
  const int64_t bytes = plan.blocks_bytes + sharers * plan.staging_bytes();
  Scratch scratch(problem.op, device);
  LW_TRY(scratch.Reserve(static_cast<size_t>(split.tasks * bytes)));
  if (device.dry_run) return LW_OK;

  ForEachRange(device, split, [&](int64_t task, int64_t begin, int64_t end) {
    void* memory = Advance(scratch.data(), task * bytes);
    Stager stager(problem, kernels, plan, Advance(memory, plan.blocks_bytes));
    if (!plan.whole_rows) {
      for (int64_t row = begin; row < end; ++row) {
        NormaliseInPieces(device, problem, kernels, plan, problem.rows.At(row), stager, memory);
      }
      return;
    }
    problem.rows.ForEachRun(begin, end, [&](const Rows::Steps& at, int64_t count) {
      kernels.rows(problem, {stager.Open(at, 0, problem.length),
                             static_cast<float*>(stager.Element(kMean, at[kMean])),
                             static_cast<float*>(stager.Element(kScale, at[kScale])),
                             problem.rows.innermost().strides.data(), count});
    });
  });
  return LW_OK;
}

}  // namespace lw_internal::norm
