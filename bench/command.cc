#include "command.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "arguments.h"
#include "contest.h"
#include "support/os.h"

namespace lanewise::bench {
namespace {

volatile std::sig_atomic_t interrupted = 0;

/// The first Ctrl-C ends the run after the current case, and the second at once.
void Interrupt(int number) {
  interrupted = 1;
  std::signal(number, SIG_DFL);
}

std::string NameOf(const Group& group) {
  return group[0].series.empty() ? group[0].Name() : group[0].series;
}

std::string Gibibytes(double bytes) {
  char text[48];
  std::snprintf(text, sizeof text, "%.1f GiB", bytes / 0x1p30);
  return text;
}

/// Refuses a shape of the user's that cannot run, and leaves out a usual one.
std::vector<Group> Feasible(const std::vector<Request>& requests, const Contest& contest) {
  const double available = support::AvailableMemory();
  std::vector<Group> groups;
  for (const auto& [group, origin] : requests) {
    try {
      // The margin is for scratch and the program itself.
      const double needed = contest.BytesFor(group) * 1.1 + 0x1p26;
      if (needed > available) {
        throw Misuse(NameOf(group) + " needs " + Gibibytes(needed) + " of memory, but only " +
                     Gibibytes(available) + " is free");
      }
      groups.push_back(group);
    } catch (const Misuse& fault) {
      if (origin) throw Misuse(*origin + fault.what());
      std::fprintf(stderr, "lanewise: %s; leaving it out\n", fault.what());
    }
  }
  return groups;
}

/// On a terminal, one line that the next row replaces.
void ShowProgress(const std::string& text) {
  std::fflush(stdout);
  if (support::StderrTakesEscapes()) {
    std::fprintf(stderr, "\r\033[K%s", text.c_str());
  } else if (!text.empty()) {
    std::fprintf(stderr, "%s\n", text.c_str());
  }
}

void Write(const std::string& path, const std::string& text, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  if (!(file << text << std::flush))
    throw std::runtime_error("cannot write " + path + ": " + std::strerror(errno));
}

int RunAll(const Arguments& arguments, const Peers& peers) {
  Contest contest(arguments.isas, arguments.threads, peers, arguments.effort);
  const std::vector<Group> groups = Feasible(arguments.requests, contest);
  // Finds a bad path now, and keeps an earlier run's file until there is a new one.
  if (!arguments.json.empty()) Write(arguments.json, "", std::ios::app);

  Results results;
  for (const std::unique_ptr<Peer>& peer : peers)
    results.peer_versions[peer->name()] = peer->version();
  ShowProgress("measuring this machine's limits");
  results.limits = contest.MeasureLimits();
  ShowProgress("");
  PrintHeading(results);
  std::signal(SIGINT, Interrupt);
  bool failed = false;
  for (size_t i = 0; i < groups.size() && interrupted == 0; ++i) {
    ShowProgress("[" + std::to_string(i + 1) + "/" + std::to_string(groups.size()) + "] " +
                 NameOf(groups[i]));
    try {
      const std::vector<ResultRow> rows = contest.Measure(groups[i]);
      ShowProgress("");
      for (const ResultRow& row : rows) {
        PrintRow(row);
        failed |= !row.fault.empty();
        results.rows.push_back(row);
      }
    } catch (const std::exception& error) {
      ShowProgress("");
      std::fprintf(stderr, "lanewise: %s: %s\n", NameOf(groups[i]).c_str(), error.what());
      failed = true;
    }
  }
  if (!arguments.json.empty()) Write(arguments.json, ToJson(results), std::ios::trunc);
  return interrupted != 0 ? 128 + SIGINT : failed ? 1 : 0;
}

}  // namespace

int Command(int argc, char** argv, Peers (*load_peers)(const std::vector<std::string>&)) {
  try {
    const std::optional<Arguments> arguments = ParseArguments(argc, argv);
    if (!arguments) return 0;
    return RunAll(*arguments, load_peers != nullptr ? load_peers(arguments->isas) : Peers());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lanewise: %s\n", error.what());
    return dynamic_cast<const Misuse*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace lanewise::bench
