#include <stdexcept>

#include "peers/peers.h"

namespace lanewise::bench {

std::vector<std::unique_ptr<Peer>> LoadPeers(const std::vector<std::string>& isas) {
  if (isas.size() != 1) throw std::runtime_error("peers take one ISA for each run; give one --isa");
  std::vector<std::unique_ptr<Peer>> peers;
  AddOneDnn(isas[0], peers);
  AddBlas(isas[0], peers);
  AddXnnpack(peers);
  AddScalarRans(peers);
#ifdef __x86_64__
  AddVectorMath(isas[0], peers);
#endif
  return peers;
}

}  // namespace lanewise::bench
