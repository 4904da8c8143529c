// `lanewise bench`.
#pragma once

#include <string>
#include <vector>

#include "peer.h"

namespace lanewise::bench {

/// Returns the exit status: 1 for a failure or a wrong digest, and 2 for misuse. `load_peers`
/// holds them to the ISAs that are timed.
int Command(int argc, char** argv, Peers (*load_peers)(const std::vector<std::string>&) = nullptr);

}  // namespace lanewise::bench
