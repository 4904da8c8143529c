// Choosing an ISA, and creating CPU devices.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <new>

#include "core/device.h"
#include "core/options.h"
#include "core/scratch.h"
#include "dispatch/cpu.h"
#include "dispatch/isas.h"
#include "dispatch/tuning.h"
#include "os/cpu.h"
#include "os/once.h"

namespace lw_internal {
namespace {

constexpr size_t kIsaCount = std::size(kIsas);

/// Unlike `strcasecmp`, it ignores the locale.
bool EqualInAnyCase(const char* lower_case, const char* text) {
  for (;; ++lower_case, ++text) {
    const int letter = *text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text;
    if (letter != *lower_case) return false;
    if (letter == '\0') return true;
  }
}

/// `kIsaCount` if there is none.
size_t FindIsa(const char* name) {
  size_t isa = 0;
  while (isa < kIsaCount && !EqualInAnyCase(kIsas[isa].name, name)) ++isa;
  return isa;
}

struct Host {
  char unknown_cap[32] = "";  // LANEWISE_MAX_ISA, if it names no ISA.
  Features features = 0;
  Tuning tuning = {};
  Device device;
};

// Written once.
constinit Host host;
constinit std::atomic<bool> host_ready = false;
constinit os::Once host_once;

void DetectHost() {
  const char* cap_name = std::getenv("LANEWISE_MAX_ISA");
  const bool capped = cap_name != nullptr && cap_name[0] != '\0';
  const size_t cap = capped ? FindIsa(cap_name) : kIsaCount;
  if (capped && cap == kIsaCount) {
    std::snprintf(host.unknown_cap, sizeof host.unknown_cap, "%s", cap_name);
  }
  host.features = FindFeatures();
  host.device.isa = host.device.outer_isa =
      BestIsa({kIsas, cap < kIsaCount ? cap + 1 : kIsaCount}, host.features, os::RequestTiles);
  host.device.has_outer_f64 = (host.features & FeaturesNamed("sme-f64f64")) != 0;
  for (int level = 1; level <= 3; ++level) {
    host.device.cache_bytes[level - 1] = os::CacheBytes(level);
  }
  host.tuning = ChooseTuning(FindModel(), host.device.cache_bytes);
  host.device.tuning = &host.tuning;
  host_ready.store(true, std::memory_order_release);
}

const Host& GetHost() {
  if (!host_ready.load(std::memory_order_acquire)) host_once.Run(DetectHost);
  return host;
}

bool IsUsable(size_t isa) { return kIsas[isa].IsUsable(GetHost().features, os::RequestTiles); }

lw_status RefuseIsa(lw_status code, const char* op, const char* what, const char* name,
                    const char* why) {
  char usable[kIsaCount * (sizeof kIsas[0].name + 2)] = "";
  size_t used = 0;
  for (size_t i = 0; lw_cpu_isa(i) != nullptr; ++i) {
    used += static_cast<size_t>(std::snprintf(usable + used, sizeof usable - used, "%s%s",
                                              i > 0 ? ", " : "", lw_cpu_isa(i)));
  }
  return LW_FAIL(code, op, "%s is \"%.31s\", which %s; choose from %s", what, name, why, usable);
}

lw_status ChooseIsa(const char* op, const char* name, size_t& isa) {
  if (name == nullptr) {
    const Device* automatic = nullptr;
    LW_TRY(DefaultDevice(op, automatic));
    isa = automatic->isa;
    return LW_OK;
  }
  isa = FindIsa(name);
  if (isa == kIsaCount) return RefuseIsa(LW_INVALID_ARGUMENT, op, "isa", name, "is no ISA");
  if (IsUsable(isa)) return LW_OK;
  return RefuseIsa(LW_UNSUPPORTED, op, "isa", name,
                   !kIsas[isa].RunsOn(GetHost().features) ? "this CPU cannot run"
                   : kIsas[isa].built                     ? "this process may not use"
                                                          : "this build leaves out");
}

struct CreatedDevice {
  Device device;  // First, so that the handle is also the allocation.
  ScratchPool pool;
};

}  // namespace

lw_status DefaultDevice(const char* op, const Device*& device) {
  const Host& found = GetHost();
  if (found.unknown_cap[0] != '\0') {
    return RefuseIsa(LW_INVALID_ARGUMENT, op, "LANEWISE_MAX_ISA", found.unknown_cap, "is no ISA");
  }
  device = &found.device;
  return LW_OK;
}

}  // namespace lw_internal

using namespace lw_internal;

const char* lw_cpu_isa(size_t index) {
  for (size_t isa = kIsaCount; isa-- > 0;) {
    if (IsUsable(isa) && index-- == 0) return kIsas[isa].name;
  }
  return nullptr;
}

lw_status lw_device_create(const lw_device_options* given, lw_device** handle) {
  constexpr const char* kOp = "device_create";
  if (handle == nullptr) return LW_INVALID(kOp, "device is null");
  lw_device_options options;
  LW_TRY(ReadOptions(kOp, given, options));
  if ((options.allocator.allocate == nullptr) != (options.allocator.release == nullptr)) {
    return LW_INVALID(kOp, "the allocator needs both allocate and release, or neither");
  }
  Device device = GetHost().device;
  device.allocator = options.allocator;
  LW_TRY(ChooseIsa(kOp, options.isa, device.isa));
  device.outer_isa = device.isa;
  LW_TRY(LendThreads(kOp, options.parallel_for, device));

  void* memory = nullptr;
  LW_TRY(Allocate(kOp, device.allocator, sizeof(CreatedDevice), memory));
  auto* created = new (memory) CreatedDevice{.device = device, .pool = {}};
  created->device.pool = &created->pool;
  *handle = reinterpret_cast<lw_device*>(&created->device);
  return LW_OK;
}

void lw_device_destroy(lw_device* handle) {
  auto* device = reinterpret_cast<Device*>(handle);
  if (device == nullptr || device->borrowed) return;
  if (device->backend != nullptr) return device->backend->destroy(device);
  const lw_allocator allocator = device->allocator;
  device->pool->Clear(allocator);
  Release(allocator, handle);
}

lw_status lw_device_describe(const lw_device* handle, lw_device_info* info) {
  constexpr const char* kOp = "device_describe";
  if (info == nullptr) return LW_INVALID(kOp, "info is null");
  LW_TRY(CheckStructSize(kOp, "info", info->size, sizeof *info));
  const Device* device = nullptr;
  LW_TRY(ResolveDevice(kOp, handle, device));
  const Backend* backend = device->backend;
  lw_device_info whole = {.size = info->size,
                          .location = device->location,
                          .isa = backend != nullptr ? backend->isa : kIsas[device->isa].name,
                          .threads = device->parallel_for.threads,
                          .name = backend != nullptr ? backend->name : "cpu",
                          .tuning = backend != nullptr ? nullptr : device->tuning->name};
  std::memcpy(whole.cache_bytes, device->cache_bytes, sizeof whole.cache_bytes);
  std::memcpy(static_cast<void*>(info), &whole, whole.size);
  return LW_OK;
}
