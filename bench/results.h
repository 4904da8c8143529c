// What was measured, and how it is shown and stored.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "measure.h"
#include "workload.h"

namespace lanewise::bench {

struct LimitsRow {
  std::string isa;
  size_t threads;
  std::vector<double> flops_per_second;  ///< For each of `kUnits`.
  std::vector<double> bytes_per_second;  ///< Reading from L1, L2, L3 and memory.
};

struct ResultRow {
  const Case* c;
  Workload workload;
  std::string isa;
  size_t threads;
  Timing timing = {};
  /// The limit is the longer of its arithmetic at peak and of just moving its data.
  double share_of_limit = 0;
  double over_one_thread = 0;  ///< Zero if there is nothing to compare.
  size_t scratch_bytes = 0;
  std::string digest = {};         ///< The op's, as `lanewise verify` computes it.
  std::string output_digest = {};  ///< Empty where ISAs may differ.
  std::string fault = {};          ///< Why a digest is wrong.
  std::map<std::string, Timing> peers = {};
  std::map<std::string, double> ulp = {};  ///< For math functions, by library.
};

struct Results {
  std::map<std::string, std::string> peer_versions;
  std::vector<LimitsRow> limits;
  std::vector<ResultRow> rows;
};

/// What the library was built from: a git commit, or "unknown".
extern const char* const kCommit;

/// The machine, its limits, and the heading of the rows.
void PrintHeading(const Results& results);
void PrintRow(const ResultRow& row);

std::string ToJson(const Results& results);

}  // namespace lanewise::bench
