#include "core/scratch.h"

#include <algorithm>
#include <cstdint>
#include <new>

namespace lw_internal {

lw_status ScratchPool::Take(const char* op, const lw_allocator& allocator, size_t bytes,
                            Slot*& slot) {
  Slot* found = head_.load(std::memory_order_acquire);
  while (found != nullptr && found->taken.exchange(true, std::memory_order_acquire)) {
    found = found->next;
  }
  if (found == nullptr) {
    void* memory = nullptr;
    LW_TRY(Allocate(op, allocator, sizeof(Slot), memory));
    found = new (memory) Slot;
    found->next = head_.load(std::memory_order_relaxed);
    while (!head_.compare_exchange_weak(found->next, found, std::memory_order_acq_rel)) {
    }
  }
  if (found->bytes < bytes) {
    void* larger = nullptr;
    if (const lw_status status = Allocate(op, allocator, bytes, larger); status != LW_OK) {
      found->taken.store(false, std::memory_order_release);
      return status;
    }
    Release(allocator, found->memory);
    found->memory = larger;
    found->bytes = bytes;
  }
  slot = found;
  return LW_OK;
}

void ScratchPool::Clear(const lw_allocator& allocator) {
  for (Slot* slot = head_.exchange(nullptr); slot != nullptr;) {
    Slot* next = slot->next;
    Release(allocator, slot->memory);
    Release(allocator, slot);
    slot = next;
  }
}

Scratch::~Scratch() {
  if (slot_ != nullptr) slot_->taken.store(false, std::memory_order_release);
  if (allocated_ != nullptr) Release(device_, allocated_);
}

lw_status Scratch::Reserve(uint64_t wanted) {
  if (wanted <= (device_.backend == nullptr ? kStackBytes : 0)) {
    data_ = stack_;
    return LW_OK;
  }
  if (wanted > kMostBytes) return RefuseBytes(op_, wanted);
  const auto bytes = static_cast<size_t>(wanted);
  // Asking for the slack at every alignment makes success independent of the address.
  size_t needed = bytes + kAlignment - 1;
  if (lw_report* report = device_.report; report != nullptr) {
    report->workspace_bytes = std::max(report->workspace_bytes, needed);
  }
  if (device_.dry_run) return LW_OK;

  if (device_.workspace != nullptr) {
    if (device_.workspace_bytes < needed) {
      return LW_FAIL(LW_OUT_OF_MEMORY, op_, "the workspace has %zu bytes but this call needs %zu",
                     device_.workspace_bytes, needed);
    }
    if (const Backend* backend = device_.backend)
      LW_TRY(backend->check_memory(op_, device_, "the workspace", device_.workspace));
    // libc++ keeps `std::align` in its runtime, which C programs do not link.
    const uintptr_t slack = -reinterpret_cast<uintptr_t>(device_.workspace) % kAlignment;
    data_ = static_cast<char*>(device_.workspace) + slack;
  } else if (device_.pool != nullptr) {
    LW_TRY(device_.pool->Take(op_, device_.allocator, bytes, slot_));
    data_ = slot_->memory;
  } else {
    LW_TRY(Allocate(op_, device_, bytes, allocated_));
    data_ = allocated_;
  }
  return LW_OK;
}

}  // namespace lw_internal
