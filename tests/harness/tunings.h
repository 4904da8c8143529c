// Forcing a CPU device's tuning, which no result may depend on.
#pragma once

#include <cstdint>

#include "lanewise/lanewise.hpp"

namespace lanewise::test {

/// Successive turns give the device this CPU's own tuning, each row of the table, and one whose
/// blocks are so small that little problems cross them. Returns its name.
const char* ForceTuning(const Device& device, uint64_t turn);

/// Makes even the smallest product take the kernels of `tile/outer.h`.
void ForceOuterKernels(DeviceRef device);

/// Makes a device run a level that the CPU does not announce. Of `amx`, it takes only the tiles.
void ForceIsa(DeviceRef device, std::string_view isa);

}  // namespace lanewise::test
