// The whole C++ interface: a header-only layer over the C one, whose headers hold the contracts.
// Nothing here throws.
#ifndef LANEWISE_LANEWISE_HPP_
#define LANEWISE_LANEWISE_HPP_

#include "lanewise/device.hpp"
#include "lanewise/ops.hpp"
#include "lanewise/status.hpp"
#include "lanewise/tensor.hpp"

#endif  // LANEWISE_LANEWISE_HPP_
