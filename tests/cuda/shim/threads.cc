// A block's threads, as fibers.
#include <cuda_runtime.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace lanewise::shim {
namespace {

using boost::context::fiber;
constexpr unsigned kWarp = 32, kMostThreads = 1024;

enum State { kAtWarp, kAtBarrier, kFinished, kStates };

struct Thread {
  fiber own, scheduler;
  State state = kFinished;
};

struct Grid {  // NOLINT(bugprone-random-generator-seed): failures should repeat.
  const std::function<void()>* body = nullptr;
  Thread threads[kMostThreads];
  uint64_t offered[3 * kWarp] = {}, shared[3 * kWarp] = {};
  bool votes = false, verdict = false;
  void* shared_memory = nullptr;
  std::minstd_rand random;
};

/// Never destroyed, since that would unwind the fibers.
Grid& TheGrid() {
  static Grid& grid = *new Grid;
  return grid;
}

void Yield(State state) {
  Thread& thread = TheGrid().threads[threadIdx.x];
  thread.state = state;
  thread.scheduler = std::move(thread.scheduler).resume();
}

fiber Serve(fiber&& scheduler) {
  TheGrid().threads[threadIdx.x].scheduler = std::move(scheduler);
  while (true) {
    (*TheGrid().body)();
    if (HasCopies()) Die("a thread ended without waiting for its copies");
    Yield(kFinished);
  }
}

/// Takes a warp to its next barrier or its end, and says which.
State RunWarp(Grid& grid, unsigned warp) {
  while (true) {
    unsigned tally[kStates] = {};
    const auto order = static_cast<unsigned>(grid.random());
    for (unsigned i = 0; i < kWarp; ++i) {
      threadIdx.x = warp * kWarp + (i * (order | 1) + (order >> 8)) % kWarp;
      Thread& thread = grid.threads[threadIdx.x];
      if (!thread.own)
        thread.own = fiber(std::allocator_arg,
                           boost::context::protected_fixedsize_stack(size_t{1} << 18), Serve);
      thread.own = std::move(thread.own).resume();
      ++tally[thread.state];
    }
    if (settings.counts_accesses) CountAccesses();
    const State state = grid.threads[threadIdx.x].state;
    if (tally[state] != kWarp) Die("only some lanes of a warp reached a shuffle or a barrier");
    if (state != kAtWarp) return state;
    std::ranges::copy(grid.offered, grid.shared);
  }
}

}  // namespace

void Die(const char* cause) {
  std::fprintf(stderr, "CUDA shim: %s\n", cause);
  std::abort();
}

void RunGrid(unsigned blocks, unsigned threads, size_t shared_bytes,
             const std::function<void()>& thread) {
  if (threads % kWarp != 0) Die("a block is not whole warps");
  Grid& grid = TheGrid();
  grid.body = &thread;
  gridDim = {blocks, 1, 1};
  blockDim = {threads, 1, 1};
  std::vector<unsigned> order(blocks), warps(threads / kWarp);
  std::iota(order.begin(), order.end(), 0);
  std::iota(warps.begin(), warps.end(), 0);
  std::ranges::shuffle(order, grid.random);
  if (posix_memalign(&grid.shared_memory, 128, shared_bytes) != 0) Die("out of memory");
  for (const unsigned block : order) {
    blockIdx.x = block;
    std::memset(grid.shared_memory, 0xFF, shared_bytes);
    for (size_t finished = 0; finished == 0;) {
      std::ranges::shuffle(warps, grid.random);
      for (const unsigned warp : warps) finished += RunWarp(grid, warp) == kFinished ? 1 : 0;
      if (finished % warps.size() != 0) Die("only some warps of a block reached a barrier");
      grid.verdict = std::exchange(grid.votes, false);
    }
  }
  std::free(grid.shared_memory);
}

bool WaitForBlock(bool vote) {
  TheGrid().votes |= vote;
  if (!settings.skips_barriers) Yield(kAtBarrier);
  return TheGrid().verdict;
}

const void* ShareBytes(const void* value, size_t bytes) {
  std::memcpy(reinterpret_cast<char*>(TheGrid().offered) + threadIdx.x % kWarp * bytes, value,
              bytes);
  Yield(kAtWarp);
  return TheGrid().shared;
}

const uint64_t* ShareWithWarp(unsigned mask, uint64_t value) {
  if (mask != 0xFFFFFFFF) Die("the shim shuffles only whole warps");
  return static_cast<const uint64_t*>(ShareBytes(&value, sizeof value));
}

}  // namespace lanewise::shim

void* SharedBytes() { return lanewise::shim::TheGrid().shared_memory; }
