// The loops around the kernels within one unit of a direct convolution.
#include <algorithm>
#include <cstring>

#include "core/call.h"
#include "ops/conv/fp/copies.h"
#include "ops/conv/fp/plan.h"

namespace lw_internal::conv::fp {
namespace {

class Unit {
 public:
  Unit(const Layer& layer, const Plan& plan, const Block& block, const Phase& phase,
       const Pixel& corner, char* scratch)
      : layer_(layer),
        plan_(plan),
        phase_(phase),
        scratch_(scratch),
        group_(block.batch / layer.phases()),
        first_(group_ * plan.outputs + block.col),
        count_(block.cols),
        depth_(phase.rows.taps * phase.cols.taps * plan.inputs),
        corner_(corner),
        extents_{Min(plan.box.image, layer.batch - corner.image),
                 Min(plan.box.row, phase.rows.outputs - corner.row),
                 Min(plan.box.col, phase.cols.outputs - corner.col)},
        rows_(phase.rows, corner.row, extents_.row),
        cols_(phase.cols, corner.col, extents_.col),
        writer_(plan.helpers, layer, plan.writer, scratch) {}

  void Run() {
    writer_.SetChannels(first_, count_);
    writer_.SetPixels(phase_, corner_, extents_);
    if (depth_ == 0) {
      const Outputs outputs = writer_.For(true, false);
      std::fill_n(outputs.sums, writer_.rows() * outputs.pitch, 0);
      return writer_.FinishSums();
    }
    if (plan_.is_planar) return RunPlanar();
    plan_.is_depthwise ? RunDepthwise() : RunProduct();
    writer_.Finish();
  }

 private:
  template <class T>
  T* Part(int64_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }

  /// Makes `source_` a copy of the box's inputs.
  void UsePatch(int64_t first, int64_t count, int64_t repeats) {
    const int64_t pitch = plan_.PitchFor(count_), line = 4 * cols_.size() * pitch;
    CopyPatch(plan_.helpers.copies, layer_, corner_.image, extents_.image, rows_, cols_,
              {first, count, repeats, pitch}, Part<float>(plan_.patch));
    source_ = {Part<char>(plan_.patch), LW_F32, {rows_.size() * line, line, 4 * pitch, 4}};
    has_patch_ = true;
  }
  void UseX(int64_t first) {
    source_ = layer_.of[kA];
    source_.data = source_.At({corner_.image, 0, 0}, first).data;
  }

  /// Where an output of the box finds a tap in `source_`, along the rows or the columns.
  int64_t RowOf(int64_t i, int64_t tap) const {
    return has_patch_ ? i * rows_.output_step() + rows_.TapPlace(tap)
                      : phase_.rows.Input(corner_.row + i, tap);
  }
  int64_t ColOf(int64_t i, int64_t tap) const {
    return has_patch_ ? i * cols_.output_step() + cols_.TapPlace(tap)
                      : phase_.cols.Input(corner_.col + i, tap);
  }

  WeightBlock ChainAt(int64_t k) const {
    return {k, Min(kChainLength, depth_ - k), first_, count_};
  }

  Panels PanelsOf(const WeightBlock& chain) const {
    const Panels panels = PanelsInPlace(layer_.filter, phase_, chain);
    if (panels.data != nullptr) return panels;
    return CopyPanels(plan_.helpers.copies, layer_.filter, phase_, chain, Part<char>(plan_.panels),
                      chain.depth * kLineBytes);
  }

