#include "ops/gemm/simplify.h"

#include <utility>

#include "tile/thin.h"

namespace lw_internal::gemm {
namespace {

void DropInnermost(Batches& batches) {
  const Batches all = std::exchange(batches, {});
  for (int i = 0; i + 1 < all.depth(); ++i) batches.Push(all.loop(i).extent, all.loop(i).strides);
}

void MergeBatchesIntoRows(Problem& problem) {
  const auto [extent, strides] = problem.batches.innermost();
  if (strides[kB] != 0 || strides[kBZero] != 0) return;
  for (size_t role = 0; role < kOwnRoles; ++role) {
    if (role == kB) continue;
    if (problem.m == 1) problem.of[role].row_stride = strides[role];
    if (strides[role] != problem.m * problem.of[role].row_stride) return;
  }
  problem.m *= extent;
  DropInnermost(problem.batches);
}

void Transpose(Problem& problem) {
  const auto swap_sides = [](auto& by_role) {
    std::swap(by_role[kA], by_role[kB]);
    std::swap(by_role[kAZero], by_role[kBZero]);
  };
  std::swap(problem.m, problem.n);
  swap_sides(problem.of);
  for (Matrix& matrix : problem.of) matrix = matrix.Transposed();
  const Batches batches = std::exchange(problem.batches, {});
  for (int i = 0; i < batches.depth(); ++i) {
    Batches::Loop loop = batches.loop(i);
    swap_sides(loop.strides);
    problem.batches.Push(loop.extent, loop.strides);
  }
}

}  // namespace

void Simplify(Problem& problem) {
  if (problem.batches.count() > 1) MergeBatchesIntoRows(problem);
  Matrix &a = problem.of[kA], &b = problem.of[kB], &c = problem.of[kC];
  // One column would fill one lane in each vector, so that is better as a row too.
  const bool by_columns =
      problem.n == 1 ? problem.m > 1 : c.has_dense_cols() && !c.has_dense_rows();
  if (problem.packed_width == 0 && by_columns) Transpose(problem);

  // A line of one element is dense.
  if (problem.k == 1) {
    a.col_stride = a.element();
    b.row_stride = b.element();
  }
  if (problem.n == 1) {
    b.col_stride = b.element();
    c.col_stride = c.element();
  }
}

bool SuitsDots(const Device& device, const Problem& p, int64_t batches) {
  const Matrix &a = p.of[kA], &b = p.of[kB];
  return p.m == 1 && p.n < Min(batches, 8) && p.k > 0 && p.packed_width == 0 && !p.is_integer() &&
         a.dtype == b.dtype && a.has_dense_rows() && b.has_dense_cols() &&
         thin::kBuilds[device.isa]->kernels.For(b.dtype).dots.multiply != nullptr;
}

void RestateAsDots(const Device& device, Problem& p) {
  if (!SuitsDots(device, p, p.batches.innermost().extent)) return;
  auto [extent, strides] = p.batches.innermost();
  p.is_dots = true;
  p.a_skew = std::exchange(strides[kA], 0);
  for (size_t role = kB; role < kOwnRoles; ++role) std::swap(p.of[role].col_stride, strides[role]);
  DropInnermost(p.batches);
  p.batches.Push(std::exchange(p.n, extent), strides);
}

}  // namespace lw_internal::gemm
