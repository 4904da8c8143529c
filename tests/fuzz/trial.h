// Holds any call, valid or not, to the promises that all ops share.
#pragma once

#include <functional>

#include "fuzz/arena.h"

namespace lanewise::test {

struct Trial {
  std::function<lw_status(const lw_device*)> call;
  bool same_bits = true;
};

/// On the calling thread.
const lw_device* PortableDevice();

/// Any ISA of this CPU, with a pool that runs its tasks last first.
const lw_device* AnyDevice(Choices& choices, BorrowedDevice& storage, BorrowOptions options = {});

/// Runs the call dry, then on the portable device, and then on any other in the workspace that the
/// dry run asked for. It must write only its outputs, and nothing if it is refused; and both
/// devices must agree.
void Run(Choices& choices, Arena& arena, const Trial& trial);

}  // namespace lanewise::test
