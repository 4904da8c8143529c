// How an op finds the kernels that were built for a device's ISA.
#pragma once

#include "core/device.h"

namespace lw_internal {

/// One op's kernels, compiled for one ISA. `dispatch/` defines each op's `kBuilds`, which holds
/// the best build for each value of `Device::isa`.
template <class Kernels>
struct Build {
  const char* isa;
  Kernels kernels;
};

template <class Kernels>
const Kernels& SelectKernels(const Device& device, const Build<Kernels>* const* builds) {
  const Build<Kernels>& build = *builds[device.isa];
  if (device.report != nullptr) device.report->isa = build.isa;
  return build.kernels;
}

}  // namespace lw_internal
