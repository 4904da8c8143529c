#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "harness/allocator.h"
#include "harness/harness.h"
#include "support/machine.h"

namespace lanewise::test {
namespace {

/// A product that needs more scratch than the stack holds. Each output is 200.
Status Multiply(DeviceRef device, const Tensor& c) {
  const Array a = Array::Filled({12, 200}, 1), b = Array::Filled({70, 200}, 1);
  return gemm(device, a.tensor(), b.tensor().transposed(), c);
}

void ExpectWorks(DeviceRef device) {
  Array c = Array::Filled({12, 70}, 0);
  EXPECT_TRUE(Ok(Multiply(device, c.tensor())));
  EXPECT_EQ(std::ranges::count(c.values, 200.0f), 12 * 70);
}

std::string IsaOf(DeviceRef device) {
  DeviceInfo info;
  EXPECT_TRUE(Ok(describe(device, info)));
  return info.isa;
}

TEST(Device, TakesTheBestIsaByDefault) {
  if (std::getenv("LANEWISE_MAX_ISA") != nullptr) GTEST_SKIP() << "LANEWISE_MAX_ISA is set";
  Device device;
  EXPECT_EQ(IsaOf(device), lw_cpu_isa(0));
  ASSERT_TRUE(Ok(device.create()));
  EXPECT_EQ(IsaOf(device), lw_cpu_isa(0));
  EXPECT_EQ(support::Isas().back(), "portable");
  ExpectWorks({});
}

TEST(Device, NeverFallsBackFromANamedIsa) {
  const std::vector<std::string> usable = support::Isas();
  for (const char* isa : {"portable", "avx2", "avx2_vnni", "avx512", "avx512_dot", "avx512_vnni",
                          "avx512_bf16", "amx", "neon", "neon_dot", "neon_i8mm", "sve", "sve2",
                          "sve_i8mm", "sme", "sme2", "rvv", "rvv_zvfh"}) {
    Device device;
    const Status status = device.create({.isa = isa});
    if (std::ranges::count(usable, isa) == 1) {
      EXPECT_TRUE(Ok(status));
      EXPECT_EQ(IsaOf(device), isa);
    } else {
      EXPECT_TRUE(Refused(status, std::string(isa) + "\", which this ", LW_UNSUPPORTED));
    }
  }
  EXPECT_TRUE(Refused(Device().create({.isa = "mmx"}), "\"mmx\", which is no ISA; choose from"));
}

TEST(Device, ReadsIsaNamesInAnyCase) {
  for (const std::string& isa : support::Isas()) {
    std::string name = isa;
    for (char& letter : name) {
      letter = static_cast<char>(std::toupper(letter));
      Device device;
      ASSERT_TRUE(Ok(device.create({.isa = name.c_str()})));
      EXPECT_EQ(IsaOf(device), isa);
    }
  }
  for (const char* name : {"PORTABL", "PORTABLES", ""}) {
    EXPECT_TRUE(Refused(Device().create({.isa = name}), "which is no ISA"));
  }
}

TEST(Device, RefusesIncompleteOptions) {
  Allocator half = CountingAllocator().allocator();
  half.release = nullptr;
  EXPECT_TRUE(Refused(Device().create({.allocator = half}), "both allocate and release"));
  EXPECT_TRUE(Refused(Device().create({.parallel_for = {.threads = 4}}), "no run function"));
  EXPECT_TRUE(Refused(Device().create({.parallel_for = support::FreshThreads(0)}), "0 threads"));
  EXPECT_TRUE(Refused(BorrowedDevice().borrow({}, {.workspace_bytes = 9}), "workspace is null"));
  Report report = {.size = sizeof(size_t)};
  EXPECT_TRUE(Refused(BorrowedDevice().borrow({}, {.report = &report}), "report->size"));
  EXPECT_TRUE(Refused(Status(lw_device_create(nullptr, nullptr)), "device is null"));
}

TEST(Device, AllocatesNothingOnRepeatedCalls) {
  CountingAllocator counter;
  {
    Device device;
    ASSERT_TRUE(Ok(device.create({.allocator = counter.allocator()})));
    ExpectWorks(device);
    const int warm = counter.allocations;
    EXPECT_GT(warm, 1);
    for (int i = 0; i < 3; ++i) ExpectWorks(device);
    EXPECT_EQ(counter.allocations, warm);
  }
  EXPECT_EQ(counter.live, 0);
}

TEST(Device, AllocatesAndCopiesMemory) {
  void* memory = nullptr;
  ASSERT_TRUE(Ok(allocate({}, 6, memory)));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 64, 0U);
  EXPECT_TRUE(Ok(copy({}, "lanes", memory, 6)));
  EXPECT_TRUE(Ok(synchronize({})));
  EXPECT_STREQ(static_cast<char*>(memory), "lanes");
  EXPECT_TRUE(Refused(copy({}, memory, static_cast<char*>(memory) + 1, 2), "to overlaps from"));
  free({}, memory);
  EXPECT_TRUE(Refused(allocate({}, SIZE_MAX, memory), "cannot allocate", LW_OUT_OF_MEMORY));
}

TEST(BorrowedDevice, RunsInExactlyThePlannedWorkspace) {
  CountingAllocator counter;
  Device device;
  ASSERT_TRUE(Ok(device.create({.allocator = counter.allocator()})));
  Report report;
  BorrowedDevice call;
  ASSERT_TRUE(Ok(call.borrow(device, {.report = &report, .dry_run = 1})));
  ASSERT_TRUE(Ok(Multiply(call, Untouchable({12, 70}))));
  const size_t bytes = report.workspace_bytes;
  ASSERT_GT(bytes, 0U);

  const GuardedBytes memory(bytes);
  ASSERT_TRUE(Ok(call.borrow(device, {.workspace = memory.data(), .workspace_bytes = bytes})));
  ExpectWorks(call);
  EXPECT_TRUE(Refused(
      Multiply(call, Tensor(reinterpret_cast<float*>(memory.data() + bytes) - 840, {12, 70})),
      "the workspace overlaps c"));
  ASSERT_TRUE(Ok(call.borrow(device, {.workspace = memory.data(), .workspace_bytes = bytes - 1})));
  EXPECT_TRUE(Refused(Multiply(call, Untouchable({12, 70})),
                      "this call needs " + std::to_string(bytes), LW_OUT_OF_MEMORY));
  EXPECT_EQ(counter.allocations, 1);
}

}  // namespace
}  // namespace lanewise::test
