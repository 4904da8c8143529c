// For the program that needs no downloads.
#include "library.h"

namespace lanewise::bench {

std::vector<std::unique_ptr<Peer>> LoadPeers(const std::vector<std::string>&) { return {}; }

}  // namespace lanewise::bench
