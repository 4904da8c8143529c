// Timing several runs against each other.
#pragma once

#include <deque>
#include <vector>

#include "bench/peer.h"

namespace lanewise::bench {

/// One call's time in each round of a race.
struct Timing {
  std::vector<double> rounds;

  double Median() const;
  double Best() const;
  /// The interquartile range, over the median.
  double Spread() const;
  /// The median, over rounds, of this time divided by the other's in the same round.
  double Over(const Timing& other) const;
};

struct Effort {
  int rounds;            ///< Slow races get fewer, down to three.
  double seconds;        ///< For each run in each round.
  bool warms_up = true;  ///< Whether a short run is made once more before each turn.
};

/// Shared machines change speed from one second to the next, so a race has many short rounds.
/// Each round times every run, in a new random order, and ratios are taken within rounds.
class Race {
 public:
  /// `Start` fills in the result. `before` and `after` surround each turn, and are not timed.
  const Timing& Enter(Run run, Run before = nullptr, Run after = nullptr);
  void Start(Effort effort);

 private:
  struct Entrant {
    Run run, before, after;
    int64_t calls = 1;
    bool warms_up = true;
    Timing timing = {};

    /// The seconds that each call took.
    double TakeTurn() const;
  };

  std::deque<Entrant> entrants_;
};

/// Thread pools spin for a while after a call, which would slow whoever runs next.
void WaitForIdleThreads();

}  // namespace lanewise::bench
