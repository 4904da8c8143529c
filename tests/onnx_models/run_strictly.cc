// usage: run_strictly RUNTIME PLUGIN MODEL
//
// Runs a model whose inputs all have defaults, and writes its first output's floats. It loads the
// runtime by its path, so that it can use the library inside any architecture's wheel.
#define ORT_API_MANUAL_INIT
#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>

#include <iostream>
#include <string_view>

int main(int count, char** arguments) try {
  void* runtime = count == 4 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
  if (!runtime) throw std::runtime_error(count == 4 ? dlerror() : "it needs three paths");
  const auto base = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(runtime, "OrtGetApiBase"));
  Ort::InitApi(base()->GetApi(ORT_API_VERSION));

  Ort::Env env(ORT_LOGGING_LEVEL_ERROR);
  env.RegisterExecutionProviderLibrary("lanewise", arguments[2]);
  std::vector<Ort::ConstEpDevice> devices = env.GetEpDevices();
  std::erase_if(devices, [](auto d) { return std::string_view(d.EpName()) != "lanewise"; });
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(2);
  options.AddConfigEntry("optimization.disable_specified_optimizers", "ConstantFolding");
  Ort::KeyValuePairs settings;
  settings.Add("strict", "1");
  options.AppendExecutionProvider_V2(env, devices, settings);
  Ort::Session session(env, arguments[3], options);

  const std::string first = session.GetOutputNames()[0];
  const char* name = first.c_str();
  const auto outputs = session.Run({}, nullptr, nullptr, 0, &name, 1);
  std::cout.write(static_cast<const char*>(outputs[0].GetTensorRawData()),
                  static_cast<std::streamsize>(outputs[0].GetTensorSizeInBytes()));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
