// The checks that convolutions of codes and of floats share.
#pragma once

#include "core/call.h"
#include "lanewise/conv.h"
#include "tile/image.h"

namespace lw_internal::conv {

/// Checks that x and a filter of this shape fit `groups`, and sets the axes.
lw_status ReadGeometry(const Call& call, const Operand& x, const int64_t* filter,
                       const lw_conv2d_options& options, bool transposed, tile::Axis& rows,
                       tile::Axis& cols);

/// Checks the activation's numbers.
lw_status CheckActivation(const Call& call, const lw_conv2d_options& options);

/// The first option for the output's codes that is set, or null.
const char* CodeOption(const lw_conv2d_options& options);

/// One value, or one for each output channel.
lw_status PerChannel(const Call& call, const char* name, const lw_tensor* tensor, bool may_be_i32,
                     int64_t channels, Operand& operand);

/// Checks a filter's rank and extents.
lw_status CheckExtents(const Call& call, const Operand& filter);

}  // namespace lw_internal::conv
