// Memory for the length of one call.
#pragma once

#include <atomic>
#include <cstddef>

#include "core/device.h"

namespace lw_internal {

/// A device's buffers: one for each call that has run at the same time as the others.
/// The list only grows, so it needs no lock, and a fork cannot leave one held.
class ScratchPool {
 public:
  struct Slot {
    std::atomic<bool> taken = true;
    void* memory = nullptr;
    size_t bytes = 0;
    Slot* next = nullptr;
  };

  /// Takes a slot of at least `bytes`. Clearing `taken` gives it back.
  lw_status Take(const char* op, const lw_allocator& allocator, size_t bytes, Slot*& slot);

  /// Frees everything. No call may be running.
  void Clear(const lw_allocator& allocator);

 private:
  std::atomic<Slot*> head_ = nullptr;
};

/// One call's scratch: from the stack if small, else from the caller's workspace, the device's
/// pool or the allocator, whichever the device has first. A back end's is its own memory, in stream
/// order.
class Scratch {
 public:
  Scratch(const char* op, const Device& device) : op_(op), device_(device) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Call it once, before writing any output. A dry run only reports the size.
  lw_status Reserve(uint64_t wanted);

  /// Aligned to `kAlignment`.
  void* data() const { return data_; }

 private:
#ifdef __x86_64__
  static constexpr size_t kStackBytes = 8192;
#else
  static constexpr size_t kStackBytes = 4096;  // Kernels' frames grow with scalable vectors.
#endif

  const char* op_;
  const Device& device_;
  void* data_ = nullptr;
  void* allocated_ = nullptr;
  ScratchPool::Slot* slot_ = nullptr;
  alignas(kAlignment) std::byte stack_[kStackBytes];
};

}  // namespace lw_internal
