// Making quantised weights, with a thread for each group of each column, and reading them back.
#include "cuda/elements.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "math/codes.h"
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

lw_status DequantizeOnCuda(const Call& call, const QuantizedLayout& layout, const char* body,
                           const tile::Matrix& columns, int64_t count, const tile::Matrix& y) {
  const Fault fault(call, "columns[%llu] is outside the weights");
  return ForEachOnGpu(call, Max(layout.k, 1) * count, [=] __device__(int64_t index) {
    const int64_t k = index / count, i = index % count;
    const int64_t col = columns.present() ? LoadInteger(columns.At(0, i), LW_I32) : i;
    if (col < 0 || col >= layout.n) return fault.Report(i);
    if (k >= layout.k) return;
    const F32 weight = {tile::quantized::WeightAt(layout, body, k, col)};
    StoreFloat(FirstLane(y.dtype == LW_F32 ? weight : Saturate(weight, layout.bits, y.dtype)),
               y.At(k, i), y.dtype);
  });
}

}  // namespace lw_internal::quantized_weights
