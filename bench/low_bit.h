// The workloads of the low-bit kernels, and how lanewise takes them.
#pragma once

#include <vector>

#include "workloads.h"

namespace lanewise::bench {

void AddLowBit(std::vector<Workload>& all);

Run PrepareOn(DeviceRef device, const ConvProblem& problem);
Run PrepareOn(DeviceRef device, const QuantizedProblem& problem);

}  // namespace lanewise::bench
