#pragma once

#include <cstdint>
#include <string>

namespace lanewise::bench {

struct GpuOptions {
  int64_t index = 0;
  std::string filter;      ///< Only the cases whose names hold this.
  bool rehearses = false;  ///< Each case runs once on a tiny size, and no time is printed.
};

/// Times a GPU's kernels beside their peers, and prints a table. Returns how many cases failed.
int RunOnGpu(const GpuOptions& options);

}  // namespace lanewise::bench
