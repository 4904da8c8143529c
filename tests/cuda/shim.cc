#include "cuda/shim.h"

#include <gtest/gtest.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <vector>

namespace lanewise::test {
namespace {

constexpr unsigned kWarp = 32;

struct Fiber {
  ucontext_t context = {};
  std::vector<char> stack = std::vector<char>(size_t{64} * 1024);
  float offered = 0;
  bool finished = false;
};

struct Warp {
  const std::function<void()>* kernel = nullptr;
  ucontext_t scheduler = {};
  std::array<Fiber, kWarp> fibers;
  std::array<float, kWarp> exchanged = {};
};

Warp* running = nullptr;

void StartFiber() {
  (*running->kernel)();
  running->fibers[threadIdx.x % kWarp].finished = true;
}

// These two return twice, as far as the compiler knows, so they keep clear of callers' variables.
[[gnu::noinline]] void Prepare(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack.ss_sp = fiber.stack.data();
  fiber.context.uc_stack.ss_size = fiber.stack.size();
  fiber.context.uc_link = &running->scheduler;
  fiber.finished = false;
  makecontext(&fiber.context, StartFiber, 0);
}

[[gnu::noinline]] void Switch(ucontext_t& from, const ucontext_t& to) { swapcontext(&from, &to); }

void RunWarp(unsigned first_thread, std::mt19937& random) {
  for (Fiber& fiber : running->fibers) Prepare(fiber);
  std::array<unsigned, kWarp> order = {};
  std::iota(order.begin(), order.end(), 0);
  // Each round takes every thread to its next shuffle, or to its end.
  while (true) {
    std::shuffle(order.begin(), order.end(), random);
    for (const unsigned lane : order) {
      threadIdx.x = first_thread + lane;
      Switch(running->scheduler, running->fibers[lane].context);
    }
    const auto finished = std::ranges::count_if(running->fibers, &Fiber::finished);
    if (finished == kWarp) return;
    ASSERT_EQ(finished, 0) << "some threads left while others wait at a shuffle";
    std::ranges::transform(running->fibers, running->exchanged.begin(), &Fiber::offered);
  }
}

}  // namespace

void LaunchOnHost(unsigned blocks, unsigned threads, const std::function<void()>& kernel) {
  ASSERT_EQ(threads % kWarp, 0U);
  std::mt19937 random(blocks * threads);
  Warp warp;
  warp.kernel = &kernel;
  running = &warp;
  gridDim.x = blocks;
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (unsigned first = 0; first < threads; first += kWarp) RunWarp(first, random);
  }
  running = nullptr;
}

}  // namespace lanewise::test

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
float __shfl_xor_sync(unsigned mask, float value, int distance) {
  using namespace lanewise::test;
  EXPECT_EQ(mask, 0xFFFFFFFF);
  const unsigned lane = threadIdx.x % kWarp;
  running->fibers[lane].offered = value;
  Switch(running->fibers[lane].context, running->scheduler);
  return running->exchanged[lane ^ distance];
}
