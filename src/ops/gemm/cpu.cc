// The loops around the micro-kernel, outermost first: blocks of c, which threads share out; blocks
// of k, each with its part of b in L2; and strips of rows, each with its part of a in L1.
#include <algorithm>
#include <cstring>

#include "core/integers.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "ops/gemm/kernel.h"
#include "ops/gemm/plan.h"

namespace lw_internal::gemm {
namespace {

/// One unit of work.
class Block {
 public:
  Block(const Kernels& kernels, const Problem& problem, const Plan& plan, int64_t unit,
        float* scratch)
      : kernels_(kernels),
        problem_(problem),
        plan_(plan),
        a_copy_(scratch),
        b_copy_(a_copy_ + plan.a_floats),
        a_(problem.a),
        b_(problem.b),
        bias_(problem.bias),
        c_(problem.c) {
    const int64_t row = unit % plan.row_blocks * plan.block_rows;
    unit /= plan.row_blocks;
    first_col_ = unit % plan.col_blocks * plan.block_cols;
    rows_ = std::min(plan.block_rows, problem.m - row);
    cols_ = std::min(plan.block_cols, problem.n - first_col_);

    const auto [a, b, bias, c] = problem.batches.At(unit / plan.col_blocks);
    a_.data = a_.At(row, 0) + a;
    b_.data += b;
    bias_.data = bias_.At(row, first_col_) + bias;
    c_.data = c_.At(row, first_col_) + c;
    sums_ = plan.sum_in_c ? c_ : Matrix<float>{b_copy_ + plan.b_floats, plan.block_cols, 1};
  }

  void Run() const {
    if (problem_.k == 0) return RunWithoutProducts();
    for (int64_t k = 0; k < problem_.k; k += kDepth) RunDepth(k, std::min(kDepth, problem_.k - k));
  }

 private:
  /// Some of b's columns, as the micro-kernel reads them.
  struct Panels {
    const float* data = nullptr;
    int64_t cols = 0;
    int64_t stride = 0;
    int64_t tile_stride = 0;
  };

  void RunDepth(int64_t k, int64_t depth) const {
    const Panels most = PrepareB(k, depth);
    const Panels rest = most.cols < cols_ ? CopyB(k, depth, most.cols) : Panels{};
    for (int64_t first = 0; first < rows_; first += plan_.a_rows) {
      const int64_t last = std::min(rows_, first + plan_.a_rows);
      Matrix<const float> a = a_.From(first, k);
      if (plan_.copy_a) {
        kernels_.pack(a, last - first, depth, depth, a_copy_);
        a = {a_copy_, depth, 1};
      }
      for (int64_t row = first; row < last; row += plan_.tile.rows) {
        const int64_t rows = std::min(plan_.tile.rows, last - row);
        float* sums = SumsOf(row);
        for (const Panels* b : {&most, &rest}) {
          if (b->cols == 0) continue;
          kernels_.multiply({.rows = rows,
                             .cols = b->cols,
                             .depth = depth,
                             .accumulate = k > 0,
                             .a = a.At(row - first, 0),
                             .a_stride = a.row_stride,
                             .b = b->data,
                             .b_stride = b->stride,
                             .b_tile_stride = b->tile_stride,
                             .sums = sums,
                             .sums_stride = sums_.row_stride});
          sums += b->cols;
        }
        if (k + depth == problem_.k) Finish(row, rows);
      }
    }
  }

  void RunWithoutProducts() const {
    for (int64_t row = 0; row < rows_; ++row) {
      std::fill_n(SumsOf(row), cols_, 0.0f);
      Finish(row, 1);
    }
  }

