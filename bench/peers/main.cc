// `lanewise bench`, beside the peers.
#include "bench/command.h"
#include "bench/peers/peers.h"
#include "support/command.h"

namespace lanewise::bench {
namespace {

Peers LoadPeers(const std::vector<std::string>& isas) {
  if (isas.size() != 1) throw Misuse("peers fix their ISA when they load; give one --isa");
  Peers peers;
  AddOneDnn(isas[0], peers);
  AddBlas(isas[0], peers);
  AddXnnpack(peers);
  AddScalarRans(peers);
  AddThreePasses(peers);
#ifdef __x86_64__
  AddVectorMath(isas[0], peers);
  AddXsmm(isas[0], peers);
#endif
#ifdef LW_GGML_DIR
  AddGgml(isas[0], peers);
#endif
  return peers;
}

int Main(int argc, char** argv) {
  CLI::App app("Times ops beside other libraries", "lanewise");
  const auto run = AddCommand(app, LoadPeers);
  support::Parse(app, argc, argv);
  return run();
}

}  // namespace
}  // namespace lanewise::bench

int main(int argc, char** argv) {
  return lanewise::support::RunCommand("lanewise", lanewise::bench::Main, argc, argv);
}
