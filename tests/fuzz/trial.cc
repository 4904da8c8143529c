#include "fuzz/trial.h"

#include <cstring>
#include <memory>
#include <vector>

#include "harness/pools.h"
#include "support/machine.h"

namespace lanewise::test {
namespace {

constexpr size_t kMaxWorkspace = size_t{1} << 26;

/// Best first.
const std::vector<Device>& Devices() {
  static const std::vector<Device> devices = [] {
    std::vector<Device> all;
    for (const std::string& isa : support::Isas())
      Require(all.emplace_back().create({.isa = isa.c_str()}).ok(), "a listed ISA works");
    return all;
  }();
  return devices;
}

lw_status Call(const Trial& trial, const lw_device* device) {
  (void)lw_device_create(nullptr, nullptr);  // Leaves a message that no op would.
  const lw_status status = trial.call(device);
  Require(status >= LW_OK && status <= LW_INVALID_DATA, "the status is one that an op can give");
  Require(status == LW_OK || (std::strstr(lw_last_error(), ": ") != nullptr &&
                              std::strncmp(lw_last_error(), "device_create", 13) != 0),
          "a failure has a message");
  return status;
}

struct Outcome {
  lw_status status;
  Arena::Snapshot memory;
};

Outcome RunOn(const lw_device* device, const Arena& arena, const Arena::Snapshot& before,
              const Trial& trial) {
  Outcome outcome = {Call(trial, device), {}};
  if (outcome.status == LW_OK) {
    arena.UnifyNans();
    outcome.memory = arena.Save();
  }
  if (outcome.status == LW_OK || outcome.status == LW_INVALID_DATA) arena.RestoreOutputs(before);
  Require(arena.Save() == before, "only outputs are written, and none by a refused call");
  return outcome;
}

}  // namespace

const lw_device* PortableDevice() { return DeviceRef(Devices().back()).handle(); }

const lw_device* AnyDevice(Choices& choices, BorrowedDevice& storage, BorrowOptions options) {
  const Device& base =
      Devices()[choices.Sometimes() ? choices.Int(0, std::ssize(Devices()) - 1) : 0];
  options.parallel_for = ReversedPool(choices.Pick<size_t>({1, 2, 3, 7, 64}));
  Require(storage.borrow(base, options).ok(), "a device can be borrowed");
  return DeviceRef(storage).handle();
}

void Run(Choices& choices, Arena& arena, const Trial& trial) {
  BorrowedDevice base, borrowed;
  const lw_device* other = AnyDevice(choices, base);
  const Arena::Snapshot before = arena.Save();

  Report report;
  Require(borrowed.borrow(other, {.report = &report, .dry_run = 1}).ok(), "a dry run can start");
  const lw_status planned = Call(trial, DeviceRef(borrowed).handle());
  Require(arena.Save() == before, "a dry run writes nothing");
  if (!arena.is_real() || report.workspace_bytes > kMaxWorkspace) return;

  const Outcome first = RunOn(PortableDevice(), arena, before, trial);
  Require(first.status != LW_OK || planned == LW_OK, "a dry run accepts what a real one does");

  const auto workspace = std::make_unique_for_overwrite<std::byte[]>(report.workspace_bytes);
  std::memset(workspace.get(), 0xFF, report.workspace_bytes);
  Require(
      borrowed
          .borrow(other, {.workspace = workspace.get(), .workspace_bytes = report.workspace_bytes})
          .ok(),
      "a workspace can be lent");
  const Outcome second = RunOn(DeviceRef(borrowed).handle(), arena, before, trial);
  Require(second.status != LW_OUT_OF_MEMORY, "the planned workspace is enough");
  if (!trial.same_bits) return;
  Require(first.status == second.status, "every device gives the same status");
  Require(first.memory == second.memory, "every device gives the same bits");
}

}  // namespace lanewise::test
