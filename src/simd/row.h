// Walking along a row one vector at a time, touching no byte outside it.
#pragma once

#include <cstdint>

#include "core/row_layout.h"
#include "simd/vec.h"

namespace lw_internal::inline LW_ISA {

/// How much of a vector lies within the row. A generic loop body is compiled once for each.
struct Whole {};
struct Part {
  int64_t lanes;
};

LW_INLINE int64_t LanesOf(Whole) { return Lanes(); }
LW_INLINE int64_t LanesOf(Part part) { return part.lanes; }

/// Lanes beyond the row load as zero.
LW_INLINE F32 Load(const float* row, int64_t i, Whole) { return hn::LoadU(F32Tag(), row + i); }
LW_INLINE F32 Load(const float* row, int64_t i, Part part) {
  return hn::LoadN(F32Tag(), row + i, static_cast<size_t>(part.lanes));
}
LW_INLINE void Store(F32 v, float* row, int64_t i, Whole) { hn::StoreU(v, F32Tag(), row + i); }
LW_INLINE void Store(F32 v, float* row, int64_t i, Part part) {
  hn::StoreN(v, F32Tag(), row + i, static_cast<size_t>(part.lanes));
}

/// `v`, with `fill` in the lanes beyond the row.
LW_INLINE F32 Padded(F32 v, Whole, float /*fill*/) { return v; }
LW_INLINE F32 Padded(F32 v, Part part, float fill) {
  return Select(hn::FirstN(F32Tag(), static_cast<size_t>(part.lanes)), v, Splat(fill));
}

/// A row with any layout. It loads and stores like a pointer to a dense one, only slower.
template <class T>
struct Strided {
  T* data;
  const RowLayout* layout;
};

template <class T, class Width>
LW_INLINE F32 Load(Strided<T> row, int64_t i, Width width) {
  float lanes[kMaxLanes] = {};
  GatherRow(row.data, *row.layout, i, LanesOf(width), lanes);
  return Load(lanes, 0, Whole());
}
template <class Width>
LW_INLINE void Store(F32 v, Strided<float> row, int64_t i, Width width) {
  float lanes[kMaxLanes];
  Store(v, lanes, 0, Whole());
  ScatterRow(lanes, *row.layout, i, LanesOf(width), row.data);
}

/// Calls `body(i, width)` for each vector of [begin, end), in order.
template <class Body>
LW_INLINE void ForEachVector(int64_t begin, int64_t end, const Body& body) {
  const int64_t lanes = Lanes();
  int64_t i = begin;
  for (; i + lanes <= end; i += lanes) body(i, Whole());
  if (i < end) body(i, Part{end - i});
}

}  // namespace lw_internal::inline LW_ISA
