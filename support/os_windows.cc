#include <windows.h>

#include <algorithm>

#include "support/os.h"

namespace lanewise::support {

std::string CpuName() {
  char model[128];
  DWORD bytes = sizeof model;
  if (RegGetValueA(HKEY_LOCAL_MACHINE, R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                   "ProcessorNameString", RRF_RT_REG_SZ, nullptr, model, &bytes) != ERROR_SUCCESS) {
    return "x86_64";
  }
  const std::string name = std::string("x86_64, ") + model;
  return name.substr(0, name.find_last_not_of(' ') + 1);
}

double AvailableMemory() {
  MEMORYSTATUSEX memory = {};
  memory.dwLength = sizeof memory;
  GlobalMemoryStatusEx(&memory);
  // The second is what this process may still commit, which a job object can limit.
  return static_cast<double>(std::min(memory.ullAvailPhys, memory.ullAvailPageFile));
}

bool StderrTakesEscapes() {
  HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(console, &mode) != FALSE &&
         (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

// Windows raises no signal for them.
void SurviveFailedWrites() {}

std::string LibraryPath(const std::string& argument) {
  // A byte gives at most one UTF-16 unit, and that at most three bytes of UTF-8.
  const auto room = static_cast<int>(argument.size() + 1);
  std::wstring wide(static_cast<size_t>(room), L'\0');
  std::string utf8(3 * wide.size(), '\0');
  MultiByteToWideChar(CP_ACP, 0, argument.c_str(), -1, wide.data(), room);
  WideCharToMultiByte(CP_UTF8, 0, wide.c_str(), -1, utf8.data(), 3 * room, nullptr, nullptr);
  return utf8.substr(0, utf8.find('\0'));
}

}  // namespace lanewise::support
