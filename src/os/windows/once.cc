#include "os/once.h"

#include <windows.h>

namespace lw_internal::os {

void Once::Run(void (*function)()) {
  static_assert(sizeof(INIT_ONCE) == sizeof state_);
  auto* once = reinterpret_cast<INIT_ONCE*>(&state_);
  BOOL first = FALSE;
  InitOnceBeginInitialize(once, 0, &first, nullptr);
  if (first == FALSE) return;
  function();
  InitOnceComplete(once, 0, nullptr);
}

}  // namespace lw_internal::os
