#include "ops/gemm/plan.h"

#include <algorithm>
#include <cstdlib>

#include "tile/bytes.h"
#include "tile/outer.h"
#include "tile/thin.h"
#include "tile/typed.h"

namespace lw_internal::gemm {
namespace {

// Packed bytes hold their columns' sums modulo 2^32, which is exact up to this k.
constexpr int64_t kExactPackedSums = int64_t{1} << 24;

// Shared copies may bring a task's scratch up to this.
constexpr int64_t kMostScratchBytes = int64_t{6} << 20;

int64_t BytesOfB(const Problem& p) { return SaturatingProduct(p.k * p.of[kB].element(), p.n); }

int64_t BytesOfAllB(const Problem& p) {
  return SaturatingProduct(BytesOfB(p),
                           p.batches.innermost().strides[kB] != 0 ? p.batches.count() : 1);
}

/// Whether b is row-major, and reading it from afar is most of the work.
bool StreamsRows(const Tuning& tuning, const Problem& p) {
  const Matrix& b = p.of[kB];
  return p.packed_width == 0 && !p.is_dots && b.has_dense_rows() && p.m <= tuning.thin_rows &&
         p.k > 16 && SaturatingProduct(p.k, std::abs(b.row_stride)) > tuning.near_bytes;
}

/// Null unless there is a kernel that takes a as it is, and panels of this width.
const MicroKernel* ForTypeOfA(const Device& device, const Problem& p, int64_t nr) {
  const lw_dtype a = p.of[kA].dtype, b = p.of[kB].dtype;
  const typed::Kernels& all = typed::kBuilds[device.isa]->kernels;
  const MicroKernel& bf16 = p.fast && all.fast_bf16.multiply != nullptr ? all.fast_bf16 : all.bf16;
  const MicroKernel& kernel = a == LW_U8 ? all.unsigned_bytes : a == LW_F16 ? all.f16 : bf16;
  const bool suits = a == LW_U8 || (a == b && ElementBytes(a) == 2);
  if (!suits || kernel.multiply == nullptr || kernel.shape().nr != nr) return nullptr;
  SelectKernels(device, typed::kBuilds);
  return &kernel;
}

/// The best of the vector kernels that read b in panels.
const MicroKernel& ForPanels(const Device& device, const Problem& p) {
  const lw_dtype b = p.of[kB].dtype;
  const MicroKernel& usual = ChooseMicroKernel(device, b);
  if (const MicroKernel* own = ForTypeOfA(device, p, usual.shape().nr)) return *own;
  const bytes::Kernels& bytes = bytes::kBuilds[device.isa]->kernels;
  if (p.is_reduced) return bytes.reduced_bytes;
  const MicroKernel& many =
      p.is_integer() ? bytes.many_bytes : floats::kBuilds[device.isa]->kernels.many_f16;
  const bool widens = (p.is_integer() || b == LW_F16) && many.multiply != nullptr &&
                      p.m > device.tuning->widening_rows &&
                      SaturatingProduct(Min(p.k, 512), p.n) >= 1 << 14;
  return widens ? many : usual;
}

Reading ChooseReading(const Device& device, const Problem& p) {
  const Tuning& tuning = *device.tuning;
  const Matrix& b = p.of[kB];
  const floats::Kernels& floats = floats::kBuilds[device.isa]->kernels;
  const thin::ByLayout& thin = thin::kBuilds[device.isa]->kernels.For(b.dtype);
  const MicroKernel& usual = ChooseMicroKernel(device, b.dtype);
  if (p.is_dots) return {floats, thin.dots, b.dtype, true};
  const bool is_packed_for_it =
      p.packed_width != 0 && p.packed_width == usual.shape().nr && !p.is_quantized();
  if (const MicroKernel* unit =
          outer::Choose(device, {p.m, p.n, p.k}, p.of[kA].dtype, b.dtype, p.fast)) {
    Reading reading(floats, usual, b.dtype, is_packed_for_it);
    reading.UseOuter(*unit);
    return reading;
  }
  if (p.packed_width != 0) return {floats, ForPanels(device, p), b.dtype, is_packed_for_it};

  if (const MicroKernel& own = thin.columns; b.has_dense_cols() &&
                                             (p.n == 1 || !b.has_dense_rows()) &&
                                             own.multiply != nullptr && p.m <= own.shape().mr) {
    return {floats, own, b.dtype, true};
  }
  // Up to a wide tile's width, the chains are better in registers.
  if (p.m == 1 && thin.rows.multiply != nullptr && StreamsRows(tuning, p) &&
      (p.is_integer() || (BytesOfAllB(p) > tuning.far_bytes && p.n > usual.shape().wide_nr))) {
    return {floats, thin.rows, b.dtype, true};
  }
  if (b.has_dense_rows() && b.dtype == LW_BF16 && p.m <= 2 * tuning.stream_rows)
    return {floats, floats.bf16_rows, b.dtype, true};
  // A copy pays for itself only if several tiles of rows read it, and b is not already near.
  if (b.has_dense_rows() && usual.interleave == 1 &&
      (p.m <= tuning.thin_rows || p.k <= 16 ||
       SaturatingProduct(p.k, std::abs(b.row_stride)) <= tuning.near_bytes))
    return {floats, usual, b.dtype, true};
  return {floats, ForPanels(device, p), b.dtype, false};
}

void ChooseStreaming(const Tuning& tuning, const Problem& p, Plan& plan) {
  plan.kc = plan.b.kernel->kc;
  plan.rows_of_b = 0;
  plan.is_thin = plan.b.tile.nr == plan.b.tile.lanes;
  plan.streams_rows = StreamsRows(tuning, p) && p.n >= 4 * plan.b.tile.nr;
  plan.prefetches = BytesOfAllB(p) > tuning.far_bytes && !p.is_quantized() &&
                    (!plan.b.in_place || p.m > tuning.stream_rows || plan.is_thin);
  if (!plan.streams_rows || !plan.b.in_place) return;
  // Rows that L3 holds arrive soon enough unasked, and more of them at once.
  const int64_t stride = std::abs(p.of[kB].row_stride);
  const bool in_l3 = BytesOfAllB(p) <= (plan.is_thin ? 16 : 6) * tuning.far_bytes;
  plan.prefetches &= !in_l3;
  if (plan.is_thin) return;
  if (p.m > 1 && (stride <= tuning.run_bytes / 4 ||
                  (!in_l3 && stride <= (p.m > tuning.stream_rows ? 3 : 1) * tuning.run_bytes))) {
    // Hardware follows one stream in each page, so it cannot foresee rows that share them.
    plan.rows_of_b = 32;
    plan.prefetches = !in_l3;
  } else if (p.n > plan.b.tile.wide_nr) {
    plan.rows_of_b = p.m <= (in_l3 ? 1 : 2) * tuning.stream_rows ? 8 : 16;
    plan.prefetches &= plan.rows_of_b == 16;
  }
}

int64_t MostCols(const Tuning& tuning, const Problem& p, const Plan& plan, int64_t depth) {
  const int64_t nr = plan.b.tile.nr;
  if (plan.rows_of_b != 0) return (p.m <= 2 * tuning.stream_rows ? 4 : 1) * tuning.most_nc;
  // Each column is read once, unless a row of ones follows.
  if (plan.is_thin && (plan.streams_rows || !plan.sums_b)) return 4 * tuning.most_nc;
  const bool along_k = p.packed_width != 0 || !p.of[kB].has_dense_rows();
  if (BytesOfB(p) > tuning.far_bytes && along_k && p.m <= tuning.thin_rows && p.k > plan.kc) {
    // Each panel, or each column, is a stream from memory, and hardware follows only so many.
    return p.packed_width != 0 && p.m <= tuning.stream_rows ? 4 * nr : nr;
  }
  const int64_t bytes = p.m > tuning.few_rows ? tuning.block_bytes : tuning.thin_block_bytes;
  const int64_t column = Max(plan.b.Steps(depth), 1) * plan.b.word * (plan.b.kernel->widen ? 2 : 1);
  return std::clamp(bytes / column & -nr, nr, tuning.most_nc);
}

Partition ChooseBlocks(const Device& device, const Problem& p, const Plan& plan, int64_t depth) {
  const Tuning& tuning = *device.tuning;
  const TileShape& tile = plan.b.tile;
  const int64_t batches = p.batches.count(), tasks = TasksFor(device, p);
  if (tasks == 1 && p.m <= tuning.most_mc / 3 && p.n <= 128 && p.k <= kChainLength)
    return {batches, p.m, p.n, p.m, (p.n + tile.nr - 1) & -tile.nr, 1, 1, 1};  // Without divisions.

  // Sums in scratch bound the rows. In i64 they take three times as much.
  const int64_t rows = p.needs_i64()    ? CeilDiv(p.m, tuning.most_mc / 3)
                       : plan.sums_in_c ? 1
                                        : CeilDiv(p.m, tuning.most_mc);
  int64_t cols = CeilDiv(p.n, MostCols(tuning, p, plan, depth));
  // While blocks stay wide, more of them cost little, and let a fast thread help a slow one.
  // Each reads a again. If that is from beyond L2, wider tiles use it up sooner, and need more.
  if (tasks > 1 && !(plan.streams_rows && plan.b.in_place)) {
    const bool is_far = SaturatingProduct(p.m, p.k * p.of[kA].element()) > tuning.block_bytes;
    cols = Max(cols,
               Min(CeilDiv(6 * tasks, batches * rows), p.n / Max(128, is_far ? 8 * tile.nr : 0)));
  }
  Side across = {p.n, p.m == 1 && plan.b.in_place ? tile.wide_nr : tile.nr, cols};
  if (plan.streams_rows && plan.b.in_place && BytesOfAllB(p) > tuning.far_bytes)
    across.most = CeilDiv(p.n, LeastCols(tuning, p));
  // A small b that is read in place costs nothing to share, and then cuts between rows keep tasks
  // out of each other's cache lines.
  const bool is_shared =
      !plan.b.needs_buffer() && plan.rows_of_b == 0 && BytesOfB(p) <= tuning.far_bytes;
  return Divide(batches, {p.m, tile.mr, rows, p.m / tile.mr}, across, tasks,
                is_shared ? Prefer::kRows : Prefer::kLongerSide);
}

bool IsInForm(lw_dtype dtype, Form form) {
  return (form == Form::kF32 && dtype == LW_F32) || form == Form::kF64 || form == Form::kHalves ||
         (form == Form::kUnsigned && dtype == LW_U8) || (form == Form::kSigned && dtype == LW_I8) ||
         form == Form::kOwn;
}

/// A copy for all costs a wait, and a trip through a shared cache. That pays where at least three
/// blocks would make it, and each is too small to hide it.
void ChooseSharing(const Problem& p, Plan& plan) {
  const Partition& cut = plan.partition;
  if (cut.tasks <= 2 || cut.batches > 1) return;
  const int64_t depths = CeilDiv(p.k, plan.kc);
  int64_t room = cut.tasks * kMostScratchBytes - plan.ScratchBytes();
  const auto take = [&](int64_t each, int64_t count) {
    const int64_t bytes = SaturatingProduct(SaturatingProduct(each, count), depths);
    return bytes > room ? 0 : (room -= bytes, bytes);
  };
  if (plan.b.needs_buffer() && plan.rows_of_b == 0 && cut.row_blocks > 2 && cut.mc < 512)
    plan.shared_b = take(plan.panel_bytes, cut.col_blocks);
  if ((plan.gathers_a || plan.converts_a) && plan.rows_of_b == 0 && cut.col_blocks > 2 &&
      cut.nc < 512 && p.m > 8)
    plan.shared_a = take(plan.a_stride, p.m);
}

}  // namespace

const MicroKernel& ChooseMicroKernel(const Device& device, lw_dtype b) {
  if (ElementBytes(b) == 1) return SelectKernels(device, bytes::kBuilds).bytes;
  return SelectKernels(device, floats::kBuilds).For(b);
}

int64_t TasksFor(const Device& device, const Problem& p) {
  if (device.parallel_for.threads == 1) return 1;
  // In f32 multiply-adds. Reading b takes as long as several rows would, and a narrow result as
  // long as a vector. Each output costs as much as a few steps.
  const int64_t rows = p.is_dots ? 16 : Max(p.m, 8),
                bytes = p.is_integer() ? 3 : ElementBytes(p.sum_type());
  const int64_t outputs = SaturatingProduct(p.batches.count() * Max(p.n, 8), rows);
  return TaskCount(device, SaturatingProduct(outputs, (p.k + 8) * bytes) / 4,
                   device.tuning->task_work);
}

int64_t LeastCols(const Tuning& tuning, const Problem& p) {
  // Longer runs would leave a usual layer too few tasks.
  if (StreamsRows(tuning, p)) return Min(tuning.run_bytes, 2048) / p.of[kB].element();
  if (p.packed_width == 0 && p.m <= tuning.stream_rows) return 16;
  return p.m <= 2 ? 64 : 32;
}

Plan::Plan(const Device& device, const Problem& p)
    : b(ChooseReading(device, p)), sum_bytes(ElementBytes(p.sum_type())) {
  const Tuning& tuning = *device.tuning;
  const MicroKernel& kernel = *b.kernel;
  const Matrix &a = p.of[kA], &c = p.of[kC];
  if (p.n <= b.tile.lanes) b.tile.mr = b.tile.tall_mr;
  ChooseStreaming(tuning, p, *this);
  const int64_t depth = Min(p.k, kc), steps = b.Steps(depth);
  batches_first = p.packed_width != 0
                      ? p.packed_k != p.k
                      : is_thin && p.batches.innermost().strides[kB] == p.k * p.of[kB].element();
  gathers_a = !a.has_dense_rows();
  a_shift = kernel.form == Form::kSigned && a.dtype == LW_U8     ? -128
            : kernel.form == Form::kUnsigned && a.dtype == LW_I8 ? 128
                                                                 : 0;
  needs_b_sums = a_shift != 0 || p.of[kAZero].present();
  sums_b = needs_b_sums && (p.packed_k != p.k || p.k > kExactPackedSums);
  sums_in_c = !p.may_read_c() && c.has_dense_rows() && c.element() == sum_bytes;
  has_epilogue = !sums_in_c || p.has_steps || needs_b_sums || p.of[kB].dtype == LW_U8 ||
                 c.dtype != p.sum_type();
  partition = ChooseBlocks(device, p, *this, depth);
  converts_a = !IsInForm(a.dtype, kernel.form) || (p.k & (kernel.interleave - 1)) != 0;
  // Rows that share their cache sets would be pushed out by b.
  converts_a |= !b.is_outer && a.row_stride % 2048 == 0 && p.m > tuning.thin_rows &&
                partition.nc >= 8 * b.tile.nr;

  // A column-major a is gathered 8 * mr rows at a time, so that each cache line is read once.
  const int64_t mc = partition.mc, row_of_sums = partition.nc * sum_bytes;
  a_rows =
      rows_of_b != 0 || !(gathers_a || converts_a) ? mc : Min(mc, (gathers_a ? 8 : 2) * b.tile.mr);
  a_stride = RoundUp(steps * kernel.a_bytes, 64) | 64;  // An odd count of cache lines.
  finish_rows = partition.nc > 128  ? b.tile.mr
                : partition.nc > 32 ? Max(epilogue::kMostRows, b.tile.mr)
                                    : kMostFinishRows;
  // With one block of k, those rows are finished before the next begin.
  sum_rows = sums_in_c ? 0 : p.k <= kc && rows_of_b == 0 ? Min(mc, finish_rows) : mc;

  panel_bytes = RoundUp(b.BufferBytes(depth, partition.nc), kAlignment);
  panels = scratch.Take(panel_bytes);
  gathered_a = scratch.Take(gathers_a ? a_rows * depth * a.element() : 0);
  converted_a = scratch.Take(converts_a ? a_rows * a_stride : 0);
  sums = scratch.Take(sum_rows * row_of_sums);
  chains = scratch.Take(
      rows_of_b != 0 || (is_thin && p.of[kB].has_dense_rows()) ? mc * (row_of_sums + 64) : 0);
  b_sums = scratch.Take(sums_b ? row_of_sums : 0);
  ones = scratch.Take(sums_b ? a_stride : 0);
  wide_sums = scratch.Take(p.needs_i64() ? (mc + 1) * 2 * row_of_sums : 0);
  room = scratch.Take(b.is_outer ? outer::RoomBytes(steps * kernel.a_bytes) : 0);
  ChooseSharing(p, *this);
}

}  // namespace lw_internal::gemm
