#pragma once

#include "ops/gemm/problem.h"

namespace lw_internal::gemm {

/// Which of several b each row takes.
struct Picks {
  Matrix ids;  // [tokens, picks]
  int64_t experts, expert_bytes;

  LW_ANYWHERE int32_t At(int64_t token, int64_t pick) const {
    return *reinterpret_cast<const int32_t*>(ids.At(token, pick));
  }
  LW_ANYWHERE bool IsValid(int32_t id) const { return id >= -1 && id < experts; }
};

struct Experts {
  /// With the first expert as b. A batch is a token, and a row is one of its picks.
  Problem each;
  Picks picks;
};

lw_status RunExpertsOnCpu(const Device& device, const Experts& experts);

}  // namespace lw_internal::gemm
