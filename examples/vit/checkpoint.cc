#include "checkpoint.h"

#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace {

using Json = nlohmann::json;
using Path = std::filesystem::path;

[[noreturn]] void Fail(const Path& path, const std::string& cause) {
  throw std::runtime_error(path.string() + ": " + cause);
}

std::ifstream Open(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) Fail(path, std::strerror(errno));
  return file;
}

}  // namespace

Config ReadConfig(const Path& path) try {
  const Json json = Json::parse(Open(path));
  if (json.at("model_type") != "vit") Fail(path, "the model type is not vit");
  if (json.value("hidden_act", "gelu") != "gelu") Fail(path, "the activation is not gelu");
  const auto size = [&](const char* key) {
    const int64_t value = json.at(key);
    if (value < 1 || value > 16384) Fail(path, std::string(key) + " is out of range");
    return value;
  };
  Config config = {.image_size = size("image_size"),
                   .patch_size = size("patch_size"),
                   .width = size("hidden_size"),
                   .heads = size("num_attention_heads"),
                   .hidden = size("intermediate_size"),
                   .layers = size("num_hidden_layers"),
                   .eps = json.at("layer_norm_eps"),
                   .labels = {}};
  if (config.width % config.heads != 0) Fail(path, "the heads do not divide hidden_size");
  const Json& labels = json.at("id2label");
  if (labels.empty()) Fail(path, "id2label is empty");
  for (size_t i = 0; i < labels.size(); ++i) config.labels.push_back(labels.at(std::to_string(i)));
  return config;
} catch (const Json::exception& error) {
  Fail(path, std::string("damaged: ") + error.what());
}

// The file is a little-endian 64-bit length, that many bytes of JSON, and the tensors' bytes.
Safetensors::Safetensors(const Path& path) : path_(path), file_(Open(path)) {
  const uint64_t size = std::filesystem::file_size(path);
  uint64_t length = 0;
  file_.read(reinterpret_cast<char*>(&length), sizeof length);
  if (!file_ || length > size - sizeof length) Fail(path, "truncated, or not a safetensors file");
  std::string text(length, '\0');
  file_.read(text.data(), std::ssize(text));
  const uint64_t start = sizeof length + length;
  try {
    const Json header = Json::parse(text);
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const uint64_t begin = entry.at("data_offsets").at(0), end = entry.at("data_offsets").at(1);
      if (begin > end || end > size - start) Fail(path, "truncated: " + name + " is cut off");
      entries_[name] = {entry.at("dtype"), entry.at("shape"), start + begin, start + end};
    }
  } catch (const Json::exception& error) {
    Fail(path, std::string("the header is damaged: ") + error.what());
  }
}

std::vector<float> Safetensors::Read(const std::string& name, const std::vector<int64_t>& shape) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) Fail(path_, "there is no tensor " + name);
  const Entry& entry = found->second;
  if (entry.dtype != "F32") Fail(path_, name + " is " + entry.dtype + ", not F32");
  if (entry.shape != shape) {
    Fail(path_, name + " has shape " + Json(entry.shape).dump() + ", not " + Json(shape).dump());
  }
  uint64_t bytes = sizeof(float);
  for (const int64_t extent : shape) bytes *= extent;
  if (entry.end - entry.begin != bytes) Fail(path_, name + " has the wrong number of bytes");

  std::vector<float> values(bytes / sizeof(float));
  file_.seekg(static_cast<std::streamoff>(entry.begin));
  file_.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(bytes));
  if (!file_) Fail(path_, "cannot read " + name);
  return values;
}
