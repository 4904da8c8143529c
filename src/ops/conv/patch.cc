// A patch is the part of x that one block of outputs reads, with its padding, in the form that
// steps want.
#include <algorithm>
#include <cstring>

#include "core/strided.h"
#include "ops/conv/plan.h"

namespace lw_internal::conv {
namespace {

struct PatchWriter {
  const Plan& plan;
  int64_t group;
  char* scratch;

  const Problem& p = plan.problem;
  const Scheme& scheme = plan.scheme;
  bool depthwise = scheme.method == kDepthwise;
  // Depthwise, these channels count outputs, and each input has `repeats` of them.
  int64_t first = group * (depthwise ? plan.group_outputs : p.filter.inputs);
  int64_t channels =
      depthwise ? Min(plan.group_outputs, p.filter.outputs - first) : p.filter.inputs;
  int64_t repeats = depthwise ? p.filter.outputs / p.groups : 1;
  char* to = scratch + plan.patch;
  bool valid = true;

  void Pad(int64_t positions) {
    for (; positions > 0; --positions, to += plan.pixel_bytes)
      std::memcpy(to, scratch + plan.padding, static_cast<size_t>(plan.pixel_bytes));
  }

  /// One run of positions from a row of x.
  void Run(int64_t image, int64_t row, int64_t col) {
    const int64_t length = plan.cols.run_length, step = plan.cols.input_step;
    if (!p.rows.Has(row)) return Pad(length);
    const int64_t begin = std::min(length, CeilDiv(Max(-col, 0), step));
    const int64_t end = std::clamp(CeilDiv(Max(p.cols.inputs - col, 0), step), begin, length);
    Pad(begin);
    if (end > begin) Convert({image, row, col + begin * step}, step, end - begin);
    Pad(length - end);
  }

  void Convert(const Pixel& start, int64_t step, int64_t pixels) {
    const Image& x = p.x;
    const auto* from = reinterpret_cast<const uint8_t*>(x.data + x.Offset(start));
    const int64_t stride = pixels == 1 ? 0 : step * x.strides[2], all = p.groups * p.filter.inputs;
    if (repeats > 1 || (x.strides[3] != 1 && all > 1)) {
      for (int64_t pixel = 0; pixel < pixels; ++pixel) Gather(from + pixel * stride);
      return;
    }
    const int64_t readable = x.strides[2] == all ? (p.cols.inputs - start.col) * all - first : 0;
    const int64_t filled = depthwise ? plan.pixel_bytes : scheme.steps * scheme.channels;
    // Pixels with no gaps between them, in x or in the patch, are as one.
    const int64_t joined = stride == channels && channels == filled ? pixels : 1;
    valid &= plan.kernels.prepare(scheme, {from + first, joined > 1 ? 1 : pixels, stride,
                                           channels * joined, readable, to, plan.pixel_bytes});
    to += pixels * plan.pixel_bytes;
  }

  void Gather(const uint8_t* pixel) {
    auto* dense = reinterpret_cast<uint8_t*>(scratch + plan.gathered);
    const int64_t stride = p.x.strides[3];
    if (repeats == 1) {
      CopyStrided(pixel + first * stride, stride, dense, 1, channels, 1);
    } else {
      for (int64_t i = 0, channel = first / repeats, used = first % repeats; i < channels; ++i) {
        dense[i] = pixel[channel * stride];
        if (++used == repeats) used = 0, ++channel;
      }
    }
    valid &= plan.kernels.prepare(
        scheme, {dense, 1, 0, channels, plan.patch - plan.gathered, to, plan.pixel_bytes});
    to += plan.pixel_bytes;
  }
};

}  // namespace

bool FillPatch(const Plan& plan, const PixelBlock& block, char* scratch) {
  const Problem& p = plan.problem;
  PatchWriter writer = {plan, block.group, scratch};
  for (int64_t image = 0; plan.pixel_bytes != 0 && image < block.images.count; ++image) {
    for (int64_t run = 0; run < plan.rows.runs; ++run) {
      int64_t row = p.rows.Input(block.rows.first, run);
      for (int64_t i = 0; i < plan.rows.run_length; ++i, row += plan.rows.input_step) {
        for (int64_t tap = 0; tap < plan.cols.runs; ++tap)
          writer.Run(block.images.first + image, row, p.cols.Input(block.cols.first, tap));
      }
    }
  }
  return writer.valid;
}

}  // namespace lw_internal::conv
