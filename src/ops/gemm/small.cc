#include "ops/gemm/small.h"

#include <cstdlib>

#include "core/parallel.h"
#include "ops/gemm/plan.h"

namespace lw_internal::gemm {
namespace {

constexpr int64_t kSmallBytes = 48 << 10, kCopyBytes = 8 << 10;

/// Rows come this many at a time, to the threads and to the epilogue.
constexpr int64_t kRowsAtOnce = 10 * epilogue::kMostRows;

[[gnu::always_inline]] inline bool IsSmall(const SmallProblem& p) {
  const lw_dtype dtype = p.c.dtype;
  if ((dtype != LW_F32 && dtype != LW_F64) || p.a.dtype != dtype || p.b.dtype != dtype ||
      p.k == 0 || p.k > kChainLength || !p.a.has_dense_rows() || !p.c.has_dense_rows()) {
    return false;
  }
  // Many rows repay a plan, unless each does little. One long column is better transposed.
  return p.n * p.k * p.c.element() <= kSmallBytes && (p.m <= 256 || p.n * p.k <= 256) &&
         (p.n > 1 || SaturatingProduct(p.m, p.k) <= 256);
}

class SmallProduct {
 public:
  [[gnu::always_inline]] SmallProduct(const Device& device, const SmallProblem& p)
      : p_(p),
        floats_(SelectKernels(device, floats::kBuilds)),
        kernel_(p.c.dtype == LW_F32 ? floats_.f32 : floats_.f64),
        tile_(kernel_.shape()),
        line_(tile_.nr * p.c.element()) {
    if (p.n <= tile_.lanes) tile_.mr = tile_.tall_mr;
  }

  /// Whether b can be read in place, or from a copy on the stack.
  [[gnu::always_inline]] bool ReadsB() const {
    if (p_.packed_width != 0) return p_.packed_width == tile_.nr;
    if (p_.b.has_dense_rows())
      return Min(std::abs(p_.b.row_stride), kSmallBytes + 1) * p_.k <= kSmallBytes;
    // A few rows are quicker by the kernels for columns, once b is worth their plan.
    const int64_t bytes = ((p_.n + tile_.nr - 1) & -tile_.nr) * p_.k * p_.c.element();
    return bytes <= (p_.m > 4 ? kCopyBytes : kCopyBytes / 4);
  }

  [[gnu::always_inline]] void Run(const char* a, char* b, char* c, int64_t rows) const {
    if (p_.packed_width != 0) return Multiply(a, {b, p_.n, line_, line_ * p_.k}, c, rows);
    if (p_.b.has_dense_rows())
      return Multiply(a, {b, p_.n, p_.b.row_stride, line_, false}, c, rows);
    CopyAndMultiply(a, b, c, rows);
  }

 private:
  [[gnu::always_inline]] void Multiply(const char* a, const Panels& b, char* c,
                                       int64_t rows) const {
    Prefetcher none;
    Product product;
    product.steps = p_.k;
    product.b = b;
    product.start = nullptr;
    product.a_stride = p_.a.row_stride;
    product.sums_stride = p_.c.row_stride;
    product.accumulate = false;
    product.prefetcher = &none;
    for (int64_t row = 0; row < rows; row += product.rows) {
      product.rows = NextRows(tile_, rows - row);
      product.a = a + row * product.a_stride;
      product.sums = c + row * product.sums_stride;
      kernel_.multiply(product);
    }
  }

  [[gnu::noinline]] void CopyAndMultiply(const char* a, char* b, char* c, int64_t rows) const {
    alignas(kAlignment) char copy[kCopyBytes];
    floats_.pack({b, p_.b.row_stride, p_.b.col_stride, p_.b.dtype}, p_.k, p_.n, tile_.nr, 1, false,
                 copy);
    Multiply(a, {copy, p_.n, line_, line_ * p_.k}, c, rows);
  }

  const SmallProblem& p_;
  const floats::Kernels& floats_;
  const MicroKernel& kernel_;
  TileShape tile_;
  int64_t line_;  // The bytes in one step of a panel.
};

}  // namespace

bool TrySmallOnCpu(const Device& device, const SmallProblem& p) {
  if (!IsSmall(p) || p.m > 256 || TaskCount(device, p.m * p.n * p.k, device.tuning->task_work) > 1)
    return false;
  const SmallProduct product(device, p);
  if (!product.ReadsB()) return false;
  if (device.dry_run) return true;
  const DefaultFloatMode mode;
  product.Run(p.a.data, p.b.data, p.c.data, p.m);
  return true;
}

bool TrySmallOnCpu(const Device& device, const Problem& p) {
  const SmallProblem each = {p.m, p.n, p.k, p.of[kA], p.of[kB], p.of[kC], p.packed_width};
  if (p.is_quantized() || p.is_dots || p.may_read_c() ||
      (p.packed_width != 0 && p.packed_k != p.k) || !IsSmall(each)) {
    return false;
  }
  const SmallProduct product(device, each);
  const int64_t pieces = CeilDiv(p.m, kRowsAtOnce), items = p.batches.count() * pieces,
                tasks = TasksFor(device, p);
  if (!product.ReadsB() || (tasks > 1 && items < 8 * tasks && items % tasks != 0)) return false;
  if (device.dry_run) return true;

  const auto finish = epilogue::kBuilds[device.isa]->kernels.finish;
  const auto run = [&](const Batches::Steps& batch, int64_t row, int64_t rows) {
    const Matrix c = p.Of(kC, batch).From(row, 0);
    product.Run(p.Of(kA, batch).At(row, 0), p.Of(kB, batch).data, c.data, rows);
    if (p.has_steps) finish({&p.epilogue, p.of, batch.data(), nullptr, row, 0, rows, p.n, c});
  };
  const Split split = {items, tasks, tasks == 1 ? items : CeilDiv(items, 8 * tasks)};
  ForEachRange(device, split, [&](int64_t, int64_t begin, int64_t end) {
    if (pieces == 1) {
      return p.batches.ForEachBatch(
          begin, end, 1, [&](const Batches::Steps& batch, int64_t) { run(batch, 0, p.m); });
    }
    for (int64_t item = begin; item < end; ++item) {
      const int64_t row = item % pieces * kRowsAtOnce;
      run(p.batches.At(item / pieces), row, Min(kRowsAtOnce, p.m - row));
    }
  });
  return true;
}

}  // namespace lw_internal::gemm
