#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "problems.h"

namespace lanewise::bench {

/// lanewise on one device, or a peer.
class Library {
 public:
  virtual ~Library() = default;
  virtual std::string name() const = 0;
  virtual Run Prepare(const GemmProblem&) { return {}; }
  virtual Run Prepare(const QuantizedProblem&) { return {}; }
  virtual Run Prepare(const ConvProblem&) { return {}; }
  virtual Run Prepare(const RansProblem&) { return {}; }
  virtual Run Prepare(const RowProblem&) { return {}; }
  virtual Run Prepare(const MathProblem&) { return {}; }
};

class Peer : public Library {
 public:
  virtual std::string version() const = 0;
  virtual void SetThreads(size_t threads) = 0;
};

/// The peers, held to the one ISA in `isas`. They fix it when loaded, so call this once.
std::vector<std::unique_ptr<Peer>> LoadPeers(const std::vector<std::string>& isas);

}  // namespace lanewise::bench
