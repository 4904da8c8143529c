// A loop nest over several tensors at once, reduced to as few loops as their strides allow.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "core/anywhere.h"
#include "lanewise/tensor.h"

namespace lw_internal {

/// Nested loops that step through `kTensors` tensors together. Iterations are numbered in order,
/// from 0 to `count()`. A run is a stretch of them within one pass of the innermost loop.
template <size_t kTensors>
class Nest {
 public:
  /// One stride or offset for each tensor, in elements.
  using Steps = std::array<int64_t, kTensors>;

  struct Loop {
    int64_t extent;
    Steps strides;
  };

  /// A single iteration.
  constexpr Nest() { loops_[0] = {1, {}}; }

  /// Adds a loop inside the others, merging it with the last if they step through memory as one.
  void Push(int64_t extent, const Steps& strides) {
    if (extent == 1) return;
    count_ *= extent;
    Loop& last = loops_[depth_ - 1];
    bool merges = true;
    for (size_t t = 0; t < kTensors; ++t) merges &= last.strides[t] == extent * strides[t];
    if (merges || last.extent == 1) {
      last = {last.extent * extent, strides};
    } else {
      loops_[depth_++] = {extent, strides};
    }
  }

  constexpr int64_t count() const { return count_; }
  constexpr int depth() const { return depth_; }
  constexpr const Loop& loop(int i) const { return loops_[i]; }
  constexpr const Loop& innermost() const { return loops_[depth_ - 1]; }

  /// Each tensor's offset at iteration `index`.
  constexpr Steps At(int64_t index) const {
    Steps offsets = {};
    LW_ROLLED
    for (int i = depth_ - 1; i >= 0; --i) {
      int64_t position = index;
      if (i > 0) {
        position = index % loops_[i].extent;
        index /= loops_[i].extent;
      }
      for (size_t t = 0; t < kTensors; ++t) offsets[t] += position * loops_[i].strides[t];
    }
    return offsets;
  }

  /// Calls `body(offsets, length)` for each run of the iterations [begin, end).
  template <class Body>
  void ForEachRun(int64_t begin, int64_t end, const Body& body) const {
    const int64_t extent = innermost().extent;
    for (int64_t length = 0; begin < end; begin += length) {
      length = depth_ == 1 ? end - begin : std::min(end - begin, extent - begin % extent);
      body(At(begin), length);
    }
  }

  /// The same, with each run cut into batches of at most `batch` iterations.
  template <class Body>
  void ForEachBatch(int64_t begin, int64_t end, int64_t batch, const Body& body) const {
    ForEachRun(begin, end, [&](Steps at, int64_t length) {
      for (; length > 0; length -= batch) {
        body(at, std::min(length, batch));
#ifndef __CUDACC__
#pragma GCC unroll 8
#endif
        for (size_t t = 0; t < kTensors; ++t) at[t] += batch * innermost().strides[t];
      }
    });
  }

 private:
  int64_t count_ = 1;
  int depth_ = 1;
  Loop loops_[LW_MAX_RANK];
};

}  // namespace lw_internal
