// All that the command asks of the operating system. There is one source file for each kind.
#pragma once

#include <string>

namespace lanewise::support {

std::string CpuName();

/// How many more bytes this process can use without swapping or being killed.
double AvailableMemory();

/// Whether standard error is a terminal that obeys ANSI escapes.
bool StderrTakesEscapes();

/// From now on, a write to a closed pipe or past a size limit fails, and does not end the process.
void SurviveFailedWrites();

/// A path from the command line, in the encoding that the library takes.
std::string LibraryPath(const std::string& argument);

}  // namespace lanewise::support
