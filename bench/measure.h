// Timing several runs against each other.
#pragma once

#include <deque>
#include <vector>

#include "problems.h"

namespace lanewise::bench {

struct Timing {
  double seconds = 0;  ///< The median repetition's, for one call.
  double spread = 0;   ///< The interquartile range, over the median.
};

struct Effort {
  int repetitions;
  double seconds;  ///< For each repetition.
};

/// Times its runs with their repetitions in random order, so that drift hits all alike.
class Race {
 public:
  /// The result is filled in by `Start`.
  const Timing& Enter(Run run);
  void Start(Effort effort);

 private:
  std::vector<Run> runs_;
  std::deque<Timing> timings_;
};

}  // namespace lanewise::bench
