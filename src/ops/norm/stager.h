// Kernels take dense rows, with f32 weights and biases. Anything else is staged: copied through
// dense buffers in scratch, a tile at a time.
#pragma once

#include <utility>

#include "core/box.h"
#include "ops/norm/plan.h"
#include "ops/norm/rows.h"

namespace lw_internal::norm {

/// Elements [begin, begin + count) of neighbouring rows in the innermost loop.
struct Region {
  const Rows::Steps& at;
  int64_t rows;
  int64_t begin;
  int64_t count;
};

/// One task's dense views of rows.
class Stager {
 public:
  /// `shared` has the plan's shared weight, and then its shared bias.
  Stager(const Problem& problem, const Kernels& kernels, const Plan& plan, const void* shared,
         void* scratch)
      : problem_(problem),
        kernels_(kernels),
        plan_(plan),
        shared_(shared),
        scratch_(scratch),
        element_(ElementBytes(problem.dtypes[kX])) {}

  Stager(const Stager&) = delete;
  Stager& operator=(const Stager&) = delete;
  ~Stager() {
    if (streams()) kernels_.fence();
  }

  /// The region of x. Its rows are `InputPitch()` elements apart.
  const void* Input(const Region& region) {
    if (!plan_.staged[kX]) return Element(kX, region.at[kX] + region.begin);
    if (Replaces(kX, region)) Gather(kX, region, scratch_, plan_.pitch);
    return scratch_;
  }
  int64_t InputPitch() const { return plan_.staged[kX] ? plan_.pitch : Between(kX); }

  /// The region as the kernels take it, but that it may be several batches.
  Batch Open(const Region& region) {
    Batch batch;
    batch.weight = Parameter(kWeight, region, batch.strides[kWeight]);
    batch.bias = Parameter(kBias, region, batch.strides[kBias]);
    batch.x = Input(region);
    batch.strides[kX] = InputPitch();
    const bool buffered = plan_.staged[kY] || streams();
    if (buffered) held_[kX] = {};
    batch.y = buffered ? scratch_ : Element(kY, region.at[kY] + region.begin);
    batch.strides[kY] = buffered ? plan_.pitch : Between(kY);
    batch.length = region.count;
    batch.rows = region.rows;
    batch.dtype = problem_.dtypes[kX];
    batch.eps = problem_.eps;
    batch.centres = problem_.centres;
    batch.by_row = plan_.by_row;
    return batch;
  }

  /// Moves the results to y, if they were staged.
  void Close(const Region& region) const {
    if (streams()) {
      const int64_t bytes = region.rows * region.count * element_;
      const auto x = reinterpret_cast<uintptr_t>(Element(kX, region.at[kX] + region.begin));
      kernels_.stream(scratch_, Element(kY, region.at[kY] + region.begin), bytes,
                      x + static_cast<uintptr_t>(bytes));
    }
    if (!plan_.staged[kY]) return;
    ForEachBox(kY, region, scratch_, plan_.pitch, [&](const Box& box, void* y, void* buffer) {
      ScatterBox(box, buffer, y, element_, kernels_.transpose);
    });
  }

 private:
  /// Which part of a tensor its buffer holds, so that it is not copied there again.
  struct Held {
    int64_t offset = 0, rows = 0, begin = 0, count = 0;
    bool operator==(const Held&) const = default;
  };

  /// Records that the region goes into the tensor's buffer, and says whether that is news.
  bool Replaces(Role role, const Region& region) {
    const Held wanted = {region.at[role], region.rows, region.begin, region.count};
    return std::exchange(held_[role], wanted) != wanted;
  }

  /// If y is x, reading it has brought it into cache, so streaming would gain nothing.
  bool streams() const { return plan_.streams && problem_.data[kX] != problem_.data[kY]; }

  /// Of x or y.
  void* Element(Role role, int64_t offset) const {
    return Advance(problem_.data[role], offset * element_);
  }
  int64_t Between(Role role) const { return problem_.rows.innermost().strides[role]; }

  /// Calls `body(box, tensor, buffer)` for boxes that cover the region.
  template <class Body>
  void ForEachBox(Role role, const Region& region, void* buffer, int64_t pitch,
                  const Body& body) const {
    const RowLayout& layout = problem_.layouts[role];
    ForEachPlane(layout, region.begin, region.begin + region.count, region.count,
                 [&](const RowLayout::Steps& at, int64_t runs, int64_t length) {
                   Box box;
                   box.Push(region.rows, {Between(role), pitch});
                   box.Push(runs, {LoopOfRuns(layout).strides[0], length});
                   box.Push(length, {layout.innermost().strides[0], 1});
                   body(box, ElementOf(problem_, role, region.at[role] + at[0]), buffer);
                   buffer = Advance(buffer, runs * length * ElementBytes(problem_.dtypes[role]));
                 });
  }

  [[gnu::noinline]] void Gather(Role role, const Region& region, void* to, int64_t pitch) const {
    ForEachBox(role, region, to, pitch, [&](const Box& box, void* tensor, void* buffer) {
      GatherBox(box, tensor, buffer, ElementBytes(problem_.dtypes[role]), kernels_.transpose);
    });
  }

  /// The region of a weight or a bias, whose rows are `pitch` elements apart. It is null if
  /// the tensor is absent, or is read a run at a time.
  const float* Parameter(Role role, const Region& region, int64_t& pitch) {
    const int64_t begin = plan_.by_row ? 0 : region.begin;
    pitch = plan_.run != 0 ? 0 : Between(role);
    if (problem_.dtypes[role] == 0 || plan_.run != 0) return nullptr;
    if (plan_.shared[role])
      return static_cast<const float*>(Advance(shared_, role == kBias ? plan_.shared_bytes : 0)) +
             begin;
    if (!plan_.staged[role])
      return static_cast<const float*>(Advance(problem_.data[role], (region.at[role] + begin) * 4));
    const Region distinct = {region.at, pitch == 0 ? 1 : region.rows, begin,
                             plan_.by_row ? 1 : region.count};
    if (pitch != 0) pitch = distinct.count;
    auto* buffer = static_cast<float*>(
        Advance(scratch_, plan_.buffer_bytes + (role == kBias ? plan_.parameter_bytes : 0)));
    if (Replaces(role, distinct)) Fill(role, distinct, buffer);
    return buffer;
  }

  [[gnu::noinline]] void Fill(Role role, const Region& region, float* buffer) {
    const lw_dtype dtype = problem_.dtypes[role];
    if (dtype == LW_F32) return Gather(role, region, buffer, region.count);
    const void* dense = scratch_;
    if (region.rows == 1 && IsDense(problem_.layouts[role])) {
      dense = ElementOf(problem_, role, region.at[role] + region.begin);
    } else {
      Gather(role, region, scratch_, region.count);
      held_[kX] = {};
    }
    kernels_.to_floats(dense, dtype, buffer, region.rows * region.count);
  }

  const Problem& problem_;
  const Kernels& kernels_;
  const Plan& plan_;
  const void* shared_;
  void* scratch_;
  int64_t element_;  // The bytes in one of x or y.
  Held held_[kRowTensors];
};

}  // namespace lw_internal::norm
