#include <algorithm>
#include <cstdio>

#include "results.h"
#include "support/machine.h"
#include "support/os.h"

namespace lanewise::bench {

void PrintHeading(const Results& results) {
  std::printf("lanewise %s (%s), %s, on %s\n", lw_version(), kCommit,
              support::CompilerName().c_str(), support::CpuName().c_str());
  for (const auto& [name, version] : results.peer_versions) {
    std::printf("peer: %s %s\n", name.c_str(), version.c_str());
  }
  std::printf("\nMeasured limits%37s%32s\n%-12s%8s", "GFLOP/s", "reads, GB/s", "isa", "threads");
  for (const Unit unit : kUnits) std::printf("%8s", NameOf(unit));
  std::printf("%8s%8s%8s%8s\n", "L1", "L2", "L3", "memory");
  for (const LimitsRow& row : results.limits) {
    std::printf("%-12s%8zu", row.isa.c_str(), row.threads);
    for (const double rate : row.flops_per_second) std::printf("%8.1f", rate / 1e9);
    for (const double rate : row.bytes_per_second) std::printf("%8.1f", rate / 1e9);
    std::printf("\n");
  }
  std::printf("\n%-18s%-27s%-12s%7s%16s%8s%10s  %-16s%s\n", "op", "shape", "isa", "threads",
              "speed", "spread", "of limit", "digest",
              results.peer_versions.empty() ? "" : "  against peers");
}

void PrintRow(const ResultRow& row) {
  const auto flops = static_cast<double>(row.workload.flops);
  const double nanoseconds = row.timing.Median() * 1e9;
  const double speed =
      flops > 0 ? flops / nanoseconds : nanoseconds / static_cast<double>(row.workload.outputs);
  std::printf("%-18s%-26s %-12s%7zu%8.*f %s%7.0f%%%9.0f%%  %s", row.c->op->name.c_str(),
              row.c->Shape().c_str(), row.isa.c_str(), row.threads, flops > 0 ? 1 : 3, speed,
              flops > 0 ? "GFLOP/s" : "ns/elem", 100 * row.timing.Spread(),
              100 * row.share_of_limit, row.digest.c_str());
  if (!row.peers.empty()) {
    const auto& [name, best] = *std::ranges::min_element(
        row.peers, {}, [&](const auto& peer) { return peer.second.Over(row.timing); });
    std::printf("  %.2fx %s", best.Over(row.timing), name.c_str());
    if (!row.ulp.empty())
      std::printf(" (%.2g ULP to our %.2g)", row.ulp.at(name), row.ulp.at("lanewise"));
  }
  if (!row.c->label.empty()) {
    std::string label = row.c->label;
    std::ranges::replace_if(label, [](unsigned char c) { return c < ' '; }, ' ');
    std::printf("  %s", label.c_str());
  }
  if (!row.fault.empty()) std::printf("  WRONG: %s", row.fault.c_str());
  std::printf("\n");
}

}  // namespace lanewise::bench
