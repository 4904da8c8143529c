#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "problems.h"

namespace lanewise::bench {

/// Another library to time.
class Peer {
 public:
  virtual ~Peer() = default;
  virtual std::string name() const = 0;
  virtual std::string version() const = 0;
  /// Comes before each `Prepare`, and again before its run is timed.
  virtual void SetThreads(size_t threads) = 0;
  virtual Run Prepare(const GemmProblem&) { return {}; }
  virtual Run Prepare(const ConvProblem&) { return {}; }
  virtual Run Prepare(const RansProblem&) { return {}; }
  virtual Run Prepare(const RowProblem&) { return {}; }
  virtual Run Prepare(const MathProblem&) { return {}; }
};

using Peers = std::vector<std::unique_ptr<Peer>>;

}  // namespace lanewise::bench