  void RunProduct() {
    const Image& x = layer_.of[kA];
    const bool in_place = x.dtype == LW_F32 && (x.strides[3] == 4 || plan_.inputs == 1) &&
                          !rows_.has_padding() && !cols_.has_padding();
    in_place ? UseX(group_ * plan_.inputs) : UsePatch(group_ * plan_.inputs, plan_.inputs, 1);
    Product product = {};
    product.rows = writer_.rows();
    product.a_rows = ListPixels();
    for (int64_t k = 0; k < depth_; k += kChainLength) {
      const WeightBlock chain = ChainAt(k);
      const bool is_last = k + chain.depth == depth_;
      product.steps = chain.depth;
      product.step_offsets = ListSteps(chain);
      product.b = PanelsOf(chain);
      const Panels next =
          PanelsInPlace(layer_.filter, phase_, ChainAt(is_last ? 0 : k + chain.depth));
      plan_.helpers.Multiply(product, writer_.For(k == 0, is_last), next.data, scratch_);
    }
  }

  /// Every place in the patch gets a sum, and those that are outputs are picked out.
  void RunPlanar() {
    UsePatch(group_ * plan_.inputs, plan_.inputs, 1);
    const int64_t height = rows_.size(), width = cols_.size(), pitch = plan_.plane_pitch;
    char* const planes = Part<char>(plan_.planes);
    plan_.helpers.copies.pack({source_.data, 4, source_.strides[2], LW_F32}, plan_.inputs,
                              extents_.image * height * width, pitch, 1, false, planes);
    source_ = {planes, LW_F32, {4 * height * width, 4 * width, 4, 4 * pitch}};
    const int64_t last =
        source_.Offset({extents_.image - 1, extents_.row - 1, extents_.col - 1}) / 4;
    Planes p = {source_.At({0, RowOf(0, 0), ColOf(0, 0)}, 0).data,
                nullptr,
                nullptr,
                0,
                last + 1,
                count_,
                Part<float>(plan_.plane_sums),
                pitch,
                false};
    for (int64_t k = 0; k < depth_; k += kChainLength, p.accumulates = true) {
      const WeightBlock chain = ChainAt(k);
      p.steps = chain.depth;
      p.step_offsets = ListSteps(chain);
      p.weights = PanelsOf(chain).data;
      plan_.helpers.kernels.multiply_planes(p);
    }
    const Outputs to = writer_.For(true, false);
    for (int64_t line = 0; line < extents_.image * extents_.row; ++line) {
      const float* const from =
          p.sums + (line / extents_.row * height + line % extents_.row) * width;
      float* const sums = to.sums + line * extents_.col * to.pitch;
      for (int64_t output = 0; output < count_; ++output) {
        for (int64_t col = 0; col < extents_.col; ++col)
          sums[col * to.pitch + output] = from[output * pitch + col];
      }
    }
    writer_.FinishSums();
  }

  /// Each pixel's first tap.
  const char* const* ListPixels() const {
    const char** const list = Part<const char*>(plan_.pointers);
    const char** next = list;
    const int64_t cols = extents_.col;
    const int64_t step = cols > 1 ? (ColOf(1, 0) - ColOf(0, 0)) * source_.strides[2] : 0;
    for (int64_t image = 0; image < extents_.image; ++image) {
      for (int64_t row = 0; row < extents_.row; ++row) {
        const char* first = source_.At({image, RowOf(row, 0), ColOf(0, 0)}, 0).data;
        for (int64_t col = 0; col < cols; ++col) *next++ = first + col * step;
      }
    }
    std::fill_n(next, kSpareRows, next[-1]);
    return list;
  }

  /// From a pixel's first tap to each k of a chain.
  const int64_t* ListSteps(const WeightBlock& chain) const {
    auto* const list = Part<int64_t>(plan_.offsets);
    const int64_t tap = chain.k / plan_.inputs;
    int64_t row = tap / phase_.cols.taps, col = tap % phase_.cols.taps;
    for (int64_t done = 0, input = chain.k % plan_.inputs; done < chain.depth; input = 0) {
      const int64_t first =
          source_.Offset({0, RowOf(0, row) - RowOf(0, 0), ColOf(0, col) - ColOf(0, 0)});
      for (const int64_t end = Min(chain.depth, done + plan_.inputs - input); done < end;)
        list[done++] = first + source_.strides[3] * input++;
      if (++col == phase_.cols.taps) col = 0, ++row;
    }
    return list;
  }

