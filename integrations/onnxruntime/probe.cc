#include "probe.h"

#include <charconv>
#include <memory>
#include <string_view>
#include <vector>

namespace lanewise::ort {
namespace {

// What follows the first `label` in `text`; empty if there is none.
std::string_view After(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + label.size());
}

// The message reads: Session Options { ... optimized_model_filepath:"" ...
// graph_optimization_level:4 intra_op_param:OrtThreadPoolParams { thread_pool_size: 2 ... }
// use_per_session_threads:1 ... }
void Parse(void* result, OrtLoggingLevel /*level*/, const char* /*category*/, const char* /*id*/,
           const char* /*place*/, const char* message) noexcept {
  const std::string_view text = After(message, "Session Options {");
  if (text.empty()) return;
  LoggedOptions& logged = *static_cast<LoggedOptions*>(result);
  const std::string_view path = After(text, " optimized_model_filepath:\"");
  logged.saves_model = !path.empty() && !path.starts_with('"');
  const std::string_view level = After(text, " graph_optimization_level:");
  std::from_chars(std::to_address(level.begin()), std::to_address(level.end()), logged.level);
  if (!After(text, " use_per_session_threads:").starts_with('1')) return;
  const std::string_view size = After(After(text, " intra_op_param:"), " thread_pool_size: ");
  std::from_chars(std::to_address(size.begin()), std::to_address(size.end()), logged.pool_size);
}

// The runtime logs the options and makes the pool before it finds that the model has no graph.
void StartEmptySession(Ort::SessionOptions& options) {
  const OrtApi& api = Ort::GetApi();
  options.SetCustomJoinThreadFn([](OrtCustomThreadHandle) {});
  // A process has one environment, so this only takes another reference to the caller's.
  OrtEnv* shared = nullptr;
  Ort::ThrowOnError(api.CreateEnv(ORT_LOGGING_LEVEL_WARNING, kName, &shared));
  const Ort::Env environment(shared);
  constexpr char kModel[] = {8, 10};  // In protobuf, `ir_version: 10` and nothing else.
  OrtSession* session = nullptr;
  const Ort::Status refusal(
      api.CreateSessionFromArray(environment, kModel, sizeof kModel, options, &session));
  if (session) api.ReleaseSession(session);
}

}  // namespace

LoggedOptions ReadLoggedOptions(Ort::ConstSessionOptions options) {
  LoggedOptions logged;
  Ort::SessionOptions copy = options.Clone();
  Ort::ThrowOnError(Ort::GetApi().SetUserLoggingFunction(copy, Parse, &logged));
  copy.SetLogSeverityLevel(ORT_LOGGING_LEVEL_INFO);
  copy.DisableProfiling();
  copy.SetCustomCreateThreadFn(
      [](void*, OrtThreadWorkerFn, void*) -> OrtCustomThreadHandle { return nullptr; });
  StartEmptySession(copy);
  return logged;
}

size_t DefaultPoolSize() {
  // Only a worker that runs frees its few bytes of arguments. So they are counted once, and kept.
  using Arguments = std::vector<void*>;
  static const Arguments* const kWorkers = [] {
    auto workers = std::make_unique<Arguments>();
    Ort::SessionOptions options;
    options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
    options.SetCustomThreadCreationOptions(workers.get());
    options.SetCustomCreateThreadFn([](void* list, OrtThreadWorkerFn, void* arguments) {
      static_cast<Arguments*>(list)->push_back(arguments);
      return static_cast<OrtCustomThreadHandle>(arguments);
    });
    StartEmptySession(options);
    return workers.release();
  }();
  return kWorkers->size() + 1;
}

AddedInitializers::AddedInitializers(Ort::ConstSessionOptions options)
    : placeholder_(Ort::Value::CreateTensor(
          Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault), &number_, 1, nullptr,
          0)),
      copy_(options.Clone()) {}

// Options refuse a name that they already have.
bool AddedInitializers::Contains(const std::string& name) {
  const auto [answer, is_new] = answers_.try_emplace(name);
  if (is_new) {
    const Ort::Status status(Ort::GetApi().AddInitializer(copy_, name.c_str(), placeholder_));
    answer->second = !status.IsOK();
  }
  return answer->second;
}

}  // namespace lanewise::ort
