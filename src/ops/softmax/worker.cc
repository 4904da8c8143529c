#include "ops/softmax/worker.h"

#include <algorithm>
#include <cfloat>
#include <cstdlib>

#include "core/float_bits.h"
#include "core/integers.h"
#include "core/strided.h"
#include "core/tensor.h"

namespace lw_internal::softmax {

Tiling::Tiling(const Problem& problem, int64_t longest) {
  const Rows::Loop& inner = problem.rows.innermost();
  const int64_t piece = std::clamp<int64_t>(problem.length, 1, longest);
  const auto interleaves = [&](Role role) {
    return inner.extent >= 4 && problem.length > 1 && problem.steps[role] != 1 &&
           std::abs(inner.strides[role]) < std::abs(problem.steps[role]);
  };
  // A few long rows would leave most lanes empty for most of the time.
  const bool fills_lanes = inner.extent >= 8 || problem.length < 64;
  across = !problem.causal && fills_lanes &&
           (interleaves(kX) || (problem.length > longest && interleaves(kY)));
  // Otherwise whole rows are transposed on their way in or out. Longer ones go one at a time.
  interleaved = across || (problem.length <= kPiece && (interleaves(kX) || interleaves(kY)));
  // Log-sum-exp needs its own copy of the logits, since `ClampInfinities` may change them.
  plain = !across && problem.dtypes[kX] == LW_F32 && problem.steps[kX] == 1 &&
          IsOne(problem.scale) && problem.dtypes[kMask] == 0 && !problem.causal &&
          problem.result != Result::kLogSumExp;
  if (across) {
    // Wide lines make long runs in memory, which is worth a tile in L2.
    // Lines that are whole pages apart share a few sets of the cache, so prefetches do not last.
    const bool conflicts = problem.steps[kX] % 1024 == 0;
    const int64_t fewest = conflicts && 2 * piece <= longest ? 2 * kPadding : kPadding;
    rows = std::clamp(8 * longest / piece / kPadding * kPadding, fewest, kMaxRows);
    rows = std::min(rows, inner.extent);
    pitch = RoundUp(rows, kPadding) | kPadding;  // Odd in cache lines, so lines use all cache sets.
  } else {
    pitch = RoundUp(piece, kPadding) | (interleaved ? kPadding : 0);
    rows = std::min({Max(2048 / pitch, interleaved ? kPadding : 1), kMaxLines, inner.extent});
  }
  tile_bytes = (across ? piece : rows) * pitch * int64_t{sizeof(float)};
  bool gathers = false;
  for (const Role role : {kX, kY, kMask}) {
    gathers |=
        problem.dtypes[role] != 0 && (across ? inner.strides[role] : problem.steps[role]) != 1;
  }
  cost = 2 + (across ? 1 : 0) + (gathers ? 2 : 0);
  bytes = gathers || problem.result == Result::kLogSumExp ? 2 * tile_bytes : tile_bytes;
}

void* Worker::staging() const { return Advance(scratch_, tiling_.tile_bytes); }

void Worker::Select(const Region& region) {
  region_ = region;
  const bool across = tiling_.across;
  tile_ = {static_cast<float*>(scratch_),
           across ? region.count : region.rows,
           across ? region.rows : region.count,
           tiling_.pitch,
           across,
           static_cast<float*>(scratch_),
           tiling_.pitch};
  if (tiling_.plain) {
    const View x = ViewOf(kX);
    tile_.logits = static_cast<const float*>(x.data);
    tile_.logits_pitch = x.pitch;
  }
}

Worker::View Worker::ViewOf(Role role) const {
  const lw_dtype dtype = problem_.dtypes[role];
  const int64_t along = problem_.steps[role], between = problem_.rows.innermost().strides[role];
  const int64_t offset = region_.at[role] + region_.begin * along;
  void* data = Advance(problem_.data[role], offset * ElementBytes(dtype));
  return tiling_.across ? View{data, dtype, along, between} : View{data, dtype, between, along};
}

/// From a view to its copy in `staging()`.
Box Worker::BoxOf(const Tile& tile, const View& view) {
  Box box;
  box.Push(tile.lines, {view.pitch, tile.pitch});
  box.Push(tile.width, {view.step, 1});
  return box;
}

Lines Worker::Gathered(Role role) const {
  const View view = ViewOf(role);
  if (view.step == 1 || tile_.width <= 1) return {view.data, view.dtype, view.pitch};
  GatherBox(BoxOf(tile_, view), view.data, staging(), ElementBytes(view.dtype), kernels_.transpose);
  return {staging(), view.dtype, tile_.pitch};
}

void Worker::Read() {
  if (tiling_.plain) return kernels_.scan(tile_, max);
  Visible visible = {tile_.width, 0};
  if (problem_.causal) {
    visible = {problem_.first_visible + region_.at[kQuery] - region_.begin,
               problem_.rows.innermost().strides[kQuery]};
  }
  kernels_.read(tile_, Gathered(kX), problem_.scale, visible, max);
  if (problem_.dtypes[kMask] != 0) kernels_.mask(tile_, Gathered(kMask), visible, max);
  if (tiling_.across) kernels_.max_across(tile_, max);
  if (problem_.result == Result::kLogSumExp) ClampInfinities();
}

/// A row with +inf has a log-sum-exp, so its sum must be left finite. Its maximum gives the result.
void Worker::ClampInfinities() {
  if (std::none_of(max.of, max.of + region_.rows, [](float x) { return x > FLT_MAX; })) return;
  for (int64_t line = 0; line < tile_.lines; ++line) {
    float* logits = tile_.data + line * tile_.pitch;
    for (int64_t i = 0; i < tile_.width; ++i) logits[i] = std::min(logits[i], FLT_MAX);
  }
}

PrefetchLines Worker::NextInput() const {
  const View x = ViewOf(kX);
  const int64_t bytes = ElementBytes(x.dtype);
  const int64_t next = region_.begin + region_.count < problem_.length
                           ? region_.count * problem_.steps[kX]
                           : region_.rows * problem_.rows.innermost().strides[kX] -
                                 region_.begin * problem_.steps[kX];
  return {reinterpret_cast<uintptr_t>(x.data) + static_cast<uintptr_t>(next * bytes),
          x.pitch * bytes, x.step == 1 ? bytes : 0};
}

void Worker::Sum(float* terms, bool will_write) {
  PrefetchLines ahead[2] = {NextInput(), {reinterpret_cast<uintptr_t>(scratch_), 0, 0}};
  if (const View y = ViewOf(kY); will_write && y.step == 1) {
    const int64_t bytes = ElementBytes(y.dtype);
    ahead[1] = {reinterpret_cast<uintptr_t>(y.data), y.pitch * bytes, bytes};
  }
  if (region_.count == 0) std::fill_n(sum.of, region_.rows, 0.0f);
  kernels_.sum(tile_, max, terms, ahead, sum);
}

void Worker::Write(const Tile& tile, const View& y) const {
  if (y.step == 1 || tile.width == 1)
    return kernels_.write(tile, epilogue_, {y.data, y.dtype, y.pitch});
  kernels_.write(tile, epilogue_, {staging(), y.dtype, tile.pitch});
  ScatterBox(BoxOf(tile, y), staging(), y.data, ElementBytes(y.dtype), kernels_.transpose);
}

void Worker::Write(const float* terms) {
  Tile tile = tile_;
  if (terms != nullptr) {
    tile.logits = terms;
    tile.logits_pitch = tile.pitch;
  }
  Write(tile, ViewOf(kY));
}

void Worker::WriteLogSumExp() {
  // The results are one line, from which nothing more is to be subtracted.
  std::copy_n(epilogue_.first.of, region_.rows, tile_.data);
  epilogue_.first.of[0] = epilogue_.second.of[0] = 0;
  const View y = ViewOf(kY);
  Write({tile_.data, 1, region_.rows, 0, false, tile_.data, 0},
        {y.data, y.dtype, 0, problem_.rows.innermost().strides[kY]});
}

bool Worker::TryAsShort() {
  const Problem& p = problem_;
  const bool dense = p.length == 1 || (p.steps[kX] == 1 && p.steps[kY] == 1);
  if (!dense || p.length == 0 || p.length > kShortLength || p.result != Result::kSoftmax ||
      p.dtypes[kX] != LW_F32 || p.dtypes[kMask] != 0 || p.causal) {
    return false;
  }
  kernels_.short_rows(p, static_cast<const float*>(ViewOf(kX).data),
                      static_cast<float*>(ViewOf(kY).data), tile_, max, sum, epilogue_);
  return true;
}

void Worker::Stream() {
  kernels_.stream(tile_.logits, region_.count, max.of[0], epilogue_, NextInput(),
                  static_cast<float*>(ViewOf(kY).data));
}

}  // namespace lw_internal::softmax
