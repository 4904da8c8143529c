// The library's entry points, and the factory that offers lanewise for the CPU.
#include <charconv>
#include <memory>
#include <string_view>

#include "lanewise/base.h"
#include "provider.h"
#include "runtime.h"

namespace lanewise::ort {
namespace {

OrtStatus* OfferCpu(OrtEpFactory* factory, const OrtHardwareDevice* const* hardware, size_t count,
                    OrtEpDevice** offers, size_t room, size_t* offered) noexcept {
  *offered = 0;
  return Guard([&] {
    for (size_t i = 0; i < count && room > 0 && *offered == 0; ++i) {
      if (Ort::GetApi().HardwareDevice_Type(hardware[i]) != OrtHardwareDeviceType_CPU) continue;
      // The provider puts no weights in a compiled model. Unless it says so, the runtime fails a
      // session that asks for that.
      Ort::KeyValuePairs metadata;
      metadata.Add("weightless_support", "all");
      metadata.Add("weightless_supported_modes", "all_or_external_only");
      Ort::ThrowOnError(
          Ort::GetEpApi().CreateEpDevice(factory, hardware[i], metadata, nullptr, offers));
      *offered = 1;
    }
  });
}

// Tensors stay in the runtime's own host memory, so there is no allocator, copier or stream.
template <class Made>
OrtStatus* MakeNothing(Made** made) {
  *made = nullptr;
  return nullptr;
}

struct Factory : OrtEpFactory {
  int runtime;  // Its minor version.
};

int MinorVersion(std::string_view version) {
  int minor = 0;
  const std::string_view rest = version.substr(version.find('.') + 1);
  std::from_chars(std::to_address(rest.begin()), std::to_address(rest.end()), minor);
  return minor;
}

Factory MakeFactory(int runtime) {
  Factory factory = {{}, runtime};
  factory.ort_version_supported = kApiVersion;
  factory.GetName = [](const OrtEpFactory*) noexcept { return kName; };
  factory.GetVendor = factory.GetName;
  factory.GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
  factory.GetVersion = [](const OrtEpFactory*) noexcept { return lw_version(); };
  factory.GetSupportedDevices = OfferCpu;
  factory.CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const*,
                        const OrtKeyValuePairs* const*, size_t, const OrtSessionOptions* options,
                        const OrtLogger* logger, OrtEp** provider) noexcept {
    return Guard([&] {
      const int version = static_cast<Factory*>(self)->runtime;
      *provider =
          std::make_unique<Provider>(Ort::ConstSessionOptions(options), logger, version).release();
    });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
    delete static_cast<Provider*>(provider);
  };
  factory.CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                               OrtAllocator** made) noexcept { return MakeNothing(made); };
  factory.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory.CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** made) noexcept {
    return MakeNothing(made);
  };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

}  // namespace
}  // namespace lanewise::ort

extern "C" OrtStatus* CreateEpFactories(const char* /*registered_name*/, const OrtApiBase* base,
                                        const OrtLogger* /*logger*/, OrtEpFactory** factories,
                                        size_t room, size_t* count) noexcept {
  using namespace lanewise::ort;
  const OrtApi* api = base->GetApi(kApiVersion);
  if (!api) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "lanewise: needs ONNX Runtime 1.24 or later");
  }
  Ort::InitApi(api);
  if (room == 0) return Failure(ORT_INVALID_ARGUMENT, "there is no room for a factory");
  return Guard([&] {
    const int runtime = MinorVersion(base->GetVersionString());
    factories[0] = std::make_unique<Factory>(MakeFactory(runtime)).release();
    *count = 1;
  });
}

extern "C" OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) noexcept {
  delete static_cast<lanewise::ort::Factory*>(factory);
  return nullptr;
}
