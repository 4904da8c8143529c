// A Hugging Face model folder: config.json and model.safetensors. Faults throw std::runtime_error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

struct Config {
  int64_t image_size, patch_size, width, heads, hidden, layers;
  float eps;
  std::vector<std::string> labels;
};

Config ReadConfig(const std::filesystem::path& path);

class Safetensors {
 public:
  explicit Safetensors(const std::filesystem::path& path);

  /// The f32 tensor `name`, which must have this shape.
  std::vector<float> Read(const std::string& name, const std::vector<int64_t>& shape);

 private:
  struct Entry {
    std::string dtype;
    std::vector<int64_t> shape;
    uint64_t begin, end;  // From the start of the file.
  };

  std::filesystem::path path_;
  std::ifstream file_;
  std::map<std::string, Entry> entries_;
};
