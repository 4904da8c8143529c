// What the host finds when it loads this library: two devices, which share one type of buffer.
//
// LANEWISE calls itself an integrated GPU, so llama.cpp gives it every layer and the cache, unless
// there is a real GPU. But llama.cpp keeps token embeddings off any GPU, and would hold tied ones
// twice. It does offer them to an accelerator, so LANEWISE_EMBEDDINGS is one that takes just those.
#include <unistd.h>

#include <string>
#include <string_view>

#include "backend.h"
#include "buffer.h"
#include "ops.h"
#include "pool.h"
#include "refusals.h"

namespace lanewise::ggml {
namespace {

struct Registry {
  Registry();

  ggml_backend_reg handle = {GGML_BACKEND_API_VERSION, {}, nullptr};
  ggml_backend_device devices[2] = {};
  ggml_backend_buffer_type buffer_type = MakeBufferType(&devices[0]);
  std::string description;
};

Registry& TheRegistry() {
  static auto* const registry = new Registry;  // The host may use it during exit.
  return *registry;
}

bool IsMain(ggml_backend_dev_t device) { return device == &TheRegistry().devices[0]; }

bool Serves(ggml_backend_dev_t device, const ggml_tensor* node) {
  if (!IsMain(device) && node->op != GGML_OP_GET_ROWS && node->op != GGML_OP_NONE) return false;
  if (IsView(node)) return true;
  bool serves = false;
  Guarded(node, [&] {
    const Op* op = FindOp(node->op);
    serves = op != nullptr && op->serves(node);
    if (!serves) NoteRefusal(node);
  });
  return serves;
}

ggml_backend_device_i DeviceCalls() {
  ggml_backend_device_i calls = {};
  calls.get_name = [](ggml_backend_dev_t device) {
    return IsMain(device) ? "LANEWISE" : "LANEWISE_EMBEDDINGS";
  };
  calls.get_description = [](ggml_backend_dev_t) { return TheRegistry().description.c_str(); };
  // The machine's, as ggml's CPU reports it. The server puts no layer on a device that has none.
  calls.get_memory = [](ggml_backend_dev_t, size_t* free, size_t* total) {
    *free = *total = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  };
  calls.get_type = [](ggml_backend_dev_t device) {
    return IsMain(device) ? GGML_BACKEND_DEVICE_TYPE_IGPU : GGML_BACKEND_DEVICE_TYPE_ACCEL;
  };
  // With no capabilities, the host reads the file rather than keeping it mapped beside the weights.
  calls.get_props = [](ggml_backend_dev_t device, ggml_backend_dev_props* properties) {
    *properties = {};
    properties->name = ggml_backend_dev_name(device);
    properties->description = ggml_backend_dev_description(device);
    ggml_backend_dev_memory(device, &properties->memory_free, &properties->memory_total);
    properties->type = ggml_backend_dev_type(device);
  };
  calls.init_backend = [](ggml_backend_dev_t device, const char*) { return MakeBackend(device); };
  calls.get_buffer_type = [](ggml_backend_dev_t) { return &TheRegistry().buffer_type; };
  calls.supports_op = Serves;
  calls.supports_buft = [](ggml_backend_dev_t, ggml_backend_buffer_type_t type) {
    return type == &TheRegistry().buffer_type;
  };
  return calls;
}

Registry::Registry() {
  DeviceInfo info;
  Check(lw_device_describe(nullptr, &info));
  description = std::string("lanewise " LW_VERSION " on ") + info.isa;
  for (ggml_backend_device& device : devices) device = {DeviceCalls(), &handle, nullptr};
  handle.iface.get_name = [](ggml_backend_reg_t) { return "LANEWISE"; };
  handle.iface.get_device_count = [](ggml_backend_reg_t) {
    return std::size(TheRegistry().devices);
  };
  handle.iface.get_device = [](ggml_backend_reg_t, size_t index) {
    return &TheRegistry().devices[index];
  };
  handle.iface.get_proc_address = [](ggml_backend_reg_t, const char* name) -> void* {
    if (std::string_view(name) == "ggml_backend_set_n_threads")
      return reinterpret_cast<void*>(SetThreads);
    if (std::string_view(name) == "ggml_backend_set_abort_callback")
      return reinterpret_cast<void*>(SetAbortCallback);
    return nullptr;
  };
  WatchForks();
}

/// ggml renumbers its ops without changing the version of its interface.
void CheckHost() {
  // An op from the middle comes first, since another host may have fewer than the last's number.
  if (std::string_view(ggml_op_name(GGML_OP_FLASH_ATTN_EXT)) != "FLASH_ATTN_EXT" ||
      std::string_view(ggml_op_name(GGML_OP_UNARY)) != "UNARY" ||
      std::string_view(ggml_op_name(GGML_OP_GLU)) != "GLU" ||
      std::string_view(ggml_unary_op_name(GGML_UNARY_OP_GELU_ERF)) != "GELU_ERF")
    throw std::runtime_error(
        "it was built for another ggml; build it with LANEWISE_GGML_DIR set to this one's source");
}

}  // namespace
}  // namespace lanewise::ggml

extern "C" [[gnu::visibility("default")]] ggml_backend_reg_t ggml_backend_init() {
  using namespace lanewise::ggml;
  ggml_backend_reg_t registry = nullptr;
  Guarded(nullptr, [&] {
    CheckHost();
    registry = &TheRegistry().handle;
  });
  return registry;
}
