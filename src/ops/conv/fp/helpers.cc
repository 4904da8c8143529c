#include "ops/conv/fp/helpers.h"

namespace lw_internal::conv::fp {

void Helpers::ConsiderOuter(const Device& device, const outer::Extents& extents,
                            ScratchLayout& scratch) {
  unit = outer::Choose(device, extents, LW_F32, LW_F32);
  if (unit != nullptr) room = scratch.Take(outer::RoomBytes(4 * kChainLength));
}

void Helpers::Multiply(const Product& product, const Outputs& outputs, const char* next,
                       char* scratch) const {
  if (unit == nullptr) return kernels.multiply(product, outputs, next);
  Product own = product;
  own.b.cols = RoundUp(product.b.cols, kernels.lanes());
  own.sums = reinterpret_cast<char*>(outputs.sums);
  own.sums_stride = 4 * outputs.pitch;
  own.accumulate = outputs.accumulates;
  own.room = scratch + room;
  unit->multiply(own);
  if (outputs.epilogue != nullptr) kernels.finish(outputs, product.rows, product.b.cols);
}

}  // namespace lw_internal::conv::fp
