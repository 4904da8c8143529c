// The loops around the micro-kernel within one unit: blocks of outputs, blocks of steps, and runs
// of pixels whose sums stay in L1 for the epilogue.
#include <bit>
#include <utility>

#include "ops/conv/direct.h"
#include "ops/conv/plan.h"
#include "ops/conv/scheme.h"
#include "ops/conv/tiles.h"

namespace lw_internal::conv {
namespace {

class Worker {
 public:
  Worker(const Plan& plan, char* scratch) : p_(plan.problem), plan_(plan), scratch_(scratch) {}

  bool Run(int64_t unit) {
    if (held_.patch == 0)
      FillConstants(p_, plan_.scheme, At<uint64_t>(plan_.table), At<uint16_t>(plan_.padding));
    const Block outputs = plan_.partition.At(unit, true);
    block_ = BlockOf(outputs.batch);
    across_ = CeilDiv(block_.cols.count, plan_.fold);
    count_ = block_.images.count * block_.rows.count * across_;
    if (held_.patch != outputs.batch + 1) {
      // The groups of one block have the same pixels.
      const int64_t last = std::exchange(held_.patch, 0);
      if (last == 0 || (last - 1) / plan_.groups != outputs.batch / plan_.groups) FindPixels();
      if (!FillPatch(plan_, block_, scratch_)) return false;
      held_.patch = outputs.batch + 1;
      if (plan_.sums_windows) SumWindows();
    }
    int64_t first = block_.group * plan_.group_outputs + outputs.col;
    const int64_t end =
        Min(first + outputs.cols, p_.filter.outputs * Min(block_.cols.count, plan_.fold));
    for (int64_t cols = 0; first < end; first += cols) {
      const int64_t within = first % kPanelWidth;
      cols = Min(end - first, within == 0 ? plan_.nc : kPanelWidth - within);
      if (plan_.winograd) cols = Min(cols, 4 * plan_.tile.lanes);
      plan_.winograd ? RunTiles(first, cols) : RunOutputs(first, cols);
    }
    return true;
  }

 private:
  /// Arrays with an entry for each row of a: each pixel of the block, or each fold.
  enum Address { kOfPatch, kOfSums, kOfY, kOfCodes, kOfResidual };
  static constexpr std::pair<Address, Role> kImages[] = {
      {kOfY, kC}, {kOfCodes, kCodes}, {kOfResidual, kResidual}};

  template <class T>
  T* At(int64_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }
  int64_t* Offsets(Address which) const {
    return At<int64_t>(plan_.addresses) + which * plan_.pixels;
  }
  const char** PatchRows() const { return At<const char*>(plan_.addresses); }

  PixelBlock BlockOf(int64_t index) const {
    const auto next = [&](const Window& axis, int64_t extent) {
      const int64_t first = std::exchange(index, index / axis.blocks) % axis.blocks * axis.outputs;
      return Range{first, Min(axis.outputs, extent - first)};
    };
    const int64_t group = std::exchange(index, index / plan_.groups) % plan_.groups;
    const int64_t rest = p_.cols.outputs % plan_.fold, whole = p_.cols.outputs - rest;
    const Range cols = next(plan_.cols, whole), rows = next(plan_.rows, p_.rows.outputs);
    return {next(plan_.images, p_.batch), rows, cols.count > 0 ? cols : Range{whole, rest}, group};
  }

  void FindPixels() const {
    const int64_t cols = across_;
    const auto fill = [&](auto* to, auto value, int64_t step) {
      for (int64_t i = 0; i < cols; ++i) to[i] = value + i * step;
    };
    for (int64_t image = 0, pixel = 0; image < block_.images.count; ++image) {
      for (int64_t row = 0; row < block_.rows.count; ++row, pixel += cols) {
        const int64_t position = plan_.Position(image, row * plan_.rows.output_step, 0);
        fill(PatchRows() + pixel, At<char>(plan_.spread + position * plan_.position_stride),
             plan_.fold * plan_.cols.output_step * plan_.position_stride);
        fill(Offsets(kOfSums) + pixel, 4 * plan_.nc * pixel, 4 * plan_.nc);
        const Pixel first = {block_.images.first + image, block_.rows.first + row,
                             block_.cols.first};
        for (const auto& [which, role] : kImages) {
          if (const Image& of = p_.of[role]; of.dtype != 0)
            fill(Offsets(which) + pixel, of.Offset(first), plan_.fold * of.strides[2]);
        }
      }
    }
    // A last pair may compute the last pixel twice.
    PatchRows()[count_] = PatchRows()[count_ - 1];
    Offsets(kOfSums)[count_] = 4 * plan_.nc * count_;
    Offsets(kOfY)[count_] = Offsets(kOfY)[count_ - 1];
  }

