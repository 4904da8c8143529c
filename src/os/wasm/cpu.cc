#include "os/cpu.h"

namespace lw_internal::os {

size_t CacheBytes(int) { return 0; }
bool RequestTiles() { return false; }

}  // namespace lw_internal::os
