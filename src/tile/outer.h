// Kernels on instructions that multiply small matrices: SME's outer products, AMX's tiles and i8mm.
//
// They read the same panels of b as the vector kernels do, of any width in whole cache lines, and
// give the same bits. So an op chooses between the two for each product, and one packing serves
// both. Each copies some rows of a to `Product::room`, in the order that its instruction wants, and
// then walks across the columns. Rows may come by stride or by pointer, and be any number. No
// state outlives a call.
#pragma once

#include "core/build.h"
#include "core/integers.h"
#include "tile/micro_kernel.h"
#include "tile/slab.h"

namespace lw_internal::tile::outer {

inline constexpr int64_t kMostRows = 32;

/// For a product whose steps take this much of each row of a.
inline int64_t RoomBytes(int64_t row_bytes) { return kMostRows * (RoundUp(row_bytes, 64) + 64); }

/// Each may be absent. Of a micro-kernel's shape, only the rows are its own.
struct Kernels {
  MicroKernel f32, f16, bf16, f64;
  MicroKernel fast_bf16;  // For `LW_FAST` alone.
  MicroKernel unsigned_bytes, signed_bytes;
  int64_t byte_gain;  // Their peak, over that of a dot instruction.
  SlabKernels slabs;
};

extern const Build<Kernels>* const kBuilds[];

struct Extents {
  int64_t m, n, k;
};

/// Whether a product is large enough to repay the copy, and starting the unit.
inline bool IsWorthIt(const Device& device, const Extents& e) {
  return Min(e.m, Min(e.n, e.k)) >= device.tuning->outer_extent &&
         SaturatingProduct(SaturatingProduct(e.m, e.n), e.k) >= device.tuning->outer_work;
}

/// The kernel that should take such a product, which the device's report then names; or null.
const MicroKernel* Choose(const Device& device, const Extents& extents, lw_dtype a, lw_dtype b,
                          bool fast = false);

inline const Kernels& KernelsOf(const Device& device) { return kBuilds[device.outer_isa]->kernels; }

inline void Report(const Device& device) {
  if (device.report != nullptr) device.report->isa = kBuilds[device.outer_isa]->isa;
}

}  // namespace lw_internal::tile::outer
