// This has an object of its own, so that a program which only multiplies links no file system.
#include "core/files.h"
#include "core/packed.h"

using namespace lw_internal;

lw_status lw_save_packed(const lw_device* device, const lw_tensor* tensor, const char* path) {
  Call call("save_packed");
  LW_TRY(call.Begin(device));
  Operand operand;
  Packed packed;
  LW_TRY(OpenPacked(call, "packed", tensor, operand, packed));
  if (path == nullptr) return LW_INVALID(call.op(), "path is null");
  if (call.device().dry_run) return LW_OK;
  const auto bytes = static_cast<size_t>(packed.memory.count);
  if (call.backend() == nullptr) return ReplaceFile(call.op(), path, tensor->data, bytes);
  void* copy = nullptr;
  LW_TRY(Allocate(call.op(), lw_allocator(), bytes, copy));
  lw_status status = Fetch(call, tensor->data, copy, bytes);
  if (status == LW_OK) status = ReplaceFile(call.op(), path, copy, bytes);
  Release(lw_allocator(), copy);
  return status;
}
