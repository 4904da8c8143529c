// Measuring workloads on several ISAs, with one thread count.
#pragma once

#include <oneapi/tbb/task_arena.h>

#include <memory>
#include <string>
#include <vector>

#include "library.h"
#include "machine_limits.h"
#include "measure.h"
#include "report.h"
#include "workloads.h"

namespace lanewise::bench {

class Contest {
 public:
  Contest(const std::vector<std::string>& isas, size_t threads,
          const std::vector<std::unique_ptr<Peer>>& peers, Effort effort);

  void MeasureLimits(Results& results);

  /// Checks every library's output, then times them beside the workload's limits.
  void Measure(const Workload& workload, Results& results);

 private:
  struct Level {
    std::string isa;
    Device device;
    std::unique_ptr<Library> library;
    Limits limits;
  };

  size_t threads_;
  const std::vector<std::unique_ptr<Peer>>& peers_;
  Effort effort_;
  ::tbb::task_arena arena_;
  std::vector<Level> levels_;
};

}  // namespace lanewise::bench
