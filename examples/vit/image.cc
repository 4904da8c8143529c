#include "image.h"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>
#include <stdexcept>

std::vector<float> LoadPixels(const std::string& path, int size) {
  if (!std::ifstream(path)) throw std::runtime_error(path + ": " + std::strerror(errno));
  int width = 0, height = 0, channels = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> original(
      stbi_load(path.c_str(), &width, &height, &channels, 3), stbi_image_free);
  if (original == nullptr) {
    const char* reason = stbi_failure_reason();
    throw std::runtime_error(path + ": damaged, or not a JPEG or PNG image (" +
                             (reason != nullptr ? reason : "no reason given") + ")");
  }

  const size_t area = static_cast<size_t>(size) * size;
  std::vector<stbi_uc> resized(3 * area);
  if (stbir_resize_uint8_generic(original.get(), width, height, 0, resized.data(), size, size, 0, 3,
                                 STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                 STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw std::runtime_error(path + ": too large to resize");
  }
  std::vector<float> planes(resized.size());
  for (size_t i = 0; i < resized.size(); ++i) {
    planes[i % 3 * area + i / 3] = static_cast<float>(resized[i]) / 127.5f - 1;
  }
  return planes;
}
