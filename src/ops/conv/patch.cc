// A patch is the part of x that one block of outputs reads, with its padding, in the form that
// steps want.
#include <algorithm>
#include <utility>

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
  int64_t each = p.filter.outputs / p.groups;  // The outputs in one of the filter's own groups.
  int64_t first_output = group * plan.group_outputs;
  int64_t outputs = Min(plan.group_outputs, p.filter.outputs - first_output);
  // The channels of x that those outputs read.
  int64_t first = first_output / each * scheme.inputs;
  int64_t channels = CeilDiv(first_output + outputs, each) * scheme.inputs - first;
  char* to = scratch + plan.patch;
  int64_t transformed = 0;  // Rows.
  bool valid = true;

  void Pad(int64_t positions) {
    const int64_t bytes = plan.pixel_bytes;
    if (scheme.method != kTable && scheme.method != kShorts) {
      to = std::fill_n(to, positions * bytes, static_cast<char>(scheme.zero - scheme.flip));
    } else {
      for (; positions > 0; --positions) to = std::copy_n(scratch + plan.padding, bytes, to);
    }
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
    const auto* from = reinterpret_cast<const uint8_t*>(x.At(start, first).data);
    const int64_t stride = pixels == 1 ? channels : step * x.strides[2],
                  all = p.groups * scheme.inputs;
    const int64_t readable = x.strides[2] == all ? (p.cols.inputs - start.col) * all - first : 0;
    Pixels run = {from, pixels, stride, channels, readable, to, plan.pixel_bytes};
    if ((x.strides[3] != 1 && all > 1) || (channels < kFewChannels && stride != channels))
      Gather(run);
    // Pixels with no gaps between them, in x or in the patch, are as one.
    const bool fills = channels * scheme.step_bytes == plan.pixel_bytes * scheme.channels;
    if (fills && run.stride == channels) run.channels *= std::exchange(run.pixels, 1);
    valid &= plan.kernels.prepare(scheme, run);
    to += pixels * plan.pixel_bytes;
  }

  /// Makes the run dense, by copying along its longer side.
  void Gather(Pixels& run) const {
    auto* dense = reinterpret_cast<uint8_t*>(scratch + plan.gathered);
    const int64_t stride = p.x.strides[3];
    for (int64_t i = 0; run.pixels > channels && i < channels; ++i)
      CopyStrided(run.first + i * stride, run.stride, dense + i, channels, run.pixels, 1);
    for (int64_t i = 0; run.pixels <= channels && i < run.pixels; ++i)
      CopyStrided(run.first + i * run.stride, stride, dense + i * channels, 1, channels, 1);
    run = {dense, run.pixels, channels, channels, plan.patch - plan.gathered, to, run.to_stride};
  }

  /// Turns the row that has just been written into Winograd's tiles, and makes room for the next.
  void TransformRow() {
    const Winograd& winograd = plan.winograd;
    const int64_t bytes = plan.pixel_bytes, tiles = plan.cols.outputs / winograd.outputs;
    Planes planes = plan.tile_inputs.In(scratch);
    planes.data += transformed++ * plan.tile_pitch;
    to = scratch + plan.patch;
    winograd.kernels->transform_inputs({to, bytes, tiles, planes, winograd.offsets});
    for (int64_t i = 0; scheme.method == kBytes && i < winograd.points(); ++i)
      std::fill_n(planes.data + i * planes.stride + tiles * bytes, bytes, winograd.offsets[i]);
  }

  /// Gives each lane its group's channels. The groups of a fold's pixels follow one another.
  void Spread(int64_t positions) const {
    Shuffle s;
    const int64_t bytes = scheme.step_bytes, vector = 4 * plan.tile.lanes, fold = plan.fold;
    int64_t from = 0, used = first_output % each;
    for (int64_t at = 0, last = -1; at < fold * outputs * bytes;) {
      if (last < 0 || from + bytes > s.from[last] + 16 || at == s.to[last] + vector) {
        last = s.pieces++;
        s.from[last] = from;
        s.to[last] = at;
      }
      for (int64_t i = from; i < from + bytes; ++i)
        s.indices[at++] = static_cast<uint8_t>(i - s.from[last]);
      if (++used == each) used = 0, from += scheme.inputs;
    }
    Pixels folds = {reinterpret_cast<const uint8_t*>(scratch + plan.patch),
                    CeilDiv(positions, fold),
                    fold * plan.pixel_bytes,
                    0,
                    0,
                    scratch + plan.spread,
                    fold * plan.position_stride};
    for (int64_t i = 0; i < scheme.steps; ++i, folds.first += bytes, folds.to += plan.step_stride)
      plan.kernels.spread(s, folds);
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
        if (plan.winograd) writer.TransformRow();
      }
    }
  }
  if (plan.spreads) writer.Spread(plan.Position(block.images.count, 0, 0));
  return writer.valid;
}

}  // namespace lw_internal::conv
