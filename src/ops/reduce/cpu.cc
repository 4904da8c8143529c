// Sharing reductions and pooling between tasks.
#include "ops/reduce/cpu.h"

#include "core/parallel.h"
#include "core/scratch.h"
#include "ops/reduce/worker.h"

namespace lw_internal::reduce {
namespace {

using tile::Pixel;

/// The work of one result, for `SplitItems`, which multiplies it by their count.
int64_t WorkOfEach(int64_t count, int64_t elements) {
  return Min(elements / 2 + 1, kMaxSpan / count);
}

/// For few results, each of many parts. A part is a block or a piece.
lw_status RunByParts(const Call& call, const Kernels& kernels, const Problem& p, int64_t part) {
  const int64_t outputs = p.outputs.count(), parts = CeilDiv(p.elements.count(), part);
  const Split split = SplitItems(call.device(), parts, WorkOfEach(parts, outputs * part));
  const Room room(outputs, p.elements.count());
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(split.tasks * room.bytes) +
                         static_cast<uint64_t>(parts * outputs) * sizeof(Total)));
  if (call.device().dry_run) return LW_OK;
  char* const all = static_cast<char*>(scratch.data());
  auto* const totals = reinterpret_cast<Total*>(all + split.tasks * room.bytes);
  ForEachRange(call.device(), split, [&](int64_t task, int64_t begin, int64_t end) {
    Worker worker(kernels, p, room, all + task * room.bytes);
    for (int64_t i = begin; i < end; ++i) worker.TotalPart(i * part, part, totals + i * outputs);
  });
  const DefaultFloatMode mode;
  const int64_t in_piece = kPiece / part;
  for (int64_t output = 0; output < outputs; ++output) {
    Total total = TotalOfNone(p.kind);
    for (int64_t first = 0; first < parts; first += in_piece) {
      Total piece = totals[first * outputs + output];
      for (int64_t i = first + 1; i < Min(first + in_piece, parts); ++i)
        piece = Combine(p.kind, piece, totals[i * outputs + output]);
      total = Combine(p.kind, total, piece);
    }
    WriteTotal(total, p.divisor, p.y, p.y_type, p.outputs.At(output)[1]);
  }
  return LW_OK;
}

/// Calls `body(scratch, begin, end)` for each range of `split`.
template <class Body>
lw_status RunRanges(const Call& call, const Split& split, const Room& room, const Body& body) {
  Scratch scratch(call.op(), call.device());
  LW_TRY(scratch.Reserve(static_cast<uint64_t>(split.tasks * room.bytes)));
  if (call.device().dry_run) return LW_OK;
  ForEachRange(call.device(), split, [&](int64_t task, int64_t begin, int64_t end) {
    body(static_cast<char*>(scratch.data()) + task * room.bytes, begin, end);
  });
  return LW_OK;
}

/// The reduction that gives a box of outputs whose windows are alike.
Problem Region(const Pooling& p, const Pixel& corner, const Pixel& end) {
  const Taps down = p.rows.TapsOf(corner.row), across = p.cols.TapsOf(corner.col);
  Problem region = {p.kind, p.x.At({corner.image, down.input, across.input}, 0).data,
                    p.y.At(corner, 0).data, p.x.dtype, p.y.dtype};
  // A step is only taken where there is room for it, and only then is its product within range.
  const auto x_stride = [&](int axis, int64_t extent, int64_t step) {
    return extent > 1 ? p.x.strides[axis] / ElementBytes(p.x.dtype) * step : 0;
  };
  region.elements.Push(down.count, {x_stride(1, down.count, p.rows.dilation)});
  region.elements.Push(across.count, {x_stride(2, across.count, p.cols.dilation)});
  const int64_t shape[] = {end.image - corner.image, end.row - corner.row, end.col - corner.col,
                           p.channels};
  lw_tensor view = lw_dense_tensor(nullptr, p.x.dtype, 4, shape);
  const int64_t steps[] = {1, p.rows.stride, p.cols.stride, 1};
  for (int axis = 0; axis < 4; ++axis)
    view.strides[axis] = x_stride(axis, view.shape[axis], steps[axis]);
  ForEachAxisInMemoryOrder(view, [&](int axis) {
    region.outputs.Push(view.shape[axis],
                        {view.strides[axis], p.y.strides[axis] / ElementBytes(p.y.dtype)});
  });
  if (p.kind == Kind::kSum) region.divisor = down.counted * across.counted;
  return region;
}

}  // namespace

lw_status RunOnCpu(const Call& call, const Problem& p) {
  const Device& device = call.device();
  const Kernels& kernels = SelectKernels(device, kBuilds);
  const int64_t outputs = p.outputs.count(), length = p.elements.count();
  const int64_t work = WorkOfEach(outputs, length), tasks = MostTasks(device, outputs * work);
  const bool along = RunsAlong(p);
  // Across, a range's rows should be long enough to stream.
  const int64_t granule = along ? 1 : Min(kMostCols, RoundUp(CeilDiv(outputs, tasks), 16));
  const int64_t part = length > 8 * kPiece ? kPiece : kSumBlock;
  const int64_t ranges = Max(outputs / (along ? 4 : kMostCols / 2), 1);
  if (tasks > ranges && CeilDiv(length, part) >= Min(tasks, 2 * ranges + 1) && length > part)
    return RunByParts(call, kernels, p, part);
  const Room room(outputs, length);
  return RunRanges(call, SplitItems(device, outputs, work, granule), room,
                   [&](char* scratch, int64_t begin, int64_t end) {
                     Worker(kernels, p, room, scratch).Run(begin, end);
                   });
}

lw_status PoolOnCpu(const Call& call, const Pooling& p) {
  const int64_t height = p.rows.outputs, width = p.cols.outputs, lines = p.batch * height;
  if (p.rows.EndOfLike(0) == height && p.cols.EndOfLike(0) == width)
    return RunOnCpu(call, Region(p, {}, {p.batch, height, width}));
  const Kernels& kernels = SelectKernels(call.device(), kBuilds);
  const Room room(p.outputs(), p.longest());
  const int64_t work = WorkOfEach(lines, SaturatingProduct(width * p.channels, p.longest() + 1));
  // So few lines at a time that the regions at their ends find x in cache.
  const int64_t band = p.x.strides[3] <= p.x.strides[2] ? CeilDiv(1 << 16, work) : height;
  return RunRanges(call, SplitItems(call.device(), lines, work), room,
                   [&](char* scratch, int64_t line, int64_t end) {
                     for (int64_t rows = 0; line < end; line += rows) {
                       const int64_t image = line / height, row = line % height;
                       rows = std::min({p.rows.EndOfLike(row) - row, end - line, band});
                       for (int64_t col = 0; col < width; col = p.cols.EndOfLike(col)) {
                         const Problem region = Region(
                             p, {image, row, col}, {image + 1, row + rows, p.cols.EndOfLike(col)});
                         Worker(kernels, region, room, scratch).Run(0, region.outputs.count());
                       }
                     }
                   });
}

}  // namespace lw_internal::reduce
