// A lossless image codec. A file is "LWIC", then one byte each for the codec's version, lanewise's
// numerics version and the channels, then the width and height as little-endian u32, and then one
// rANS stream.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

struct Image {
  int64_t width = 0, height = 0, channels = 0;
  std::vector<uint8_t> samples;  // [height, width, channels].
};

/// These throw `std::runtime_error`.
std::vector<uint8_t> Encode(Image image);
Image Decode(std::span<const uint8_t> file);
