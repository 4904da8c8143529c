// Making quantised weights, with a thread for each group of each column, and reading them back.
#include "cuda/elements.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "math/codes.h"
#include "ops/quantized_weights/floats.h"
#include "ops/quantized_weights/groups.h"
#include "tile/cuda/computed.h"
#include "tile/quantized/read.h"

namespace lw_internal::quantized_weights {

lw_status QuantizeOnCuda(const Call& call, const tile::Matrix& b, const QuantizedLayout& layout,
                         char* body) {
  const Coding coding(layout.bits);
  const Fault fault(call, "element %llu of b is not finite");
  return ForEachOnGpu(call, layout.groups() * layout.n, [=] __device__(int64_t index) {
    const int64_t first = index / layout.n * layout.group, col = index % layout.n;
    const tile::Computed weights(Min(layout.group, layout.k - first), [&](int64_t i) {
      return ReadFloat(b.At(first + i, col), b.dtype, 0);
    });
    const int64_t bad = QuantizeGroup(weights, layout, coding, first, col, body);
    if (bad != kNoFault) fault.Report(bad);
  });
}

lw_status ImportOnCuda(const Call& call, const Source& from, const QuantizedLayout& layout,
                       char* body) {
  const Fault fault(call,
                    "in column %llu, a scale or zero point is not finite, or a ternary code is 0");
  return ForEachOnGpu(call, layout.groups() * layout.n, [=] __device__(int64_t index) {
    const int64_t col = index % layout.n;
    if (CopyGroup(from, layout, index / layout.n, col, body) != nullptr) fault.Report(col);
  });
}

lw_status DequantizeOnCuda(const Call& call, const Unpacking& u) {
  const Fault fault(call, "columns[%llu] is outside the weights");
  const bool has_floats = u.layout.kind == LW_PACKED_MATRIX;
  const auto matrix = u.layout.As<MatrixLayout>();
  const auto q = u.layout.As<QuantizedLayout>();  // Both start with the extents.
  const gguf::Format format = gguf::FormatOf(has_floats ? 0 : q.bits);
  return ForEachOnGpu(call, Max(q.k, 1) * u.count, [=] __device__(int64_t index) {
    const int64_t k = index / u.count, i = index % u.count, col = u.ColumnAt(i);
    if (col < 0 || col >= q.n) return fault.Report(i);
    if (k >= q.k) return;
    const F32 weight = {has_floats ? ElementAt(matrix, u.body, k, col)
                                   : tile::quantized::WeightAt(q, format, u.body, k, col)};
    const bool saturates = !has_floats && format.length == 0 && u.y.dtype != LW_F32;
    StoreFloat(FirstLane(saturates ? Saturate(weight, q.bits, u.y.dtype) : weight), u.y.At(k, i),
               u.y.dtype);
  });
}

}  // namespace lw_internal::quantized_weights
