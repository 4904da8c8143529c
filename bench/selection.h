// The arguments that say which cases to time, and where.
#pragma once

#include <string>
#include <vector>

#include "bench/case.h"

namespace CLI {
class App;
}

namespace lanewise::bench {

class Selection {
 public:
  /// Adds its arguments to `app`, which must parse them before any other member is called.
  explicit Selection(CLI::App& app, size_t default_threads = 1);
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;

  /// Refuses a shape of the user's that cannot run, and leaves out a usual one. The memory that a
  /// group needs grows with the number of `peers`.
  std::vector<Group> Groups(size_t peers) const;
  std::vector<std::string> Isas() const;
  bool has_every_op() const { return names_.empty() && files_.empty(); }

  std::vector<size_t> threads;
  bool quick = false, sweep = false;

 private:
  std::vector<std::string> names_, files_, isas_;
};

}  // namespace lanewise::bench
