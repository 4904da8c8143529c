#include "ops/gemm/slabs.h"

#include "tile/outer.h"

namespace lw_internal::gemm {

const SlabKernels* ChooseSlabs(const Device& device, const Problem& p,
                               const quantized::Kernels& kernels) {
  const SlabKernels& unit = outer::KernelsOf(device).slabs;
  if (unit.multiply == nullptr || p.float_activations ||
      !outer::IsWorthIt(device, {p.m, p.n, p.k}) ||
      kernels.describe_slabs(p.quantized).largest > unit.largest)
    return nullptr;
  outer::Report(device);
  return &unit;
}

void MultiplyBySlabs(const SlabKernels& unit, const quantized::Kernels& kernels,
                     const quantized::Strip& strip) {
  constexpr int64_t kPanel = quantized::kPanelWidth;
  const QuantizedLayout& q = *strip.layout;
  const SlabFormat format = kernels.describe_slabs(q);
  const int64_t blocks = q.blocks(), each = kChainLength / format.length,
                block_bytes = kernels.tiling(q).block_bytes;
  SlabChain chain = {.format = format,
                     .a = static_cast<const char*>(strip.blocks),
                     .block_bytes = block_bytes,
                     .row_bytes = blocks * block_bytes,
                     .rows = strip.rows,
                     .blocks = 0,
                     .is_first = true,
                     .room = strip.buffer + 2 * kMostSlabs * sizeof(Slab),
                     .slabs = reinterpret_cast<Slab(*)[kMostSlabs]>(strip.buffer),
                     .panels = 0,
                     .sums = nullptr,
                     .pitch = strip.sums.row_stride / 4};
  for (int64_t first = 0; first < blocks; first += each) {
    chain.blocks = Min(each, blocks - first);
    if (unit.copy_rows != nullptr) unit.copy_rows(chain);
    for (int64_t col = 0; col < strip.cols; col += 2 * kPanel) {
      chain.panels = strip.cols - col > kPanel ? 2 : 1;
      for (int64_t panel = 0; panel < chain.panels; ++panel) {
        kernels.fill_slabs({q, strip.body, strip.col + col + panel * kPanel, first, chain.blocks,
                            unit.looks_up && format.code_bits != 0, chain.slabs[panel]});
      }
      chain.sums = reinterpret_cast<float*>(strip.sums.At(0, col));
      unit.multiply(chain);
    }
    chain.a += chain.blocks * block_bytes;
    chain.is_first = false;
  }
}

}  // namespace lw_internal::gemm
