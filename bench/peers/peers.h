#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lanewise/tensor.h"
#include "library.h"

namespace lanewise::bench {

/// Each adds its library, held to what a CPU whose best level is `isa` could run.
void AddOneDnn(const std::string& isa, std::vector<std::unique_ptr<Peer>>& peers);
void AddXnnpack(std::vector<std::unique_ptr<Peer>>& peers);
void AddScalarRans(std::vector<std::unique_ptr<Peer>>& peers);
void AddVectorMath(const std::string& isa, std::vector<std::unique_ptr<Peer>>& peers);
void AddBlas(const std::string& isa, std::vector<std::unique_ptr<Peer>>& peers);

}  // namespace lanewise::bench
