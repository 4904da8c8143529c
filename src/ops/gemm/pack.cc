#include <algorithm>

#include "core/packed.h"
#include "core/parallel.h"
#include "ops/gemm/problem.h"

using namespace lw_internal;
using namespace lw_internal::gemm;

namespace {

void SumColumns(const Device& device, const MatrixLayout& layout, char* body) {
  const int64_t steps = CeilDiv(layout.k, 4), width = layout.width,
                panels = CeilDiv(layout.n, width);
  auto* sums = reinterpret_cast<uint32_t*>(body + layout.sums_offset());
  std::fill_n(sums, panels * width, 0);
  ForEachRange(device, panels * steps, 8 * width, [=](int64_t step, int64_t end) {
    const auto* word = reinterpret_cast<const int8_t*>(body + step * 4 * width);
    for (uint32_t totals[MatrixLayout::kMaxWidth]; step < end;) {
      const int64_t panel = step / steps;
      std::fill_n(totals, width, 0);
      for (const int64_t stop = Min(end, (panel + 1) * steps); step < stop; ++step) {
        for (int64_t col = 0; col < width; ++col, word += 4)
          totals[col] += static_cast<uint32_t>(word[0] + word[1] + word[2] + word[3]);
      }
      for (int64_t col = 0; col < width; ++col)
        __atomic_fetch_add(sums + panel * width + col, totals[col], __ATOMIC_RELAXED);
    }
  });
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
    if (ElementBytes(dtype) == 1) SumColumns(call.device(), layout, panels);
  }
  return packer.End(AnyLayout::Of(layout));
}
