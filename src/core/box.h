// Copying a box of elements between a tensor and a buffer, in whichever order suits both.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/nest.h"

namespace lw_internal {

/// Loops over part of a tensor. Each has two strides: the tensor's, then the buffer's.
using Box = Nest<2>;

/// Makes each of `lines` dense lines, of `length` elements, a column of `to`. Both extents cover at
/// least `kTransposeBytes`.
struct Transposition {
  const void* from;
  void* to;
  int64_t from_pitch, to_pitch;  // In bytes.
  int64_t lines, length;
  int64_t bytes;  // Of an element.
  bool scatters;  // `to` is the tensor, and `from` the buffer.
};
inline constexpr int64_t kTransposeBytes = 16;
/// `simd/transpose_lines.h` has one for each ISA. It returns false for a width of element that it
/// was not built for.
using Transposer = bool (*)(const Transposition&);

/// Elements have `bytes` bytes each.
void GatherBox(const Box& box, const void* tensor, void* buffer, int64_t bytes,
               Transposer transpose);
void ScatterBox(const Box& box, const void* buffer, void* tensor, int64_t bytes,
                Transposer transpose);

/// The loop around the innermost; or, if there is none, the innermost again.
template <size_t kTensors>
const typename Nest<kTensors>::Loop& LoopOfRuns(const Nest<kTensors>& nest) {
  return nest.loop(std::max(nest.depth() - 2, 0));
}

/// `Nest::ForEachRun`, but whole runs come together, up to `most_runs` of them, as
/// `body(offsets, runs, length)`. They are evenly spaced along `LoopOfRuns`.
template <size_t kTensors, class Body>
void ForEachPlane(const Nest<kTensors>& nest, int64_t begin, int64_t end, int64_t most_runs,
                  const Body& body) {
  const int64_t extent = nest.innermost().extent, outer = LoopOfRuns(nest).extent;
  while (begin < end) {
    const int64_t length = std::min(end - begin, extent - begin % extent);
    const int64_t runs =
        length < extent
            ? 1
            : std::min({most_runs, (end - begin) / extent, outer - begin / extent % outer});
    body(nest.At(begin), runs, length);
    begin += runs * length;
  }
}

}  // namespace lw_internal
