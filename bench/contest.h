// Measuring cases on several ISAs and thread counts, all in the same rounds.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "machine_limits.h"
#include "measure.h"
#include "pool.h"
#include "results.h"
#include "support/verify.h"
#include "workload.h"

namespace lanewise::bench {

class Contest {
 public:
  Contest(const std::vector<std::string>& isas, const std::vector<size_t>& threads,
          const Peers& peers, Effort effort);

  std::vector<LimitsRow> MeasureLimits() const;

  /// The most memory that `Measure` takes, scratch apart.
  double BytesFor(const Group& group) const;

  /// Checks every library's output, then times them beside the machine's limits.
  std::vector<ResultRow> Measure(const Group& group);

 private:
  /// An ISA and a thread count.
  struct Level {
    std::string isa;
    size_t threads;
    Device device;
    Limits limits;
  };
  class Heat;

  const support::Verdict& Verified(const Op& op, const std::string& isa);

  const Peers& peers_;
  Effort effort_;
  std::map<size_t, Pool> pools_;
  std::vector<Level> levels_;
  std::map<std::string, support::Verdict> verdicts_;
};

}  // namespace lanewise::bench
