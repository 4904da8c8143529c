#include "image.h"

#include <stb_image.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <memory>
#include <stdexcept>

namespace {

/// Turns [rows, cols] into [cols, size], resizing along the rows with the antialiased bilinear
/// filter that ViT was trained with. Two calls take [y, x, colour] to [colour, y, x].
template <class T>
std::vector<float> ResizeAndRotate(const T* from, int64_t rows, int64_t cols, int size) {
  const double step = static_cast<double>(rows) / size;
  const double radius = std::max(step, 1.0);
  std::vector<float> to(cols * size);
  for (int i = 0; i < size; ++i) {
    const double centre = (i + 0.5) * step - 0.5;
    const int64_t first = std::max<int64_t>(std::llround(centre - radius), 0);
    const int64_t last = std::min<int64_t>(std::llround(centre + radius), rows - 1);
    std::vector<double> sums(cols);
    double total = 0;
    for (int64_t row = first; row <= last; ++row) {
      const double weight = std::max(1 - std::abs(static_cast<double>(row) - centre) / radius, 0.0);
      total += weight;
      for (int64_t col = 0; col < cols; ++col) sums[col] += weight * from[row * cols + col];
    }
    for (int64_t col = 0; col < cols; ++col)
      to[col * size + i] = static_cast<float>(sums[col] / total);
  }
  return to;
}

}  // namespace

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

  const std::vector<float> half = ResizeAndRotate(original.get(), height, 3 * int64_t{width}, size);
  const std::vector<float> resized = ResizeAndRotate(half.data(), width, 3 * int64_t{size}, size);
  std::vector<float> planes(resized.size());
  std::ranges::transform(resized, planes.begin(), [](float level) { return level / 127.5f - 1; });
  return planes;
}
