// The whole C++ interface: a header-only layer over the C one, whose headers hold the contracts.
// Nothing here throws.
#ifndef LANEWISE_LANEWISE_HPP_
#define LANEWISE_LANEWISE_HPP_

#if __cplusplus < 202002L
#error "lanewise.hpp needs C++20; lanewise.h works with C99 and C++14"
#endif

#include "lanewise/device.hpp"
#include "lanewise/elementwise.hpp"
#include "lanewise/ops.hpp"
#include "lanewise/rabitq.hpp"
#include "lanewise/rans.hpp"
#include "lanewise/status.hpp"
#include "lanewise/tensor.hpp"

#endif  // LANEWISE_LANEWISE_HPP_