  /// Each pixel's sum of activations, for the weights' zero points to multiply.
  void SumWindows() const {
    const Scheme& scheme = plan_.scheme;
    const char* patch = At<char>(plan_.patch);
    auto* windows = At<uint32_t>(plan_.window_sums);
    uint32_t* sums = windows + plan_.pixels;
    const int64_t bytes = plan_.pixel_bytes, zero = scheme.inputs * scheme.zero;
    for (int64_t i = 0; i < plan_.Position(block_.images.count, 0, 0); ++i)
      sums[i] = static_cast<uint32_t>(
          plan_.epilogue.sum_bytes(patch + i * plan_.pixel_bytes, bytes, scheme.flip) - zero);
    for (int64_t pixel = 0; pixel < count_; ++pixel) {
      const uint32_t* corner = sums + (PatchRows()[pixel] - patch) / Max(plan_.pixel_bytes, 1);
      windows[pixel] = 0;
      for (int64_t row = 0; row < p_.rows.taps; ++row) {
        for (int64_t col = 0; col < p_.cols.taps; ++col)
          windows[pixel] += corner[plan_.TapPosition(row, col)];
      }
    }
  }

  /// Gives every pixel of a fold the first one's words, in panels of four vectors.
  void Repeat(int32_t* words, int64_t steps) const {
    const int64_t width = 4 * plan_.tile.lanes, outputs = p_.filter.outputs;
    for (int64_t col = outputs; col < plan_.fold * outputs; ++col) {
      int32_t* to = words + (col & -width) * steps + (col & (width - 1));
      for (int64_t i = 0, from = col % outputs; i < steps; ++i)
        to[i * width] = words[i * width + from];
    }
  }

  /// Readies a block's weights, and the offsets from a pixel to its steps.
  void Expand(const FilterBlock& block) const {
    plan_.kernels.expand(plan_.scheme, block);
    Repeat(At<int32_t>(plan_.weights), block.steps);
    const int64_t each = plan_.scheme.steps, merged = plan_.scheme.merged,
                  stride = plan_.step_stride;
    auto* offset = At<int64_t>(plan_.offsets);
    int64_t tap = block.first_step / each * merged, step = block.first_step % each;
    for (int64_t left = block.steps; left > 0; tap += merged, step = 0) {
      const int64_t start =
          plan_.TapPosition(tap / p_.cols.taps, tap % p_.cols.taps) * plan_.position_stride;
      const int64_t end = Min(each, step + left);
      for (left -= end - step; step < end; ++step) *offset++ = start + step * stride;
    }
  }

  void RunOutputs(int64_t first, int64_t cols) {
    const bool one_block = plan_.steps <= plan_.kc;
    const bool loaded = one_block && std::exchange(held_.outputs, first + 1) == first + 1;
    const bool writes_y = plan_.sums_are_y && cols % plan_.tile.lanes == 0;
    const int64_t outputs = plan_.fold > 1 ? p_.filter.outputs : cols;
    if (!loaded) {
      held_.room = FillStarts(p_, plan_.scheme, first, outputs, At<uint32_t>(plan_.starts));
      Repeat(At<int32_t>(plan_.starts), 1);
    }
    const int64_t step_bytes = plan_.scheme.method == kTable ? kPanelWidth : 16 * plan_.tile.lanes;
    char* weights = At<char>(plan_.weights);
    Product product;
    product.step_offsets = At<int64_t>(plan_.offsets);
    product.period = plan_.scheme.period;
    product.context = At<uint8_t>(plan_.table);
    product.room = At<char>(plan_.room);
    int64_t step = 0;
    do {
      product.steps = Min(plan_.kc, plan_.steps - step);
      if (!loaded && product.steps > 0) Expand({p_, first, outputs, step, product.steps, weights});
      product.b = {weights, cols, step_bytes, step_bytes * product.steps};
      product.start_stride = step == 0 ? 0 : 4 * plan_.nc;
      const bool last = step + product.steps == plan_.steps, direct = last && writes_y;
      product.sums = direct ? plan_.operands[kC].At(0, first) : At<char>(plan_.sums);
      const int64_t run = last && !direct ? plan_.finish_rows : plan_.pixels;
      for (int64_t pixel = 0; pixel < count_; pixel += run) {
        const int64_t row = one_block ? 0 : pixel;
        char* sums = At<char>(plan_.sums + 4 * row * plan_.nc);
        product.rows = Min(run, count_ - pixel);
        product.a_rows = PatchRows() + pixel;
        product.start = step == 0 ? At<char>(plan_.starts) : sums;
        product.sums_offsets = direct ? Offsets(kOfY) : Offsets(kOfSums) + row;
        plan_.kernel->multiply(product);
        if (last && !direct)
          Finish({0, pixel, first, product.rows, cols}, {sums, 4 * plan_.nc, 4, LW_I32});
      }
      step += product.steps;
    } while (step < plan_.steps);
  }

