#include "os/cpu.h"

#include <windows.h>

#include <span>

#include "os/windows/heap_array.h"

namespace lw_internal::os {

size_t CacheBytes(int level) {
  using Part = SYSTEM_LOGICAL_PROCESSOR_INFORMATION;
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  const HeapArray<Part> parts = ZeroedArray<Part>(bytes / sizeof(Part));
  if (parts == nullptr || GetLogicalProcessorInformation(parts.get(), &bytes) == FALSE) return 0;
  for (const Part& part : std::span(parts.get(), bytes / sizeof(Part))) {
    if (part.Relationship == RelationCache && part.Cache.Level == level &&
        (part.Cache.Type == CacheData || part.Cache.Type == CacheUnified)) {
      return part.Cache.Size;
    }
  }
  return 0;
}

// Windows makes room for them when a thread first uses one.
bool RequestTiles() { return true; }

}  // namespace lw_internal::os
