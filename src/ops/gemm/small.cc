#include "core/parallel.h"
#include "ops/gemm/kernel.h"
#include "ops/gemm/plan.h"

namespace lw_internal::gemm {

bool RunSmallOnCpu(const Device& device, const SmallProblem& p) {
  const Kernels& kernels = SelectKernels(device, kBuilds);
  const Method& method = p.a.dtype == LW_F32 ? kernels.f32 : kernels.f64;
  const TileShape tile = method.tile_shape();
  const int64_t word = p.a.element(), line = tile.cols * word;
  const bool packed = p.packed_width != 0;
  if (packed ? p.packed_width != tile.cols : p.n < tile.lanes) return false;
  // A ragged end overlaps the columns before it, and gives them the same sums again.
  const int64_t tail = ((p.n & (tile.cols - 1)) + tile.lanes - 1) & -tile.lanes;
  const bool narrow = tail > p.n;
  // Two passes of single vectors are bound by latency, so a padded copy of b soon pays.
  if (!packed && narrow && p.m * p.k > 4096) return false;
  if (TaskCount(device, p.m * p.n * p.k, kMinTaskWork) > 1) return false;
  if (device.dry_run) return true;

  Fetcher none;
  Strip strip = {.rows = 0,
                 .cols = 0,
                 .steps = p.k,
                 .a = nullptr,
                 .a_stride = p.a.row_stride,
                 .b = nullptr,
                 .b_stride = packed ? line : p.b.row_stride,
                 .b_tile_stride = packed ? line * p.k : line,
                 .carried = nullptr,
                 .carried_stride = 0,
                 .sums = nullptr,
                 .sums_stride = p.c.row_stride,
                 .accumulate = false,
                 .fetcher = &none};
  const auto multiply = [&](int64_t row, int64_t col, int64_t cols) {
    strip.cols = cols;
    strip.b = p.b.data + col * word;
    strip.sums = p.c.At(row, col);
    method.multiply(strip);
  };
  const bool ragged = !packed && (p.n & (tile.lanes - 1)) != 0;
  const int64_t last = narrow ? tile.lanes : tail;
  const int64_t whole = !ragged ? p.n : p.n & -(narrow ? tile.lanes : tile.cols);
  ForEachUnit(device, 1, 1, [&](int64_t, int64_t) {
    for (int64_t row = 0; row < p.m; row += strip.rows) {
      strip.rows = StripRows(tile, p.m - row);
      strip.a = p.a.At(row, 0);
      multiply(row, 0, whole);
      if (ragged) multiply(row, p.n - last, last);
    }
  });
  return true;
}

}  // namespace lw_internal::gemm
