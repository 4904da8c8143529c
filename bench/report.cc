#include "report.h"

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/machine.h"

namespace lanewise::bench {

Results::Results(std::map<std::string, std::string> peer_versions)
    : peer_versions_(std::move(peer_versions)) {
  std::printf("lanewise %s on %s\n", lw_version(), support::CpuName().c_str());
  for (const auto& [name, version] : peer_versions_) {
    std::printf("peer: %s %s\n", name.c_str(), version.c_str());
  }
}

void Results::Add(const LimitsRow& row) {
  if (limits_.empty()) {
    std::printf("\nMeasured limits%37s\n%-12s%8s%9s%7s%7s%7s%8s\n", "reads, GB/s", "isa", "threads",
                "GFLOP/s", "L1", "L2", "L3", "memory");
  }
  const std::vector<double>& reads = row.bytes_per_second;
  std::printf("%-12s%8zu%9.0f%7.0f%7.0f%7.0f%8.0f\n", row.isa.c_str(), row.threads,
              row.flops_per_second / 1e9, reads[0] / 1e9, reads[1] / 1e9, reads[2] / 1e9,
              reads[3] / 1e9);
  std::fflush(stdout);
  limits_.push_back(row);
}

void Results::Add(const ResultRow& row) {
  if (results_.empty()) {
    std::printf("\n%-18s%-25s%-12s%7s%16s%8s%10s  %-16s%s\n", "op", "shape", "isa", "threads",
                "speed", "spread", "of limit", "digest",
                peer_versions_.empty() ? "" : "  against peers");
  }
  const Workload& workload = *row.workload;
  const double seconds = row.timing.Median();
  const bool by_flops = workload.flops > 0;
  const double speed = by_flops ? workload.flops / seconds / 1e9
                                : seconds / static_cast<double>(workload.outputs) * 1e9;
  std::printf("%-18s%-25s%-12s%7zu%8.*f %s%7.0f%%%9.0f%%  %s", workload.op.c_str(),
              workload.shape.c_str(), row.isa.c_str(), row.threads, by_flops ? 1 : 3, speed,
              by_flops ? "GFLOP/s" : "ns/elem", 100 * row.timing.Spread(), 100 * row.share_of_limit,
              row.digest.c_str());
  if (!row.ulp.empty() && !peer_versions_.empty()) {
    std::printf("  (%.2g ULP)", row.ulp.at("lanewise"));
    for (const auto& [name, timing] : row.peers) {
      std::printf("  %.2fx %s (%.2g)", timing.Over(row.timing), name.c_str(), row.ulp.at(name));
    }
  } else if (!row.peers.empty()) {
    const auto& [name, best] = *std::ranges::min_element(
        row.peers, {}, [&](const auto& peer) { return peer.second.Over(row.timing); });
    std::printf("  %.2fx %s", best.Over(row.timing), name.c_str());
  }
  std::printf("\n");
  std::fflush(stdout);
  results_.push_back(row);
}

void Results::WriteJson(std::ostream& out) const {
  using Json = nlohmann::ordered_json;
  Json json = {{"version", lw_version()},
               {"cpu", support::CpuName()},
               {"compiler", __VERSION__},
               {"peers", peer_versions_}};
  for (const LimitsRow& row : limits_) {
    json["limits"].push_back({{"isa", row.isa},
                              {"threads", row.threads},
                              {"flops_per_second", row.flops_per_second},
                              {"read_bytes_per_second", row.bytes_per_second}});
  }
  for (const ResultRow& row : results_) {
    Json peers = Json::object();
    for (const auto& [name, timing] : row.peers) {
      peers[name] = {{"seconds", timing.Median()},
                     {"spread", timing.Spread()},
                     {"speed_up", timing.Over(row.timing)}};
    }
    json["results"].push_back({{"op", row.workload->op},
                               {"shape", row.workload->shape},
                               {"isa", row.isa},
                               {"threads", row.threads},
                               {"flops", row.workload->flops},
                               {"outputs", row.workload->outputs},
                               {"seconds", row.timing.Median()},
                               {"spread", row.timing.Spread()},
                               {"share_of_limit", row.share_of_limit},
                               {"digest", row.digest},
                               {"ulp", row.ulp},
                               {"peers", peers}});
  }
  out << json.dump(2) << '\n';
}

}  // namespace lanewise::bench
