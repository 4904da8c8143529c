// Room for an answer from Windows, which can be too large for the stack: a path may take 64 KiB.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace lw_internal::os {

struct FreeArray {
  void operator()(void* memory) const { std::free(memory); }
};

template <class T>
using HeapArray = std::unique_ptr<T[], FreeArray>;

/// Null on failure.
template <class T>
HeapArray<T> ZeroedArray(size_t count) {
  return HeapArray<T>(static_cast<T*>(std::calloc(count, sizeof(T))));
}

}  // namespace lw_internal::os
