// Timing several runs against each other.
#pragma once

#include <deque>
#include <vector>

#include "problems.h"

namespace lanewise::bench {

/// One call's time in each round of a race.
struct Timing {
  std::vector<double> rounds;

  double Median() const;
  /// The interquartile range, over the median.
  double Spread() const;
  /// The median, over rounds, of this time divided by the other's in the same round.
  double Over(const Timing& other) const;
};

struct Effort {
  int rounds;
  double seconds;  ///< For each run in each round.
};

/// Shared machines change speed from one second to the next, so a race has many short rounds.
/// Each round times every run, in a new random order, and ratios are taken within rounds.
class Race {
 public:
  /// The result is filled in by `Start`.
  const Timing& Enter(Run run);
  void Start(Effort effort, bool threaded);

 private:
  std::vector<Run> runs_;
  std::deque<Timing> timings_;
};

}  // namespace lanewise::bench
