#include "ops/conv/fp/patch.h"

#include <algorithm>
#include <utility>

#include "ops/conv/fp/copies.h"

namespace lw_internal::conv::fp {
namespace {

/// `count` pixels from `pixel` on, `step` columns apart.
void CopyRun(const floats::Kernels& copies, const Layer& layer, const Pixel& pixel, int64_t step,
             int64_t count, const Channels& c, float* to) {
  const int64_t width = layer.rows.Has(pixel.row) ? layer.cols.inputs : 0;
  const auto before = [&](int64_t col) {
    return Min(CeilDiv(Max(col - pixel.col, 0), step), count);
  };
  const int64_t begin = before(0), end = before(width);
  std::fill(to, to + begin * c.pitch, 0);
  std::fill(to + end * c.pitch, to + count * c.pitch, 0);
  if (begin == end) return;

  const Image& x = layer.of[kA];
  const int64_t first = c.first / c.repeats,
                distinct = CeilDiv(c.first + c.count, c.repeats) - first;
  Matrix from = x.At({pixel.image, pixel.row, pixel.col + begin * step}, first);
  from.row_stride = end - begin > 1 ? step * x.strides[2] : 0;
  CopyPixels(copies, from, end - begin, distinct, to + begin * c.pitch, c.pitch);
  for (int64_t i = begin; c.repeats > 1 && i < end; ++i) {
    float* const values = to + i * c.pitch;
    // Backwards, so that each value is read before its place is taken.
    for (int64_t source = distinct, stop = c.count; source-- > 0;) {
      const int64_t start = Max((first + source) * c.repeats - c.first, 0);
      std::fill(values + start, values + std::exchange(stop, start), values[source]);
    }
  }
}

}  // namespace

void CopyPatch(const floats::Kernels& copies, const Layer& layer, int64_t first_image,
               int64_t images, const PatchAxis& rows, const PatchAxis& cols,
               const Channels& channels, float* to) {
  const int64_t line = cols.size() * channels.pitch;
  for (int64_t image = first_image; image < first_image + images; ++image) {
    rows.ForEachRun([&](int64_t, int64_t top, int64_t down, int64_t height) {
      for (int64_t i = 0; i < height; ++i, to += line) {
        cols.ForEachRun([&](int64_t place, int64_t left, int64_t across, int64_t width) {
          CopyRun(copies, layer, {image, top + i * down, left}, across, width, channels,
                  to + place * channels.pitch);
        });
      }
    });
  }
}

}  // namespace lw_internal::conv::fp
