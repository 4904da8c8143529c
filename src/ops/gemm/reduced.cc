#include "ops/gemm/reduced.h"

#include <atomic>

#include "tile/bytes.h"

namespace lw_internal::gemm {
namespace {

/// A side is worth a look only if this many rows or columns of the other will read it.
constexpr int64_t kLeastUses = 12;

/// Most data that fails does so in its first piece.
bool IsReduced(const Device& device, Matrix m, int64_t rows, int64_t cols, uint8_t offset) {
  constexpr int64_t kPiece = 4096;
  if (!m.has_dense_rows()) {
    if (!m.has_dense_cols()) return false;
    m = m.Transposed();
    std::swap(rows, cols);
  }
  if (m.row_stride == cols) cols *= std::exchange(rows, 1);
  const auto is_reduced = bytes::kBuilds[device.isa]->kernels.is_reduced;
  if (!is_reduced(m.data, Min(cols, kPiece), offset)) return false;
  const int64_t pieces = CeilDiv(cols, kPiece);
  std::atomic<bool> all = true;
  ForEachRange(device, rows * pieces, Min(cols, kPiece) / 16 + 16, [&](int64_t begin, int64_t end) {
    for (int64_t i = Max(begin, 1); i < end && all.load(std::memory_order_relaxed); ++i) {
      const int64_t col = i % pieces * kPiece;
      if (!is_reduced(m.At(i / pieces, col), Min(kPiece, cols - col), offset)) all = false;
    }
  });
  return all;
}

bool IsReduced(const Device& device, const Problem& p) {
  const Matrix &a = p.of[kA], &b = p.of[kB];
  if (a.dtype == LW_U8 && p.n >= kLeastUses && IsReduced(device, a, p.m, p.k, 0)) return true;
  if (p.m < kLeastUses) return false;
  if (p.packed_width == 0) return IsReduced(device, b, p.k, p.n, b.dtype == LW_I8 ? 64 : 192);
  return IsReduced(device, {b.data, 0, 1, LW_I8}, 1, RoundUp(p.k, 4) * RoundUp(p.n, p.packed_width),
                   64);
}

}  // namespace

bool MayBeReduced(const Device& device, const Problem& p) {
  return p.is_integer() && bytes::kBuilds[device.isa]->kernels.reduced_bytes.multiply != nullptr &&
         p.batches.count() == 1 && Max(p.m, p.n) >= kLeastUses &&
         SaturatingProduct(p.m * p.n, p.k) >= 1 << 17;
}

lw_status RunIfReduced(const Device& device, const Helpers& helpers, Problem& problem) {
  // What a dry run reports must serve any data.
  const Plan usual(device, problem);
  problem.is_reduced = true;
  const Plan reduced(device, problem);
  Scratch scratch("gemm", device);
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(Max(usual.ScratchBytes(), reduced.ScratchBytes()))));
  if (device.dry_run) return LW_OK;
  RunBlocks(device, helpers, problem, IsReduced(device, problem) ? reduced : usual,
            static_cast<char*>(scratch.data()));
  return LW_OK;
}

}  // namespace lw_internal::gemm
