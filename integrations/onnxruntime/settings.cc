#include "settings.h"

#include <charconv>

#include "check.h"
#include "probe.h"

namespace lanewise::ort {
namespace {

// Empty if it is not set.
std::string Entry(Ort::ConstSessionOptions options, const std::string& key) {
  return options.HasConfigEntry(key.c_str()) ? options.GetConfigEntry(key.c_str()) : "";
}

// The runtime files a provider's options among the session's.
std::string OwnOption(Ort::ConstSessionOptions options, const char* name) {
  return Entry(options, std::string("ep.") + kName + "." + name);
}

size_t ParseThreads(const std::string& text) {
  if (text.empty()) return 0;
  uint16_t threads = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, threads).ptr != end || threads == 0) {
    Refuse("threads is \"" + text + "\", but must be from 1 to 65535");
  }
  return threads;
}

bool Switch(Ort::ConstSessionOptions options, const char* name, bool absent) {
  const std::string text = OwnOption(options, name);
  if (text.empty()) return absent;
  if (text != "0" && text != "1") {
    Refuse(std::string(name) + " is \"" + text + "\", but must be 0 or 1");
  }
  return text == "1";
}

constexpr int kFusingLevel = 2;  // From this level of optimisation, the runtime fuses nodes.
constexpr const char* kDisabledOptimizers = "optimization.disable_specified_optimizers";

// Python can also turn optimisers off by a way that a provider cannot see, and then says so.
bool FoldsConstants(Ort::ConstSessionOptions options) {
  const std::string disabled = ";" + Entry(options, kDisabledOptimizers) + ";";
  return disabled.find(";ConstantFolding;") == std::string::npos &&
         Switch(options, "runtime_folds_constants", true);
}

// The first and the last ask for compiled nodes in a form that can be stored. A region has none: it
// is no more than the nodes that it came from.
constexpr const char* kEntriesThatForbidCompiling[] = {
    "ep.context_enable", "session.disable_model_compile", "ep.enable_weightless_mode"};

}  // namespace

Settings ReadSettings(const OrtSessionOptions* source, int runtime) {
  const Ort::ConstSessionOptions options(source);
  const LoggedOptions logged = ReadLoggedOptions(options);
  const std::string accuracy = Entry(options, "session.qdq_matmulnbits_accuracy_level");
  Settings settings = {.runtime = runtime,
                       .isa = OwnOption(options, "isa"),
                       .threads = ParseThreads(OwnOption(options, "threads")),
                       .strict = Switch(options, "strict", false),
                       .winograd = Switch(options, "winograd", true),
                       .packs_weights = Entry(options, "session.disable_prepacking") != "1",
                       .rounds_activations = logged.level >= kFusingLevel &&
                                             (accuracy.empty() || accuracy == "4") &&
                                             Entry(options, "session.disable_quant_qdq") != "1"};
  for (const char* key : kEntriesThatForbidCompiling) {
    if (const std::string value = Entry(options, key); !value.empty() && value != "0") {
      settings.forbids_compiling = key;
    }
  }
  if (logged.saves_model) settings.forbids_compiling = "optimized_model_filepath";
  if (settings.threads == 0) settings.threads = logged.pool_size;
  if (settings.threads == 0) settings.threads = DefaultPoolSize();
  if (settings.strict && logged.level > 0 && FoldsConstants(options)) {
    Refuse(std::string("strict needs ConstantFolding in the session's config entry ") +
           kDisabledOptimizers + ", since the runtime folds constants with its own kernels");
  }
  return settings;
}

}  // namespace lanewise::ort
