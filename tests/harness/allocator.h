#pragma once

#include <cstdlib>

#include "lanewise/lanewise.hpp"

namespace lanewise::test {

/// Counts what it hands out, and can fail once.
struct CountingAllocator {
  int allocations = 0;
  int live = 0;
  int fail_at = -1;

  bool has_failed() const { return fail_at >= 0 && allocations > fail_at; }

  Allocator allocator() {
    const auto allocate = [](void* context, size_t bytes, size_t alignment) -> void* {
      auto& self = *static_cast<CountingAllocator*>(context);
      if (self.allocations++ == self.fail_at) return nullptr;
      ++self.live;
      return std::aligned_alloc(alignment, bytes);
    };
    const auto release = [](void* context, void* memory) {
      --static_cast<CountingAllocator*>(context)->live;
      std::free(memory);
    };
    return {allocate, release, this};
  }
};

}  // namespace lanewise::test
