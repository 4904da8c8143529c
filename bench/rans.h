// The workloads of entropy coding, and how lanewise takes them.
#pragma once

#include <vector>

#include "workloads.h"

namespace lanewise::bench {

void AddRans(std::vector<Workload>& all);

Run PrepareOn(DeviceRef device, const RansProblem& problem);

}  // namespace lanewise::bench