  void RunTiles(int64_t first, int64_t cols) {
    const bool writes_y = plan_.sums_are_y && cols % plan_.tile.lanes == 0;
    held_.room = FillStarts(p_, plan_.scheme, first, cols, At<uint32_t>(plan_.starts));
    const Tiles tiles(plan_, block_, scratch_);
    tiles.Multiply(first, cols);
    const auto* starts = At<int32_t>(plan_.starts);
    char* const to = writes_y ? plan_.operands[kC].At(0, first) : At<char>(plan_.sums);
    const int64_t run = Max(epilogue::kMostRows / across_, 1);
    for (int64_t line = 0; line < tiles.lines(); line += run) {
      const int64_t lines = Min(run, tiles.lines() - line), pixel = line * across_;
      tiles.Write({line, lines}, cols, starts, to,
                  writes_y ? Offsets(kOfY) + pixel : Offsets(kOfSums));
      if (!writes_y)
        Finish({0, pixel, first, lines * across_, cols}, {to, 4 * plan_.nc, 4, LW_I32});
    }
  }

  /// `at` counts the block's pixels and all outputs.
  void Finish(const Block& at, const Matrix& sums) {
    static constexpr int64_t kNoBatch[kRoles] = {};
    for (const auto& [which, role] : kImages) row_offsets_[role] = Offsets(which) + at.row;
    epilogue::Sums all = {&p_.epilogue, plan_.operands, kNoBatch, row_offsets_, 0,
                          at.col,       at.rows,        at.cols,  sums};
    if (plan_.sums_windows) all.a_sums = At<int32_t>(plan_.window_sums) + at.row;
    if (held_.room == Room::kForProducts) all.of = plan_.operands_with_bias;
    for (int64_t i = 0; held_.room == Room::kPerhapsNone && i < at.rows; ++i) {
      SumAsFloats(at.row + i, at.col, at.cols, reinterpret_cast<int32_t*>(sums.At(i, 0)));
      all.values.dtype = LW_F32;
    }
    plan_.epilogue.finish(all);
  }

  /// Replaces some sums of one of the block's pixels by the exact ones, as floats.
  void SumAsFloats(int64_t index, int64_t first, int64_t count, int32_t* sums) const {
    const int64_t line = index / across_, col = block_.cols.first + index % across_ * plan_.fold;
    const int64_t window = plan_.sums_windows ? At<int32_t>(plan_.window_sums)[index] : 0;
    for (int64_t lane = first; lane < first + count; ++lane, ++sums) {
      const Pixel pixel = {block_.images.first + line / block_.rows.count,
                           block_.rows.first + line % block_.rows.count,
                           col + lane / p_.filter.outputs};
      const int64_t i = lane % p_.filter.outputs, bias = p_.IntegerBias(i);
      const auto low = static_cast<int32_t>(*sums - bias - p_.WeightZero(i) * window);
      const int64_t products = MayWrap(p_, i) ? SumDirectly(p_, pixel, i) : low;
      *sums = std::bit_cast<int32_t>(static_cast<float>(products + bias));
    }
  }

  const Problem& p_;
  const Plan& plan_;
  char* scratch_;
  Held& held_ = *At<Held>(0);
  PixelBlock block_ = {};
  const int64_t* row_offsets_[kRoles] = {};
  int64_t count_ = 0, across_ = 0;  // Rows of a: in all, and in a line of the block.
};

}  // namespace

bool RunUnit(const Plan& plan, int64_t unit, char* scratch) {
  return Worker(plan, scratch).Run(unit);
}

}  // namespace lw_internal::conv
