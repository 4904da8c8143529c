// docs/benchmarking.md describes the format.
#include <ctime>
#include <nlohmann/json.hpp>

#include "results.h"
#include "support/machine.h"
#include "support/os.h"

namespace lanewise::bench {
namespace {

using Json = nlohmann::ordered_json;

std::string Now() {
  const std::time_t now = std::time(nullptr);
  char text[32];
  return {text, std::strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", std::gmtime(&now))};
}

Json Describe(const LimitsRow& row) {
  constexpr const char* kLevels[] = {"L1", "L2", "L3", "memory"};
  Json json = {{"isa", row.isa}, {"threads", row.threads}};
  for (size_t i = 0; i < std::size(kUnits); ++i)
    json["flops_per_second"][NameOf(kUnits[i])] = row.flops_per_second[i];
  for (size_t i = 0; i < std::size(kLevels); ++i)
    json["read_bytes_per_second"][kLevels[i]] = row.bytes_per_second[i];
  return json;
}

Json Describe(const ResultRow& row) {
  const Case& c = *row.c;
  const Workload& workload = row.workload;
  Json json = {{"op", c.op->name},
               {"shape", c.Shape()},
               {"label", c.label},
               {"isa", row.isa},
               {"threads", row.threads},
               {"headline", c.series.empty() && c.Shape() == c.op->usual[0]},
               {"flops", workload.flops},
               {"unit", NameOf(workload.unit)},
               {"peak", workload.peak},
               {"bytes", workload.bytes_read + workload.bytes_written},
               {"outputs", workload.outputs},
               {"seconds", row.timing.Median()},
               {"best_seconds", row.timing.Best()},
               {"spread", row.timing.Spread()},
               {"rounds", row.timing.rounds.size()},
               {"share_of_limit", row.share_of_limit},
               {"scratch_bytes", row.scratch_bytes},
               {"digest", row.digest},
               {"output_digest", row.output_digest},
               {"ulp", row.ulp},
               {"peers", Json::object()}};
  if (row.over_one_thread != 0) json["over_one_thread"] = row.over_one_thread;
  if (!c.series.empty()) {
    json["series"] = c.series;
    json["size"] = c.swept;
  }
  for (const auto& [name, timing] : row.peers) {
    json["peers"][name] = {{"seconds", timing.Median()},
                           {"spread", timing.Spread()},
                           {"speed_up", timing.Over(row.timing)}};
  }
  return json;
}

}  // namespace

std::string ToJson(const Results& results) {
  DeviceInfo info;
  Require(describe({}, info));
  Json json = {{"format", 1},
               {"version", lw_version()},
               {"numerics", LW_NUMERICS_VERSION},
               {"commit", kCommit},
               {"compiler", support::CompilerName()},
               {"cpu", support::CpuName()},
               {"date", Now()},
               {"cache_bytes", info.cache_bytes},
               {"peers", results.peer_versions},
               {"limits", Json::array()},
               {"results", Json::array()}};
  for (const LimitsRow& row : results.limits) json["limits"].push_back(Describe(row));
  for (const ResultRow& row : results.rows) json["results"].push_back(Describe(row));
  // A label may come from a file that is not UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace lanewise::bench
