#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "lanewise/lanewise.hpp"
#include "os/once.h"

namespace lanewise::test {
namespace {

TEST(Device, AllocatesAlignedMemoryAndReportsFailure) {
  for (const size_t bytes : {1, 100, 1 << 20}) {
    void* memory = nullptr;
    ASSERT_TRUE(allocate({}, bytes, memory).ok());
    EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 64, 0U);
    free({}, memory);
  }
  void* memory = nullptr;
  EXPECT_STREQ(allocate({}, size_t{1} << 60, memory).message(),
               "allocate: cannot allocate 1152921504606846976 bytes");
}

TEST(Device, KnowsItsCaches) {
  DeviceInfo info;
  ASSERT_TRUE(describe({}, info).ok());
  EXPECT_GE(info.cache_bytes[0], size_t{16} << 10);
  EXPECT_GT(info.cache_bytes[1], info.cache_bytes[0]);
}

TEST(Device, KeepsAnErrorTextForEachThread) {
  ASSERT_EQ(lw_allocate(nullptr, 1, nullptr), LW_INVALID_ARGUMENT);
  std::thread([] {
    EXPECT_STREQ(lw_last_error(), "");
    EXPECT_EQ(lw_device_create(nullptr, nullptr), LW_INVALID_ARGUMENT);
  }).join();
  EXPECT_STREQ(lw_last_error(), "allocate: memory is null");
}

TEST(Once, RunsOnOneThreadWhileTheOthersWait) {
  static constinit lw_internal::os::Once once;
  static constinit std::atomic<int> runs = 0;
  std::jthread threads[4];
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      once.Run([] {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        ++runs;
      });
      EXPECT_EQ(runs, 1);
    });
  }
}

}  // namespace
}  // namespace lanewise::test