  void RunDepthwise() {
    const Image& x = layer_.of[kA];
    const int64_t repeats = plan_.outputs / layer_.groups;
    const bool in_place = x.dtype == LW_F32 && x.strides[3] == 4 && repeats == 1 &&
                          count_ % plan_.helpers.kernels.lanes() == 0;
    in_place ? UseX(first_) : UsePatch(first_, count_, repeats);
    std::fill_n(Part<float>(plan_.zeros), plan_.partition.nc, 0);
    const int64_t height = phase_.rows.taps, width = phase_.cols.taps;
    const auto offset = [&](int64_t place, int64_t extent, int axis) {
      return place >= 0 && place < extent ? place * source_.strides[axis] : kPadding;
    };
    int64_t *const rows = Part<int64_t>(plan_.pointers), *const cols = Part<int64_t>(plan_.offsets);
    const int64_t last_row = has_patch_ ? rows_.size() : layer_.rows.inputs,
                  last_col = has_patch_ ? cols_.size() : layer_.cols.inputs;
    for (int64_t i = 0; i < RoundUp(extents_.col, 4); ++i) {
      for (int64_t tap = 0; tap < width; ++tap)
        cols[i * width + tap] = offset(ColOf(i, tap), last_col, 2);
    }
    const bool is_dense =
        height == 3 && width == 3 && phase_.cols.stride == 1 && phase_.cols.dilation == 1;
    DepthwiseRow r = {nullptr,  Part<char>(plan_.zeros),
                      rows,     cols,
                      0,        extents_.col,
                      height,   width,
                      is_dense, 0,
                      0,        {}};
    for (; r.first_tap < depth_; r.first_tap += kChainLength) {
      const WeightBlock chain = ChainAt(r.first_tap);
      r.taps = chain.depth;
      r.weights = PanelsOf(chain);
      const Outputs outputs = writer_.For(chain.k == 0, chain.k + chain.depth == depth_);
      for (int64_t line = 0; line < extents_.image * extents_.row; ++line) {
        r.x = source_.At({line / extents_.row, 0, 0}, 0).data;
        r.first_row = line * extents_.col;
        for (int64_t tap = 0; tap < height; ++tap)
          rows[tap] = offset(RowOf(line % extents_.row, tap), last_row, 1);
        plan_.helpers.kernels.depthwise(r, outputs);
      }
    }
  }

  const Layer& layer_;
  const Plan& plan_;
  const Phase& phase_;
  char* scratch_;
  int64_t group_, first_, count_;  // The last two are output channels.
  int64_t depth_;
  Pixel corner_, extents_;
  PatchAxis rows_, cols_;
  Writer writer_;
  Image source_;  // The patch, or x from the box's first image and channel.
  bool has_patch_ = false;
};

}  // namespace

lw_status RunDirect(const Call& call, const Layer& layer) {
  const Plan plan(call.device(), layer);
  return plan.scratch.Run(
      call.op(), call.device(), plan.partition, [&](int64_t unit, char* scratch) {
        const int64_t batches = plan.partition.batches;
        // With so few weights, it is x that should stay in cache from one phase to the next.
        if (plan.is_planar)
          unit = unit % batches * (plan.partition.units() / batches) + unit / batches;
        const Block block = plan.partition.At(unit, true);
        const Phase phase = layer.PhaseAt(block.batch % layer.phases());
        const int64_t line = block.row / plan.boxes.col;
        const Pixel corner = {line / plan.boxes.row * plan.box.image,
                              line % plan.boxes.row * plan.box.row,
                              block.row % plan.boxes.col * plan.box.col};
        // Later phases may have one output less than the first.
        if (corner.row < phase.rows.outputs && corner.col < phase.cols.outputs)
          Unit(layer, plan, block, phase, corner, scratch).Run();
      });
}

}  // namespace lw_internal::conv::fp
