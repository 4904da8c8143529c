#include "cuda/elements.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/resize/blend.h"
#include "ops/resize/problem.h"

namespace lw_internal::resize {

lw_status RunOnCuda(const Call& call, const Problem& p) {
  const int64_t count = p.batch * p.rows.outputs * p.cols.outputs * p.channels;
  return ForEachOnGpu(call, count, [=] __device__(int64_t i) {
    const tile::Pixel pixel = PixelAt(p.rows, p.cols, i / p.channels);
    const int64_t channel = i % p.channels;
    const Neighbours rows = p.NeighboursOf(p.rows, pixel.row),
                     cols = p.NeighboursOf(p.cols, pixel.col);
    const auto corner = [&](int which) {
      const tile::Pixel at = {pixel.image, which < 2 ? rows.first : rows.second,
                              which % 2 == 0 ? cols.first : cols.second};
      return Splat(LoadFloat(p.x.At(at, channel).data, p.x.dtype));
    };
    F32 value = corner(0);
    if (p.mode == LW_LINEAR) value = BlendCorners(corner, Splat(cols.weight), Splat(rows.weight));
    StoreFloat(value.value, p.y.At(pixel, channel).data, p.y.dtype);
  });
}

}  // namespace lw_internal::resize
