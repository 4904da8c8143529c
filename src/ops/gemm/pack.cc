#include <algorithm>
#include <cstring>

#include "core/packed.h"
#include "ops/gemm/problem.h"

using namespace lw_internal;
using namespace lw_internal::gemm;

namespace {

void SumColumns(const MatrixLayout& layout, const char* panels, char* sums) {
  const int64_t steps = CeilDiv(layout.k, 4), width = layout.width;
  for (int64_t panel = 0; panel < layout.n; panel += width) {
    uint32_t totals[MatrixLayout::kMaxWidth];
    std::fill_n(totals, width, 0);
    const auto* word = reinterpret_cast<const int8_t*>(panels + panel * steps * 4);
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t col = 0; col < width; ++col, word += 4) {
        totals[col] += static_cast<uint32_t>(word[0] + word[1] + word[2] + word[3]);
      }
    }
    std::memcpy(sums + 4 * panel, totals, static_cast<size_t>(4 * width));
  }
}

}  // namespace

lw_status lw_pack(const lw_device* device, const lw_tensor* b_tensor, void* buffer, size_t* bytes,
                  lw_tensor* packed, const lw_pack_options* given) {
  Call call("pack");
  lw_pack_options options;
  LW_TRY(call.Begin(device, given, options));
  const lw_dtype dtype = b_tensor == nullptr ? LW_F32 : b_tensor->dtype;
  if (dtype < LW_F32 || dtype > LW_U8)
    return call.RefuseType("b", dtype, "f32, f64, f16, bf16, u8 or i8");
  Packer packer(call, buffer, bytes, packed);
  Operand b;
  LW_TRY(packer.Input("b", b_tensor, dtype, b));
  LW_TRY(call.Rank(b, 2));
  const Backend* backend = call.backend();
  const auto width = backend != nullptr
                         ? kBackendPanelWidth
                         : static_cast<int32_t>(PackedWidthOnCpu(call.device(), dtype));
  const MatrixLayout layout = {
      b->shape[0], b->shape[1], dtype, width, MatrixLayout::InterleaveOf(dtype), 0};
  LW_TRY(packer.Begin(AnyLayout::Of(layout), {&b}));
  if (!packer.measures() && backend != nullptr) {
    if (b.count != 0) LW_TRY(backend->pack(call, AsMatrix(*b_tensor, 2), layout, packer.body()));
  } else if (!packer.measures()) {
    char* panels = packer.body();
    if (b.count != 0)
      PackOnCpu(call.device(), AsMatrix(*b_tensor, 2), layout.k, layout.n, width, panels);
    if (ElementBytes(dtype) == 1) SumColumns(layout, panels, panels + layout.sums_offset());
  }
  return packer.End(AnyLayout::Of(layout));
}
