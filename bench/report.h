// Results, as a table while they arrive and as JSON at the end.
#pragma once

#include <cstddef>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "measure.h"
#include "workloads.h"

namespace lanewise::bench {

struct LimitsRow {
  std::string isa;
  size_t threads;
  double flops_per_second;
  std::vector<double> bytes_per_second;  ///< Reading from L1, L2, L3 and memory.
};

struct ResultRow {
  const Workload* workload;
  std::string isa;
  size_t threads;
  Timing timing;
  double share_of_limit;  ///< The limit is the longer of its arithmetic at peak and of just moving
                          ///< its data.
  std::string digest;     ///< The op's, from `lanewise verify`.
  std::map<std::string, Timing> peers;
  std::map<std::string, double> ulp;  ///< For math functions, by library.
};

class Results {
 public:
  explicit Results(std::map<std::string, std::string> peer_versions);

  /// Both print the row.
  void Add(const LimitsRow& row);
  void Add(const ResultRow& row);

  void WriteJson(std::ostream& out) const;

 private:
  std::map<std::string, std::string> peer_versions_;
  std::vector<LimitsRow> limits_;
  std::vector<ResultRow> results_;
};

}  // namespace lanewise::bench
