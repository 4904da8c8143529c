// Bringing images and weights of any type and strides into the f32 layouts that kernels read.
#pragma once

#include "ops/conv/fp/layer.h"
#include "tile/floats.h"
#include "tile/weights.h"

namespace lw_internal::conv::fp {

/// Copies `count` channels from each of `pixels` rows of `from`, to rows `pitch` floats apart.
void CopyPixels(const floats::Kernels& copies, const Matrix& from, int64_t pixels, int64_t count,
                float* to, int64_t pitch);

/// A block of a phase's weights, in panels, if the filter holds it so. Otherwise the data is null.
Panels PanelsInPlace(const Filter& filter, const Phase& phase, const WeightBlock& block);

/// Copies such a block, of at most one chain, into panels that are `panel_stride` bytes apart.
Panels CopyPanels(const floats::Kernels& copies, const Filter& filter, const Phase& phase,
                  const WeightBlock& block, char* to, int64_t panel_stride);

}  // namespace lw_internal::conv::fp
