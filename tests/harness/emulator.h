// AMX and AVX-VNNI on an x86 CPU that lacks them, and that no packaged emulator offers. A handler
// of SIGILL carries out each instruction as Intel's manual describes it. So the tests run the code
// that the compiler made.
#pragma once

namespace lanewise::test {

void EmulateMissingInstructions();

/// Whether this thread has configured tiles, real or emulated, and not released them.
bool HoldsTiles();

}  // namespace lanewise::test