  /// All of the block's columns, except a last tile whose vectors would run off the end of b.
  Panels PrepareB(int64_t k, int64_t depth) const {
    const int64_t width = plan_.tile.cols;
    if (plan_.copy_b) return CopyB(k, depth, 0);
    if (problem_.packed_width != 0) {
      return {b_.data + first_col_ * problem_.k + k * width, cols_, width, width * problem_.k};
    }
    const int64_t cols = cols_ % plan_.tile.lanes == 0 ? cols_ : cols_ / width * width;
    return {b_.At(k, first_col_), cols, b_.row_stride, width};
  }

  /// Copies the block's columns from `col` on.
  Panels CopyB(int64_t k, int64_t depth, int64_t col) const {
    const int64_t width = plan_.tile.cols;
    if (problem_.packed_width == 0) {
      kernels_.pack(b_.From(k, first_col_ + col), depth, cols_ - col, width, b_copy_);
    } else {
      Repack(k, depth);
    }
    return {b_copy_, cols_ - col, width, width * depth};
  }

  /// Copies from panels that were packed for another tile width.
  void Repack(int64_t k, int64_t depth) const {
    const int64_t from_width = problem_.packed_width;
    const int64_t to_width = plan_.tile.cols;
    std::fill_n(b_copy_ + (RoundUp(cols_, to_width) - to_width) * depth, to_width * depth, 0.0f);
    for (int64_t col = 0, count = 0; col < cols_; col += count) {
      const int64_t from_col = (first_col_ + col) % from_width;
      const int64_t to_col = col % to_width;
      count = std::min({from_width - from_col, to_width - to_col, cols_ - col});
      const float* from = b_.At(k, from_col) + (first_col_ + col - from_col) * problem_.k;
      float* to = b_copy_ + (col - to_col) * depth + to_col;
      for (int64_t row = 0; row < depth; ++row) {
        std::copy_n(from + row * from_width, count, to + row * to_width);
      }
    }
  }

  float* SumsOf(int64_t row) const {
    return sums_.At(plan_.sum_rows == plan_.tile.rows ? 0 : row, 0);
  }

  void Finish(int64_t row, int64_t rows) const {
    if (!plan_.has_ending) return;
    kernels_.finish({.rows = rows,
                     .cols = cols_,
                     .sums = {SumsOf(row), sums_.row_stride, 1},
                     .bias = bias_.From(row, 0),
                     .c = c_.From(row, 0),
                     .alpha = problem_.alpha,
                     .beta = problem_.beta});
  }

  const Kernels& kernels_;
  const Problem& problem_;
  const Plan& plan_;
  float* a_copy_;
  float* b_copy_;
  int64_t first_col_, rows_, cols_;
  Matrix<const float> a_, b_, bias_;  // From the block's corner, except that b has all its columns.
  Matrix<float> c_, sums_;
};

}  // namespace

lw_status RunOnCpu(const Device& device, const Problem& given) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  Problem problem = given;
  Simplify(problem);
  const Plan plan = MakePlan(device, problem, kernels.tile_shape());
  Scratch scratch("gemm", device);
  LW_TRY(scratch.Reserve(static_cast<size_t>(plan.tasks * plan.task_floats()) * sizeof(float)));
  if (device.dry_run) return LW_OK;

  const int64_t units = problem.batches.count() * plan.row_blocks * plan.col_blocks;
  ForEachUnit(device, plan.tasks, units, [&](int64_t task, int64_t unit) {
    float* own = static_cast<float*>(scratch.data()) + task * plan.task_floats();
    Block(kernels, problem, plan, unit, own).Run();
  });
  return LW_OK;
}

int64_t PackedWidthOnCpu(const Device& device) {
  return SelectKernels(device, kBuilds).tile_shape().cols;
}

void PackOnCpu(const Device& device, Matrix<const float> b, int64_t k, int64_t n, int64_t width,
               float* panels) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  ForEachRange(device, CeilDiv(n, width), k * width, [&](int64_t begin, int64_t end) {
    const int64_t col = begin * width;
    kernels.pack(b.From(0, col), k, std::min(n, end * width) - col, width, panels + col * k);
  });
}

}  // namespace lw_internal::gemm
