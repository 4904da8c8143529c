// Runs that go as fast as this machine can, to time beside the kernels.
#pragma once

#include <cstdint>
#include <string>

#include "buffer.h"
#include "limit_loops.h"
#include "problems.h"

namespace lanewise::bench {

class Limits {
 public:
  Limits(const std::string& isa, ParallelFor threads);

  /// How many flops `Arithmetic` does.
  int64_t Flops() const;
  Run Arithmetic(Unit unit) const;
  Run Read(const Buffer& from) const;
  Run Copy(const Buffer& from, const Buffer& to) const;

 private:
  /// Shares out `count` items as `body(first, count)`.
  Run Shared(int64_t count, std::function<void(int64_t, int64_t)> body) const;

  const LimitLoops* loops_ = nullptr;
  ParallelFor threads_;
};

}  // namespace lanewise::bench
