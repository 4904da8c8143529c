#include "tile/outer.h"

namespace lw_internal::tile::outer {

const MicroKernel* Choose(const Device& device, const Extents& extents, lw_dtype a, lw_dtype b,
                          bool fast) {
  const Kernels& all = KernelsOf(device);
  const MicroKernel& kernel = a == LW_U8     ? all.unsigned_bytes
                              : a == LW_I8   ? all.signed_bytes
                              : b == LW_BF16 ? (fast ? all.fast_bf16 : all.bf16)
                              : b == LW_F16  ? all.f16
                              : b == LW_F64  ? all.f64
                                             : all.f32;
  if (kernel.multiply == nullptr || (b == LW_F64 && !device.has_outer_f64) ||
      !IsWorthIt(device, extents))
    return nullptr;
  Report(device);
  return &kernel;
}

}  // namespace lw_internal::tile::outer
