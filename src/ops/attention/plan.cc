#include "ops/attention/plan.h"

#include "ops/attention/mask.h"
#include "tile/thin.h"

namespace lw_internal::attention {
namespace {

const tile::floats::Kernels& FloatsOf(const Device& device) {
  return tile::floats::kBuilds[device.isa]->kernels;
}

/// Narrower heads are bound by latency, not by memory.
constexpr int64_t kWidthToPrefetch = 32;

bool IsOneRun(const tile::Matrix& rows, int64_t width) {
  return rows.has_dense_rows() && rows.row_stride == width * rows.element();
}

/// What the kernels must be able to read. Any that takes the cache's floats takes gathered ones.
tile::Matrix AsRead(const Heads& cache, int64_t width) {
  return cache.first.dtype == LW_U8 ? Gathered(cache, width) : cache.first;
}

/// Null if these keys must be copied. With few rows, that would cost as much as the product.
const tile::MicroKernel* KernelInPlace(const Device& device, const tile::Matrix& keys) {
  const tile::MicroKernel& kernel =
      tile::thin::kBuilds[device.isa]->kernels.For(keys.dtype).columns;
  return kernel.multiply != nullptr && keys.has_dense_rows() ? &kernel : nullptr;
}

const tile::MicroKernel* OuterFor(const Device& device, const Problem& p, const Heads& cache) {
  return tile::outer::Choose(device, {p.rows(), p.keys, Min(p.width, p.value_width)}, LW_F32,
                             AsRead(cache, 0).dtype);
}

tile::Reading OuterReading(const Device& device, const Problem& p, const Heads& cache) {
  const lw_dtype dtype = AsRead(cache, 0).dtype;
  tile::Reading reading(FloatsOf(device), FloatsOf(device).For(dtype), dtype, false);
  reading.UseOuter(*OuterFor(device, p, cache));
  return reading;
}

tile::Partition ChooseBlocks(const Device& device, const Problem& p, int64_t tasks, bool shares,
                             const tile::MicroKernel* outer, int64_t row_floats) {
  const int64_t heads = p.batch * p.key_heads, rows = p.rows();
  const tile::MicroKernel* own = shares ? KernelInPlace(device, AsRead(p.k, p.width)) : outer;
  const int64_t mr = (own != nullptr ? *own : FloatsOf(device).f32).shape().mr;
  if (shares || rows <= mr) return {heads, rows, 1, Min(rows, mr), 1, CeilDiv(rows, mr), 1, tasks};
  const int64_t most_rows =
      std::clamp<int64_t>(device.tuning->attention_rows_bytes / 4 / row_floats, mr, 1024);
  // Each cut packs the keys again, so a block keeps at least four tiles.
  tile::Side side = {rows, mr, CeilDiv(rows, most_rows),
                     Min(CeilDiv(8 * tasks, heads), rows / (4 * mr))};
  // Causal blocks differ in cost, so tasks that share a head need many to finish together.
  if (p.causal && tasks > heads) side.fewest = Max(side.fewest, side.most);
  return tile::Divide(heads, side, {}, tasks, tile::Prefer::kRows);
}

tile::Reading ReadingOfKeys(const Device& device, const tile::Matrix& keys, int64_t rows) {
  const tile::MicroKernel* kernel = KernelInPlace(device, keys);
  const bool in_place = kernel != nullptr && rows <= kernel->shape().mr;
  return {FloatsOf(device), in_place ? *kernel : FloatsOf(device).For(keys.dtype), keys.dtype,
          in_place};
}

tile::Reading ReadingOfValues(const Device& device, const tile::Matrix& values, int64_t width,
                              int64_t rows) {
  const tile::floats::Kernels& floats = FloatsOf(device);
  // A row that does not fill the wide tile would go by narrow ones, each waiting for its own
  // chains.
  const tile::MicroKernel& thin = tile::thin::kBuilds[device.isa]->kernels.For(values.dtype).rows;
  const tile::TileShape tile = floats.f32.shape();
  if (rows == 1 && width > tile.nr && width % tile.wide_nr != 0 && thin.multiply != nullptr &&
      IsOneRun(values, width))
    return {floats, thin, values.dtype, true};
  const bool in_place = rows <= 3 * device.tuning->stream_rows && values.has_dense_rows();
  return {floats, in_place ? floats.ForRows(values.dtype) : floats.For(values.dtype), values.dtype,
          in_place};
}

}  // namespace

Plan::Plan(const Device& device, const Problem& p, int64_t tasks, bool shares)
    : kernels(SelectKernels(device, kBuilds)),
      query_pitch(RoundUp(p.width + 1, kPadding)),
      out_pitch(RoundUp(p.value_width, kPadding)),
      outer(shares ? nullptr : OuterFor(device, p, p.k)),
      partition(ChooseBlocks(device, p, tasks, shares, outer, query_pitch + out_pitch)),
      keys(outer != nullptr ? OuterReading(device, p, p.k)
                            : ReadingOfKeys(device, AsRead(p.k, p.width), partition.mc)),
      values(outer != nullptr ? OuterReading(device, p, p.v)
                              : ReadingOfValues(device, AsRead(p.v, p.value_width), p.value_width,
                                                partition.mc)),
      is_far(keys.in_place && values.in_place && !MayGather(p, p.k) && !MayGather(p, p.v) &&
             IsOneRun(p.v.first, p.value_width) && p.value_width >= kWidthToPrefetch &&
             SaturatingProduct(p.batch * p.key_heads * p.keys, p.v.first.row_stride) >
                 device.tuning->far_bytes) {
  const int64_t rows = partition.mc, block = Min(p.keys, kKeyBlock), mr = Min(rows, keys.tile.mr);
  gathered_keys = scratch.Take(MayGather(p, p.k) ? block * Gathered(p.k, p.width).row_stride : 0);
  gathered_values =
      scratch.Take(MayGather(p, p.v) ? block * Gathered(p.v, p.value_width).row_stride : 0);
  key_panels = scratch.Take(keys.BufferBytes(p.width, block));
  value_panels = scratch.Take(values.BufferBytes(block, p.value_width));
  queries = scratch.Take(4 * rows * query_pitch);
  so_far = scratch.Take(4 * rows * out_pitch);
  maxima = scratch.Take(4 * rows);
  sums = scratch.Take(4 * rows);
  overflows = scratch.Take(rows);
  sights = scratch.Take(rows * int64_t{sizeof(Sight)});
  scores = scratch.Take(4 * mr * kScorePitch);
  chains = scratch.Take(4 * mr * out_pitch);
  room =
      scratch.Take(outer != nullptr ? tile::outer::RoomBytes(4 * Max(query_pitch, block + 1)) : 0);
}

}  // namespace lw_internal::attention
