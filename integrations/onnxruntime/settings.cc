#include "settings.h"

#include <charconv>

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
    throw std::invalid_argument("threads is \"" + text + "\", but must be from 1 to 65535");
  }
  return threads;
}

// The first and the last ask for compiled nodes in a form that can be stored. A group has none: it
// is no more than the nodes that it came from.
constexpr const char* kEntriesThatForbidCompiling[] = {
    "ep.context_enable", "session.disable_model_compile", "ep.enable_weightless_mode"};

}  // namespace

Settings::Settings(Ort::ConstSessionOptions options)
    : isa(OwnOption(options, "isa")),
      threads(ParseThreads(OwnOption(options, "threads"))),
      packs_weights(Entry(options, "session.disable_prepacking") != "1") {
  for (const char* key : kEntriesThatForbidCompiling) {
    if (const std::string value = Entry(options, key); !value.empty() && value != "0") {
      forbids_compiling = key;
    }
  }
  const LoggedOptions logged = ReadLoggedOptions(options);
  if (logged.saves_model) forbids_compiling = "optimized_model_filepath";
  if (threads == 0) threads = logged.pool_size;
  if (threads == 0) threads = DefaultPoolSize();
}

}  // namespace lanewise::ort
