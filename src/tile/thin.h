// Kernels for thin products, which take as long as reading b does. Each reads a plain b in place,
// once, and in the order that suits memory, which the shared body's tiles do not. A step is one k,
// and a call takes any number of them; floats start a new chain after each period.
#pragma once

#include "core/build.h"
#include "tile/micro_kernel.h"

namespace lw_internal::tile::thin {

/// For one type of b. Each is absent where its instructions would be emulated.
struct ByLayout {
  /// A few rows, by a b with dense columns: weights as models store them, a matrix times a vector,
  /// or keys.
  MicroKernel columns;
  /// The same for floats, where each column has its own row of a. Those have b's type, and lie
  /// `a_stride` apart. The sums are one row.
  MicroKernel dots;
  /// One row, by a b with dense rows. It needs the product's `chains`.
  MicroKernel rows;
};

struct Kernels {
  ByLayout by_type[LW_U8];

  const ByLayout& For(lw_dtype b) const { return by_type[b - LW_F32]; }
};

/// Wider ISAs run these builds too: more than eight columns at once could fill a cache set.
extern const Build<Kernels>* const kBuilds[];

}  // namespace lw_internal::tile::thin
