#include <CLI/CLI.hpp>
#include <cstdio>
#include <deque>
#include <fstream>
#include <regex>

#include "contest.h"
#include "support/machine.h"

namespace lanewise::bench {
namespace {

struct Arguments {
  std::vector<std::string> isas = support::Isas();
  std::vector<size_t> threads = {1};
  std::string filter;
  std::string json;
  bool quick = false;
  bool no_limits = false;
  int rounds = 0;
};

void RunAll(const Arguments& arguments) {
  std::vector<Workload> workloads = Workloads();
  const std::regex filter(arguments.filter);
  std::erase_if(workloads, [&](const Workload& workload) {
    return (arguments.quick && !workload.quick) ||
           !std::regex_search(workload.op + "/" + workload.shape, filter);
  });
  if (workloads.empty()) throw std::runtime_error("no op/shape matches " + arguments.filter);
  std::ofstream json;
  if (!arguments.json.empty()) {
    json.open(arguments.json);
    if (!json) throw std::runtime_error("cannot write " + arguments.json);
  }

  Effort effort = arguments.quick ? Effort{3, 0.004} : Effort{25, 0.01};
  if (arguments.rounds > 0) effort.rounds = arguments.rounds;
  const std::vector<std::unique_ptr<Peer>> peers = LoadPeers(arguments.isas);
  std::map<std::string, std::string> versions;
  for (const std::unique_ptr<Peer>& peer : peers) versions[peer->name()] = peer->version();
  std::deque<Contest> contests;
  for (const size_t threads : arguments.threads) {
    contests.emplace_back(arguments.isas, threads, peers, effort);
  }

  Results results(versions);
  if (!arguments.no_limits) {
    for (Contest& contest : contests) contest.MeasureLimits(results);
  }
  for (const Workload& workload : workloads) {
    for (Contest& contest : contests) contest.Measure(workload, results);
  }
  if (json.is_open()) results.WriteJson(json);
}

int Main(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Times lanewise's kernels beside this machine's limits and any peers.");
  app.add_option("filter", arguments.filter,
                 "A regular expression for op/shape, such as gemm/1024");
  app.add_option("--isa", arguments.isas, "ISAs; by default all of this CPU's")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--threads", arguments.threads, "Thread counts; by default 1")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 4096));
  app.add_option("--rounds", arguments.rounds, "How many times to time each case")
      ->check(CLI::Range(1, 10000));
  app.add_option("--json", arguments.json, "Also write the results to this file");
  app.add_flag("--quick", arguments.quick, "One shape for each op, timed briefly");
  app.add_flag("--no-limits", arguments.no_limits, "Leave out the table of the machine's limits");
  CLI11_PARSE(app, argc, argv);
  RunAll(arguments);
  return 0;
}

}  // namespace
}  // namespace lanewise::bench

int main(int argc, char** argv) {
  try {
    return lanewise::bench::Main(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
