#include "daemon_threads.h"

#include <Python.h>
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <exception>

namespace lanewise::python {
namespace {

constinit thread_local bool runs_ops = false;
std::terminate_handler next_handler = nullptr;

[[noreturn]] void SleepUntilExit() {
  for (;;) pause();
}

/// PyTorch, for one, takes the GIL back in a `noexcept` function when it exports a tensor. The
/// unwinding then ends in std::terminate before it reaches this module.
void OnTerminate() {
  const bool is_main_thread = syscall(SYS_gettid) == getpid();
  if (runs_ops && !is_main_thread && Py_IsInitialized() == 0) SleepUntilExit();
  next_handler();
}

}  // namespace

void WatchDaemonThreads() {
  // A module is set up again if an earlier import failed.
  if (next_handler != nullptr) return;
  // Other modules end in the system's C++ runtime, and a wheel has a private one.
  void* runtime = dlopen("libstdc++.so.6", RTLD_LAZY);
  void* shared = runtime == nullptr ? nullptr : dlsym(runtime, "_ZSt13set_terminatePFvvE");
  next_handler = shared == nullptr
                     ? std::set_terminate(OnTerminate)
                     : reinterpret_cast<decltype(&std::set_terminate)>(shared)(OnTerminate);
}

void NoteCallingThread() { runs_ops = true; }

}  // namespace lanewise::python

// The unwinder calls C++'s "personality routine" before it does anything in a frame. The linker's
// --wrap sends that call here for every frame of this module, nanobind's too, and for no others.
// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker fixes these names.
extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception*, _Unwind_Context*);

_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class exception_class,
                                                _Unwind_Exception* exception,
                                                _Unwind_Context* context) {
  if ((actions & _UA_FORCE_UNWIND) != 0) lanewise::python::SleepUntilExit();
  return __real___gxx_personality_v0(version, actions, exception_class, exception, context);
}

}  // extern "C"
// NOLINTEND(clang-diagnostic-reserved-identifier)
