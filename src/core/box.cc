#include "core/box.h"

#include <algorithm>
#include <cstring>

#include "core/strided.h"

namespace lw_internal {
namespace {

/// One loop of a copy. Its strides are in elements.
struct Axis {
  int64_t extent, from, to;
};

/// Copies lines of at least `kChunk` bytes. A line's last chunk may overlap the one before it.
template <int64_t kChunk>
void CopyLinesBy(const char* from, int64_t from_pitch, char* to, int64_t to_pitch, int64_t lines,
                 int64_t width) {
  const int64_t last = width - kChunk;
  for (int64_t line = 0; line < lines; ++line) {
    const char* source = from + line * from_pitch;
    char* target = to + line * to_pitch;
    std::memcpy(target, source, kChunk);
    if constexpr (kChunk == 32) {
      // Hardware does not foresee short lines that are far apart, and stores wait in order.
      const auto ahead = reinterpret_cast<uintptr_t>(target) + static_cast<uintptr_t>(8 * to_pitch);
      for (int64_t i = 0; to_pitch >= 1024 && i < width + 63; i += 64)
        __builtin_prefetch(reinterpret_cast<const char*>(ahead) + i);  // NOLINT(*-int-to-ptr)
      for (int64_t i = kChunk; i < last; i += kChunk) std::memcpy(target + i, source + i, kChunk);
    }
    std::memcpy(target + last, source + last, kChunk);
  }
}

/// Fills `bytes` with copies of the `filled` that they start with.
void Repeat(char* to, int64_t filled, int64_t bytes) {
  for (; filled < bytes; filled *= 2)
    std::memcpy(to + filled, to, static_cast<size_t>(std::min(filled, bytes - filled)));
}

/// Everything here is in bytes. A call to `memcpy` would take longer than a short line does.
void CopyLines(const char* from, int64_t from_pitch, char* to, int64_t to_pitch, int64_t lines,
               int64_t width) {
  constexpr int64_t kSeedLines = 32;
  if (from_pitch == 0 && to_pitch == width && lines > kSeedLines) {
    CopyLines(from, 0, to, width, kSeedLines, width);
    return Repeat(to, kSeedLines * width, lines * width);
  }
  if (width > 512) {
    for (int64_t line = 0; line < lines; ++line)
      std::memcpy(to + line * to_pitch, from + line * from_pitch, static_cast<size_t>(width));
    return;
  }
  const auto copy = width > 32   ? CopyLinesBy<32>
                    : width > 16 ? CopyLinesBy<16>
                    : width > 8  ? CopyLinesBy<8>
                    : width > 4  ? CopyLinesBy<4>
                    : width > 2  ? CopyLinesBy<2>
                                 : CopyLinesBy<1>;
  copy(from, from_pitch, to, to_pitch, lines, width);
}

constexpr int64_t kFillBytes = 16;

/// Repeats one element along each line, which has at least `kFillBytes`.
template <class Word>
void FillLines(const char* from, char* to, Axis lines, int64_t length) {
  constexpr int64_t kBytes = sizeof(Word);
  const int64_t last = length * kBytes - kFillBytes;
  for (int64_t line = 0; line < lines.extent; ++line) {
    Word word, chunk[kFillBytes / kBytes];
    std::memcpy(&word, from + line * lines.from * kBytes, kBytes);
    for (Word& each : chunk) each = word;
    char* target = to + line * lines.to * kBytes;
    for (int64_t i = 0; i < last; i += kFillBytes) std::memcpy(target + i, chunk, kFillBytes);
    std::memcpy(target + last, chunk, kFillBytes);
  }
}

void CopyPlane(const char* from, char* to, const Axis& outer, const Axis& inner, int64_t bytes,
               bool scatters, Transposer transpose) {
  if (inner.from == 1 && inner.to == 1) {
    return CopyLines(from, outer.from * bytes, to, outer.to * bytes, outer.extent,
                     inner.extent * bytes);
  }
  if (inner.from == 0 && inner.to == 1 && inner.extent * bytes >= kFillBytes) {
    const auto fill = bytes == 1   ? FillLines<uint8_t>
                      : bytes == 2 ? FillLines<uint16_t>
                      : bytes == 4 ? FillLines<uint32_t>
                                   : FillLines<uint64_t>;
    return fill(from, to, outer, inner.extent);
  }
  if (std::min(outer.extent, inner.extent) * bytes >= kTransposeBytes) {
    const Axis &along = inner.from == 1 ? inner : outer, &down = inner.from == 1 ? outer : inner;
    const Transposition plane = {
        from, to, down.from * bytes, along.to * bytes, down.extent, along.extent, bytes, scatters};
    if (along.from == 1 && down.to == 1 && transpose(plane)) return;
  }
  // One element at a time. Starting a loop costs as much as several of them.
  const bool swaps = inner.extent < std::min<int64_t>(outer.extent, 16);
  const Axis &lines = swaps ? inner : outer, &line = swaps ? outer : inner;
  for (int64_t i = 0; i < lines.extent; ++i) {
    CopyStrided(from + i * lines.from * bytes, line.from, to + i * lines.to * bytes, line.to,
                line.extent, bytes);
  }
}

/// The loop that makes a plane with the innermost: one along which the tensor is dense, unless that
/// plane is too small to pay for its set-up; or else the longest.
int SecondLoop(const Box& box) {
  int longest = -1;
  for (int i = box.depth() - 2; i >= 0; --i) {
    const Box::Loop& loop = box.loop(i);
    if (loop.strides[0] == 1 && loop.extent * box.innermost().extent >= 64) return i;
    if (longest < 0 || loop.extent > box.loop(longest).extent) longest = i;
  }
  return longest;
}

/// Loop `i` of a box that is being scattered or gathered. For -1, a loop of one turn.
Axis AxisOf(const Box& box, int i, bool scatters) {
  if (i < 0) return {1, 0, 0};
  const auto [tensor, buffer] = box.loop(i).strides;
  return {box.loop(i).extent, scatters ? buffer : tensor, scatters ? tensor : buffer};
}

/// Out of line, since most boxes are one plane.
[[gnu::noinline]] void CopyPlanes(const Box& box, const char* from, char* to, int64_t bytes,
                                  bool scatters, Transposer transpose) {
  const int second = SecondLoop(box);
  Box planes;  // Its strides are those of `from`, then `to`.
  for (int i = 0; i < box.depth() - 1; ++i) {
    const Axis axis = AxisOf(box, i, scatters);
    if (i != second) planes.Push(axis.extent, {axis.from, axis.to});
  }
  const Axis outer = AxisOf(box, second, scatters), inner = AxisOf(box, box.depth() - 1, scatters);
  for (int64_t plane = 0; plane < planes.count(); ++plane) {
    const Box::Steps at = planes.At(plane);
    CopyPlane(from + at[0] * bytes, to + at[1] * bytes, outer, inner, bytes, scatters, transpose);
  }
}

void CopyBox(const Box& box, bool scatters, const char* from, char* to, int64_t bytes,
             Transposer transpose) {
  if (box.depth() > 2) return CopyPlanes(box, from, to, bytes, scatters, transpose);
  CopyPlane(from, to, AxisOf(box, box.depth() - 2, scatters),
            AxisOf(box, box.depth() - 1, scatters), bytes, scatters, transpose);
}

}  // namespace

void GatherBox(const Box& box, const void* tensor, void* buffer, int64_t bytes,
               Transposer transpose) {
  CopyBox(box, false, static_cast<const char*>(tensor), static_cast<char*>(buffer), bytes,
          transpose);
}

void ScatterBox(const Box& box, const void* buffer, void* tensor, int64_t bytes,
                Transposer transpose) {
  CopyBox(box, true, static_cast<const char*>(buffer), static_cast<char*>(tensor), bytes,
          transpose);
}

}  // namespace lw_internal
