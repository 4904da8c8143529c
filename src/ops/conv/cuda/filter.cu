// Making filters, with a thread for each output, or each line.
#include "core/nest.h"
#include "cuda/entries.h"
#include "cuda/launch.h"
#include "ops/conv/make_filter.h"
#include "tile/cuda/computed.h"

namespace lw_internal::conv {

lw_status PackOnCuda(const Call& call, const FilterCodes& from, char* body) {
  const Fault fault(call, "element %llu of codes is outside its width");
  const int64_t lines = from.lines();
  return ForEachOnGpu(call, lines + from.layout.outputs, [=] __device__(int64_t i) {
    if (i < lines) return PackLine(from, i, body);
    if (const int64_t bad = SumOutput(from, i - lines, body); bad != kNoFault) fault.Report(bad);
  });
}

lw_status QuantizeOnCuda(const Call& call, const FilterWeights& all) {
  Nest<1> elements;
  for (int axis = 0; all.length > 0 && axis < 4; ++axis)
    elements.Push(all.weights.shape[axis], {all.weights.strides[axis]});
  const Fault fault(call, "element %llu of weights is not finite");
  return ForEachOnGpu(call, all.weights.shape[0], [=] __device__(int64_t output) {
    const tile::Computed weights(all.length, [&](int64_t i) {
      return ReadFloat(all.weights.data, all.weights.dtype,
                       elements.At(output * all.length + i)[0]);
    });
    if (const int64_t bad = QuantizeOutput(all, output, weights); bad != kNoFault)
      fault.Report(bad);
  });
}

}  // namespace lw_internal::conv
