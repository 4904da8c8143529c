#pragma once

#include "core/call.h"
#include "ops/reduce/pooling.h"

namespace lw_internal::reduce {

lw_status RunOnCpu(const Call& call, const Problem& problem);
lw_status PoolOnCpu(const Call& call, const Pooling& pooling);

}  // namespace lw_internal::reduce
