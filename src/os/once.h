// One-time initialisation that needs no C++ runtime, unlike `std::call_once`, and survives a fork.
#pragma once

#ifndef _WIN32
#include <pthread.h>
#endif

namespace lw_internal::os {

class Once {
 public:
  /// The first caller runs `function`, and the others wait until it has returned.
  void Run(void (*function)());

 private:
#ifdef _WIN32
  void* state_ = nullptr;  // An `INIT_ONCE`. Naming it would spread the macros of <windows.h>.
#else
  pthread_once_t state_ = PTHREAD_ONCE_INIT;
#endif
};

#ifndef _WIN32
inline void Once::Run(void (*function)()) { pthread_once(&state_, function); }
#endif

}  // namespace lw_internal::os
