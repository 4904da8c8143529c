#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lanewise/tensor.h"
#include "peer.h"

namespace lanewise::bench {

/// Each adds its library, held to what a CPU whose best level is `isa` could run.
void AddOneDnn(const std::string& isa, Peers& peers);
void AddXnnpack(Peers& peers);
void AddScalarRans(Peers& peers);
void AddVectorMath(const std::string& isa, Peers& peers);
void AddBlas(const std::string& isa, Peers& peers);

}  // namespace lanewise::bench
