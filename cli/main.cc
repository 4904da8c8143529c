// The `lanewise` command.
#include <cstdio>
#include <string>
#include <vector>

#include "bench/command.h"
#include "support/buffer.h"
#include "support/command.h"
#include "support/machine.h"
#include "support/verify.h"

namespace lanewise::support {
namespace {

int Info() {
  DeviceInfo info;
  Require(describe({}, info));
  std::printf("version   %s, numerics version %d\n", lw_version(), LW_NUMERICS_VERSION);
  std::printf("compiler  %s\n", CompilerName().c_str());
  std::printf("cpu       %s\nisas     ", CpuName().c_str());
  for (const std::string& isa : Isas()) std::printf(" %s", isa.c_str());
  std::printf("\ncaches   ");
  for (int level = 1; level <= 3; ++level) {
    const size_t bytes = info.cache_bytes[level - 1];
    const std::string size = bytes == 0 ? "unknown" : std::to_string(bytes / 1024) + " KiB";
    std::printf(" L%d %s%s", level, size.c_str(), level < 3 ? "," : "\n");
  }
  std::printf("tuning    %s\n", info.tuning);
  std::printf("devices   cpu, using %s\n", info.isa);
  std::string why;
  for (const std::string& name : Gpus(&why)) {
    Device gpu;
    Status status = CreateDevice(name, 1, gpu);
    if (status.ok()) status = describe(gpu, info);
    std::printf("          %s, %s\n", name.c_str(), status.ok() ? info.name : status.message());
  }
  if (!why.empty()) std::printf("          no GPU (%s)\n", why.c_str());
  return 0;
}

int VerifyOps(const std::vector<std::string>& ops, std::vector<std::string> devices) {
  std::vector<VerifyCase> cases;
  if (ops.empty()) cases.assign(VerifyCases().begin(), VerifyCases().end());
  for (const std::string& op : ops) {
    std::string known;
    for (const VerifyCase& each : VerifyCases()) {
      known.append(" ").append(each.op);
      if (each.op == op || each.op.starts_with(op + "/")) cases.push_back(each);
    }
    if (FindVerifyCase(op) == nullptr)
      throw Misuse(std::string("no op is called \"").append(op).append("\"; choose from") + known);
  }
  if (devices.empty()) {
    devices = Isas();
    for (const std::string& gpu : Gpus()) devices.push_back(gpu);
  }
  return VerifyAll(cases, devices) ? 0 : 1;
}

int Main(int argc, char** argv) {
  CLI::App app("SIMD kernels with the same bits on every ISA", "lanewise");
  app.set_version_flag("--version", std::string("lanewise ") + lw_version());
  app.require_subcommand(1);
  const CLI::App* info =
      app.add_subcommand("info", "Show the CPU, ISAs, caches, devices and versions");
  CLI::App* verify = app.add_subcommand("verify", "Check ops' output digests on every ISA and GPU");
  std::vector<std::string> ops, isas;
  verify->add_option("OP", ops, "By default, all");
  verify->add_option("--isa", isas, "Only these, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(Isas()));
  const auto run_bench =
      bench::AddCommand(*app.add_subcommand("bench", "Time ops beside this machine's limits"));
  Parse(app, argc, argv);
  return info->parsed() ? Info() : verify->parsed() ? VerifyOps(ops, isas) : run_bench();
}

}  // namespace
}  // namespace lanewise::support

int main(int argc, char** argv) {
  return lanewise::support::RunCommand("lanewise", lanewise::support::Main, argc, argv);
}
