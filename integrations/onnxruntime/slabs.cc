#include "slabs.h"

#include <sys/mman.h>

#include <new>

namespace lanewise::ort {

std::shared_ptr<void> Slabs::AllocateWeights(size_t bytes) {
  constexpr size_t kLine = 64, kHugePage = 2 << 20, kSlab = 32 * kHugePage;
  bytes = (bytes + kLine - 1) / kLine * kLine;
  total_ += bytes;
  if (total_ < 2 * kHugePage) return Allocate(bytes);  // A small model would not fill its pages.
  if (used_ + bytes > size_) {
    constexpr std::align_val_t kAlignment{kHugePage};
    const size_t size = std::max(bytes, kSlab);
    slab_ = {::operator new(size, kAlignment),
             [](void* slab) { ::operator delete(slab, kAlignment); }};
    size_ = size;
    used_ = 0;
#ifdef MADV_HUGEPAGE
    madvise(slab_.get(), size_, MADV_HUGEPAGE);  // It is only advice, so a refusal does no harm.
#endif
  }
  used_ += bytes;
  return {slab_, static_cast<char*>(slab_.get()) + (used_ - bytes)};
}

}  // namespace lanewise::ort
